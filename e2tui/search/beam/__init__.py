"""Streaming beam search. This package runs on Python 3.12 too, as GPU machines often have it."""
