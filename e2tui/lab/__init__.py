"""Demos of the search methods on small landscapes, which use the solver's acceptance rules."""
