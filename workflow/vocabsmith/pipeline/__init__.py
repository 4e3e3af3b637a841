"""How a config is run: the plan, the keys, the cache, the jobs and publishing."""
