"""Draws the panes of the lab's demos."""
