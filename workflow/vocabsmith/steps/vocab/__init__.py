"""The `vocab` step: a tokenizer from a hand-written list."""
