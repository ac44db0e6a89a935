"""Estimates from a ladder's samples: diagnostics and the density of states."""
