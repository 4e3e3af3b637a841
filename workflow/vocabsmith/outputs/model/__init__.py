"""`weights`: the base's model, with rows that match the result."""
