"""Settings to keyed jobs. This runs once, on the submitting host."""
