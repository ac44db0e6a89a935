"""The commands, one module for each group. They import lazily to keep `--help` fast."""
