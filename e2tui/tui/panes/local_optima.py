"""Draws the local optima that hill climbing has reached."""

from collections import Counter

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, draw_bar, draw_frame
from e2tui.rendering.text import format_count
from e2tui.rendering.theme import AMBER, CYAN, GREEN
from e2tui.search.status import ClimbStatus


def draw_local_optima(climb: ClimbStatus, width: int, height: int) -> Canvas:
    """Draw a histogram of the scores at which climbs ended."""
    content = Canvas(width - 2, height - 2)
    note = [(format_count(climb.climbs, "climb"), LABEL)]
    if not climb.optima:
        content.put_centred(content.height // 2, "Still climbing", LABEL)
        return draw_frame(content, CYAN, "local optima", note)
    low, high = climb.optima[0][0], climb.optima[-1][0]
    if low == high:
        style = CellStyle(AMBER, bold=True)
        content.put_centred((content.height - 1) // 2, f"Stuck on {high}", style)
        content.put_centred((content.height + 1) // 2, "No single move does better", LABEL)
        return draw_frame(content, CYAN, "local optima", note)
    plot_width = content.width - 2
    bin_size = (high - low) // plot_width + 1
    bins: Counter[int] = Counter()
    for score, climb_count in climb.optima:
        bins[(score - low) // bin_size] += climb_count
    pitch = min(plot_width // (max(bins) + 1), 6)
    left = 1 + (plot_width - pitch * (max(bins) + 1)) // 2
    for index, climb_count in bins.items():
        colour = GREEN if index == max(bins) else CYAN
        fraction = climb_count / max(bins.values())
        x, bar_width = left + index * pitch, max(pitch - 1, 1)
        draw_bar(content, x, content.height - 1, fraction, bar_width, colour)
    right = max(left + pitch * (max(bins) + 1) - len(str(high)), left + len(str(low)) + 1)
    content.put_text(left, content.height - 1, str(low), LABEL)
    content.put_text(right, content.height - 1, str(high), CellStyle(GREEN, bold=True))
    return draw_frame(content, CYAN, "local optima", note)
