"""`export.tiktoken`: a list of ranks, with its pattern and special tokens."""
