"""The checks that several features share, and the figures that say what an edit cost."""
