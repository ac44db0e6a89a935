"""Executes requests in this process, in a solver process or as a batch."""
