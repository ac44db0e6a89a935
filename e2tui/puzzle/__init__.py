"""The puzzle and board model, and analyses that need no search."""
