"""The edits. Each is a pure function of a vocabulary, counts and settings."""
