"""Jobs, and the store in which each one's files lie under the hash of what made them."""
