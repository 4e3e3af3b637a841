"""The commands that look at any tokenizer: `inspect`, `inspect --fix` and `diff`."""
