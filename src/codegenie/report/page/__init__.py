"""The HTML report: one file, which needs nothing else."""
