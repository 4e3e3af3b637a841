"""Tokenized datasets, rewritten to the new ids."""
