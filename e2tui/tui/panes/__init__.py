"""The dashboard's panes. Each `draw_` function takes values and a size, and returns a canvas."""
