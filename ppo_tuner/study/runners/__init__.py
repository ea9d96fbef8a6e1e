"""Runners start trials and hear their reports: here, in workers, on an executor or on Slurm."""
