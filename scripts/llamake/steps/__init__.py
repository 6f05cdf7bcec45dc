"""What the rules run. Each module has `run(job, *arguments)`."""
