"""What is written beside a tokenizer: one folder for each. `output.py` says what a folder holds."""
