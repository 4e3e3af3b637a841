"""The edits. Each is a pure function of a tokenizer, counts and settings."""
