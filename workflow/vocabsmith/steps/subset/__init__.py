"""Keep some of a vocabulary's tokens."""
