"""Draws the swap rate of each pair of rungs, the healthy band and the ladder's diagnosis."""

from collections.abc import Sequence

from e2tui.rendering import theme
from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, draw_bar, draw_frame, get_visible_range, wrap_text
from e2tui.search.local.acceptance_rules import DECOUPLED_SWAP_RATE, WASTED_SWAP_RATE
from e2tui.search.status import HEALTHY_SWAP_RATES, LadderHealth

_HEALTH_COLOURS = {
    LadderHealth.MEASURING: theme.MUTED,
    LadderHealth.HEALTHY: theme.GREEN,
    LadderHealth.TOO_CLOSE: theme.RED,
    LadderHealth.DECOUPLED: theme.RED,
    LadderHealth.PLATEAU: theme.VIOLET,
}
_BAND_STYLE = CellStyle(theme.blend_colours(theme.GREEN, theme.BACKGROUND, 0.5))
_AXIS_WIDTH = 5


def draw_swap_rates(
    rates: Sequence[float | None],
    diagnosis: tuple[LadderHealth, str],
    selected: int | None,
    width: int,
    height: int,
) -> Canvas:
    content = Canvas(width - 2, height - 2)
    health, message = diagnosis
    lines = wrap_text(message, content.width - 2, max(content.height - 1, 2))
    # A tall pane keeps two lines for the diagnosis, so that its bars rarely change height.
    bar_rows = max(content.height - max(len(lines), 2 if content.height >= 7 else 1), 1)
    style = CellStyle(_HEALTH_COLOURS[health], bold=health != LadderHealth.MEASURING)
    for y, line in enumerate(lines, content.height - len(lines)):
        content.put_text(1, y, line, style)

    plot_width = content.width - _AXIS_WIDTH - 1
    visible = get_visible_range(len(rates), plot_width, selected or 0)
    pitch = min(plot_width // len(visible), 16)
    bar_width = max(pitch - 1 - pitch // 5, 1)
    show_rates, show_names = pitch >= 3 and bar_rows >= 3, pitch >= 3 and bar_rows >= 6
    bar_rows -= show_rates + show_names
    _draw_healthy_band(content, bar_rows)
    left = _AXIS_WIDTH + (plot_width - pitch * len(visible) + pitch - bar_width + 1) // 2
    for position, pair in enumerate(visible):
        x, rate = left + position * pitch, rates[pair]
        colour = theme.MUTED if rate is None else _get_rate_colour(rate)
        draw_bar(content, x, bar_rows, rate or 0, bar_width, colour)
        if show_rates:
            text = _format_rate(rate, bar_width)
            content.put_text(x, bar_rows, text.center(bar_width), CellStyle(colour))
        if show_names:
            fits_both_rungs = bar_width >= 2 * len(str(len(rates) + 1)) + 1
            name = f"{pair + 1}↔{pair + 2}" if fits_both_rungs else str(pair + 1)
            style = CellStyle(theme.WHITE) if selected in (pair, pair + 1) else LABEL
            content.put_text(x, bar_rows + 1, name.center(bar_width), style)

    low, high = HEALTHY_SWAP_RATES
    note = [("⠤⠤ ", CellStyle(theme.GREEN)), (f"healthy {low * 100:.0f}–{high:.0%}", LABEL)]
    range_label = f"pairs {visible[0] + 1}–{visible[-1] + 1} of {len(rates)}"
    footer = [(range_label, LABEL)] if len(visible) < len(rates) else []
    return draw_frame(content, theme.CYAN, "swaps", note, footer)


def _draw_healthy_band(canvas: Canvas, bar_rows: int) -> None:
    for limit in HEALTHY_SWAP_RATES:
        level, dots = divmod(int(limit * bar_rows * 4), 4)
        y, line = bar_rows - 1 - level, "⣀⠤⠒⠉"[dots] * (canvas.width - _AXIS_WIDTH)
        canvas.put_text(0, y, f"{limit:>4.0%}", LABEL)
        canvas.put_text(_AXIS_WIDTH, y, line, _BAND_STYLE)


def _get_rate_colour(rate: float) -> str:
    if HEALTHY_SWAP_RATES[0] <= rate <= HEALTHY_SWAP_RATES[1]:
        return theme.GREEN
    return theme.AMBER if DECOUPLED_SWAP_RATE <= rate <= WASTED_SWAP_RATE else theme.RED


def _format_rate(rate: float | None, width: int) -> str:
    if rate is None:
        return "…"
    return f"{rate:.0%}" if width >= 4 else str(min(round(100 * rate), 10**width - 1, 100))
