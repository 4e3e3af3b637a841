"""Validated settings: one pydantic model for the whole config."""
