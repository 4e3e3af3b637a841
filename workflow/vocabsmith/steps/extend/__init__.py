"""The `extend` step: more tokens, after the old ones."""
