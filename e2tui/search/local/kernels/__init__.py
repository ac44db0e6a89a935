"""Compiled inner loops of the local search methods."""
