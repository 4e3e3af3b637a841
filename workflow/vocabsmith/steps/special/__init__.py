"""The `special` step: control tokens, their roles and the templates that write them."""
