"""`inspect --fix`: a copy of a tokenizer, with each fault repaired that has one right repair."""
