"""Exact search: backtracking, tree size estimates and belief propagation."""
