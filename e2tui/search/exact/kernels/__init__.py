"""Compiled inner loops of the exact solvers."""
