"""From a config to jobs: each with a key, and the paths of the jobs that it reads."""
