"""Benchmarks of e2tui, measured on the same processes that users start."""
