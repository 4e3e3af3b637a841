"""Other programs that run tokenizers and models: their files, and what they can reproduce."""
