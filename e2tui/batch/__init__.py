"""Batches: runs over puzzles × methods × settings × seeds, stored in one directory."""
