"""Read text files however they were saved."""
