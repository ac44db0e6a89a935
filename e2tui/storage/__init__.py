"""Stored runs: run directories, checkpoints, event logs and the index of runs."""
