"""`export.sentencepiece`: a `tokenizer.model`."""
