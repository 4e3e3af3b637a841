"""Run a planned job, in a process of its own or in a worker. Also the jobs that end a run."""
