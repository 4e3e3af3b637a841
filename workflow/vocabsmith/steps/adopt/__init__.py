"""The `adopt` step: the base's model takes another tokenizer."""
