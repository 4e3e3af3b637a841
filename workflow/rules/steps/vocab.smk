# `vocab` has no rule: its list is read while planning, so that a bad one is refused at once.
