"""Counts the solutions of a puzzle on threads or on a cluster, with checkpoints."""
