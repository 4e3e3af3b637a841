"""A config to keyed jobs, those jobs, and publishing what they make."""
