"""Shards of text to word counts, and word counts to token frequencies."""
