"""Reading and writing puzzles and boards as files and links."""
