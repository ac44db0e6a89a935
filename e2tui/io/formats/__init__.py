"""One module for each file or link format."""
