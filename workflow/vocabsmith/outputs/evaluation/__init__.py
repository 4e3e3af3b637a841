"""`evaluate`: the model's task, measured before and after the edit."""
