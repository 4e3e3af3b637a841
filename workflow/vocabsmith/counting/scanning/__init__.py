"""A front end, compiled from its own definition, so that text becomes words in machine code."""
