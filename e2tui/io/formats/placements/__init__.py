"""Reads boards and pins from tables of integers, by a search over their possible readings."""
