"""Draws the placeholder that replaces a method's panes while its kernels compile."""

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, draw_frame, wrap_text
from e2tui.rendering.text import format_duration
from e2tui.rendering.theme import FAINT, VIOLET
from e2tui.runtime.snapshot import RunState, Snapshot


def draw_startup(snapshot: Snapshot, elapsed_seconds: float, width: int, height: int) -> Canvas:
    """Draw the placeholder that is shown until the search has a status."""
    content = Canvas(width - 2, height - 2)
    if snapshot.state == RunState.COMPILING:
        title = f"Compiling the search  {format_duration(elapsed_seconds)}"
        message = "The first run takes some seconds to compile; later runs start at once."
    else:
        title, message = "The search has nothing to show", snapshot.stopped or ""
    lines = wrap_text(message, min(content.width - 4, 44), 6)
    top = (content.height - len(lines) - 4) // 2
    content.put_centred(top, title, CellStyle(VIOLET, bold=True))
    for y, line in enumerate(lines, top + 4):
        content.put_centred(y, line, LABEL)
    if snapshot.state == RunState.COMPILING:
        x = (content.width - 24) // 2
        content.put_text(x, top + 2, "·" * 24, CellStyle(FAINT))
        offset = abs(int(elapsed_seconds * 8) % 40 - 20)
        content.put_text(x + offset, top + 2, "■" * 4, CellStyle(VIOLET))
    return draw_frame(content, VIOLET, snapshot.info.settings.method)
