"""`calibrate`: the model, tuned to win back what the edit cost."""
