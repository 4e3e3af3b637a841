"""The edits of a tokenizer: one folder for each. `step.py` says what a folder holds."""
