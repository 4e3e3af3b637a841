"""Sources of text, read as batches of documents."""
