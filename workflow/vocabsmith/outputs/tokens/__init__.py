"""A corpus as token ids, in the files that training frameworks read."""
