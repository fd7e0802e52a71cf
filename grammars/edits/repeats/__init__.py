"""Making an edit that the user has just made again, somewhere else."""
