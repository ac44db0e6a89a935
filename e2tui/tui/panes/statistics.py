"""Draws the counters that a method declares, one per row."""

from collections.abc import Sequence

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.components import LABEL, draw_frame, truncate_text
from e2tui.rendering.theme import BLUE


def draw_statistics(rows: Sequence[tuple[str, float | None]], width: int, height: int) -> Canvas:
    """Draw each label with its value, which is None for a counter that has not been set."""
    content = Canvas(width - 2, height - 2)
    for y, (label, value) in enumerate(rows):
        text = "–" if value is None else f"{value:,.0f}" if value % 1 == 0 else f"{value:,.6g}"
        x = content.width - len(text) - 1
        content.put_text(1, y, truncate_text(label, x - 2), LABEL)
        content.put_text(x, y, text)
    return draw_frame(content, BLUE, "statistics")
