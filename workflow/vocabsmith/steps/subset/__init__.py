"""The `subset` step: keep some of the tokens."""
