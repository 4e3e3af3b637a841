"""The store: outputs filed under the hash of what made them."""
