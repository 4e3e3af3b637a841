"""A tokenizer as data: load it, rearrange it, encode with it, save it."""
