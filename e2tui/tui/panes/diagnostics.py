"""Draws the sampling diagnostics: a table of the rungs, a summary and the heat capacity."""

from collections.abc import Callable, Sequence
from functools import partial

from e2tui.analysis import tables
from e2tui.analysis.estimates import Diagnostics
from e2tui.rendering.canvas import PLAIN, Canvas, Span
from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities
from e2tui.rendering.components import (
    LABEL,
    build_key_hint,
    draw_frame,
    get_visible_range,
    wrap_text,
)
from e2tui.rendering.plot import AXIS_WIDTH, Plot
from e2tui.rendering.text import format_temperature
from e2tui.rendering.theme import AMBER, GREEN, SHADE, VIOLET, WHITE, get_heat_colour

_SHORT_HEADINGS = ("", "temp", "mean energy", "heat capacity", "τ", "eff. samples")
_COLUMN_GAP, _MIN_PLOT_HEIGHT, _MAX_MESSAGE_LINES = 2, 6, 3


def draw_diagnostics(
    diagnostics: Diagnostics | None,
    selected: int,
    hint: str,
    terminal: TerminalCapabilities,
    width: int,
    height: int,
) -> Canvas:
    """Draw as much as fits. `hint` describes what the view's key does."""
    content = Canvas(width - 2, height - 2)
    spell = partial(tables.spell_symbols, terminal=terminal)

    def wrap_messages(messages: Sequence[str], style: CellStyle) -> list[Span]:
        wrapped = (wrap_text(spell(text), width - 4, _MAX_MESSAGE_LINES) for text in messages)
        return [(line, style) for lines in wrapped for line in lines]

    if diagnostics is None:
        content.put_centred(content.height // 2, "No samples yet", LABEL)
    else:
        warnings = wrap_messages(tables.list_warnings(diagnostics), CellStyle(AMBER))
        summary = wrap_messages(tables.describe_diagnostics(diagnostics), PLAIN)
        message_height = min(len(warnings + summary), content.height // 2)
        y = _draw_table(content, diagnostics, selected, spell, content.height - message_height)
        y += content.height - y > len(warnings + summary)
        for line, style in warnings + summary:
            content.put_text(1, y, line, style)
            y += 1
        if content.height - y > _MIN_PLOT_HEIGHT:
            plot = _draw_heat_capacity(diagnostics, content.width - 2, content.height - y - 1)
            content.paste(1, y + 1, plot)
    return draw_frame(content, VIOLET, "diagnostics", footer=build_key_hint("i", hint))


def _draw_table(
    canvas: Canvas,
    diagnostics: Diagnostics,
    selected: int,
    spell: Callable[[str], str],
    height: int,
) -> int:
    """Draw the columns that fit and the rows around `selected`. Return the number of lines."""
    rows = [list(map(spell, row)) for row in tables.format_rung_estimates(diagnostics.rungs)]
    for names in (tables.RUNG_ESTIMATE_HEADINGS, _SHORT_HEADINGS):
        headings = list(map(spell, names))
        widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
        if sum(widths) + _COLUMN_GAP * len(widths) <= canvas.width:
            break
    while len(widths) > 1 and sum(widths) + _COLUMN_GAP * (len(widths) - 1) >= canvas.width:
        widths.pop()

    def format_row(cells: Sequence[str]) -> str:
        return (" " * _COLUMN_GAP).join(map(str.rjust, cells, widths, strict=False))

    canvas.put_text(1, 0, format_row(headings), LABEL)
    visible = get_visible_range(len(rows), max(height - 1, 0), selected)
    for y, rung in enumerate(reversed(visible), 1):  # As in the ladder, the coldest is lowest.
        colour = get_heat_colour(rung / max(len(rows) - 1, 1))
        style = CellStyle(colour, SHADE if rung == selected else None, bold=rung == selected)
        canvas.put_text(1, y, format_row(rows[rung]), style)
    return len(visible) + 1


def _draw_heat_capacity(diagnostics: Diagnostics, width: int, height: int) -> Canvas:
    """Plot the rungs, over the reweighted curve once the run has one, against the rung's β."""
    canvas = Canvas(width, height)
    points = [(-1 / r.temperature, r.heat_capacity) for r in diagnostics.rungs if r.heat_capacity]
    if len(points) < 2:
        return canvas
    reweighted = diagnostics.landscape.curve if diagnostics.landscape else ()
    curve = [(-1 / each.temperature, each.heat_capacity) for each in reweighted] or points
    x_range = points[0][0], points[-1][0]
    plot = Plot(width - AXIS_WIDTH, height - 2, x_range, (0, max(y for _, y in points + curve)))
    plot.draw_line(curve, GREEN)
    for point in points:
        plot.draw_marker(point, "●", CellStyle(WHITE))
    positions = x_range[0], sum(x_range) / 2, x_range[1]
    labels = [format_temperature(-1 / position) for position in positions]
    canvas.put_text(0, 0, "heat capacity against temperature, spaced by 1/T", LABEL)
    canvas.paste(0, 1, plot.draw_with_axes(labels, "{:.4g}".format))
    return canvas
