"""`diff`: how two tokenizers differ, and a text that shows it."""
