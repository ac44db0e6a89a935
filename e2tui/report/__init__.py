"""Reports on puzzles, boards, runs and batches, for the terminal or as HTML."""
