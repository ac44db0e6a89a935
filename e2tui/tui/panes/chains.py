"""Draws a table of the rungs, chains or climbers, beside a plot of their energies."""

import math
from collections.abc import Sequence

from e2tui.rendering.canvas import Canvas, Span
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, draw_frame, fit_spans, get_visible_range
from e2tui.rendering.plot import Plot, to_scrolling_points
from e2tui.rendering.text import format_count, format_percent, format_temperature
from e2tui.rendering.theme import BLUE, GREEN, MUTED, SERIES, SHADE, WHITE, get_heat_colour
from e2tui.search.status import ChainStatus, SearchStatus
from e2tui.tui.history import StatusHistory

_TABLE_WIDTH = 26
_ENERGY_HEADING, _THERMAL_HEADINGS = {"energy": 15}, {"temp": 10, "acc": 23}
_MAX_PLOT_LINES = 12


def get_chain_noun(status: SearchStatus) -> str:
    return "rung" if status.ladder else "climber" if status.climb else "chain"


def get_chain_colour(status: SearchStatus, index: int) -> str:
    if status.ladder:
        return get_heat_colour(index / (len(status.chains) - 1))
    return SERIES[index % len(SERIES)]


def map_rows_to_chains(status: SearchStatus, selected: int, height: int) -> dict[int, int]:
    """Return the index of the chain on each content row. A ladder's coldest rung is lowest."""
    row_count = height - 2 - bool(status.ladder and status.ladder.ghost)
    visible = get_visible_range(len(status.chains), row_count, selected)
    if not status.ladder:
        return dict(enumerate(visible))
    step = min((row_count - 1) // max(len(visible) - 1, 1), row_count // len(visible) + 1) or 1
    top = (row_count - step * (len(visible) - 1) - 1) // 2
    return {top + step * row: rung for row, rung in enumerate(reversed(visible))}


def draw_chains(
    status: SearchStatus, history: StatusHistory, selected: int, width: int, height: int
) -> Canvas:
    content, ladder = Canvas(width - 2, height - 2), status.ladder
    rows = map_rows_to_chains(status, selected, height)
    ghost = ladder.ghost if ladder else None
    if ladder:
        for y in range(content.height - bool(ghost)):
            nearest = rows[min(rows, key=lambda row: abs(row - y))]
            content.put_text(4, y, "│ │", CellStyle(get_chain_colour(status, nearest)))
    for y, index in rows.items():
        colour, is_selected = get_chain_colour(status, index), index == selected
        style = CellStyle(colour, SHADE if is_selected else None, bold=is_selected)
        symbol = "├─┤" if ladder else " ━ "
        label = f"{'▸' if is_selected else ' '}{index + 1:>2} {symbol}"
        content.put_text(0, y, label + _format_columns(status.chains[index]), style)
        if ladder and index == ladder.marked_rung:
            content.put_text(5, y, "◆", style._replace(colour=WHITE))
    if ghost:
        line = f"  ghost{_format_columns(ghost)}"
        content.put_text(0, content.height - 1, line, CellStyle(MUTED))
    # With few chains there is more space under the table than beside it.
    is_plot_below = not ladder and content.height >= 2 * len(rows) + 1
    x, y = (1, len(rows)) if is_plot_below else (_TABLE_WIDTH, 0)
    plot = _draw_energy_plot(status, history, selected, content.width - x, content.height - y)
    content.paste(x, y, plot)

    title = "ladder" if ladder else "climbs" if status.climb else "chains"
    footer = fit_spans(_build_footer(status, sorted(rows.values())), width - 6, " · ")
    pane = draw_frame(content, BLUE, title, footer=footer)
    for heading, x in (_ENERGY_HEADING | ({} if status.climb else _THERMAL_HEADINGS)).items():
        pane.put_text(x - 1, 0, f" {heading} ", LABEL)
    return pane


def _format_columns(chain: ChainStatus) -> str:
    if not chain.temperature:
        return f"{chain.energy:>13}{'':5}"
    temperature = format_temperature(chain.temperature)
    return f" {temperature:>5}{chain.energy:>7}{format_percent(chain.acceptance):>5}"


def _build_footer(status: SearchStatus, visible: Sequence[int]) -> list[list[Span]]:
    groups: list[list[Span]] = []
    if len(visible) < len(status.chains):
        visible_range = f"{visible[0] + 1}–{visible[-1] + 1} of {len(status.chains)}"
        groups.append([(visible_range, CellStyle(BLUE))])
    if ladder := status.ladder:
        groups.append([("tuning", CellStyle(GREEN, bold=True))] if ladder.tuning else [])
        marked = "marked" if ladder.marked_rung in visible else f"on {ladder.marked_rung + 1}"
        groups.append([("◆", CellStyle(WHITE)), (f" {marked}", LABEL)])
        groups.append([(format_count(ladder.round_trips, "round trip"), LABEL)])
    return groups


def _draw_energy_plot(
    status: SearchStatus, history: StatusHistory, selected: int, width: int, height: int
) -> Canvas:
    """Plot energy against time, newest at the right, with the selected chain drawn on top."""
    count, canvas = len(status.chains), Canvas(width, height)
    colours = [get_chain_colour(status, index) for index in range(count)]
    colours += [MUTED] * bool(status.ladder and status.ladder.ghost)
    samples = history.get_recent_samples(2 * max(width - 3, 1))
    if width < 8 or not samples or len(samples[-1].energies) != len(colours):
        return canvas
    line_count = min(count, _MAX_PLOT_LINES, max(height, 3))
    sampled = {round(line * (count - 1) / max(line_count - 1, 1)) for line in range(line_count)}
    order = [*sorted(sampled - {selected}, reverse=True), *range(count, len(colours)), selected]
    series = {index: [sample.energies[index] for sample in samples] for index in order}
    low = math.floor(min(map(min, series.values())))
    # The newer half sets the top, so that the initial descent does not flatten the rest.
    recent_maxima = (max(energies[len(samples) // 2 :]) for energies in series.values())
    high = max(math.ceil(max(recent_maxima)) + 1, low + 2)
    margin = len(str(high)) + 1
    plot = Plot.create_scrolling(width - margin, height, (low, high))
    for index, energies in series.items():
        draw = plot.draw_line if len(series) > 1 else plot.draw_area
        draw(to_scrolling_points(energies), colours[index])
    canvas.paste(0, 0, plot)
    canvas.put_text(plot.width, 0, f"{high:>{margin}}", LABEL)
    canvas.put_text(plot.width, height - 1, f"{low:>{margin}}", LABEL)
    return canvas
