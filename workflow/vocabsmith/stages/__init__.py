"""One module per kind of job. Each has `run(task)`, and only moves data in and out."""
