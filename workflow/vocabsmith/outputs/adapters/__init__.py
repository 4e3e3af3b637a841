"""`adapters`: PEFT adapters of the base, written again to match the result."""
