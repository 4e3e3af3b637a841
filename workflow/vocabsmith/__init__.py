"""Fit a tokenizer to a corpus, and prove that the result works."""
