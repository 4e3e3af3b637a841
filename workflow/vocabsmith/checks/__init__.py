"""Checks that can fail, and the figures that say what an edit cost."""
