"""What commands print: progress, results and tables."""
