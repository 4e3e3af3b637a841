"""The `train` step: a new vocabulary from word counts."""
