"""Fitting the beam search's heuristic, for maintainers."""
