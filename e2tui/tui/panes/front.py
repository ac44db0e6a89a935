"""Draws annealing behind a front: its position, and the population's energies and diversity."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from e2tui.rendering.canvas import Canvas, Span, measure_spans, stack_canvases
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, build_meter, draw_bar, draw_frame, fit_spans
from e2tui.rendering.text import format_count, format_temperature
from e2tui.rendering.theme import AMBER, BLUE, CYAN, FAINT, RED, VIOLET, get_heat_colour
from e2tui.search.status import FrontStatus

_COLD_TEMPERATURE, _HOT_TEMPERATURE = 0.1, 0.45
"""The ends of the colour scale. It is fixed, so that heating changes the colours."""
_LABEL_WIDTH = 5


def get_temperature_colour(temperature: float) -> str:
    """Return the colour of a temperature, where 0 stands for the melt."""
    ratio = (temperature or math.inf) / _COLD_TEMPERATURE
    fraction = math.log(ratio, _HOT_TEMPERATURE / _COLD_TEMPERATURE)
    return get_heat_colour(min(max(fraction, 0), 1))


def list_cell_tints(front: FrontStatus) -> tuple[str, ...]:
    return tuple(map(get_temperature_colour, front.cell_temperatures))


def _get_row_noun(front: FrontStatus) -> str:
    return "column" if front.is_transposed else "row"


def draw_front_progress(front: FrontStatus | None, width: int, height: int) -> Canvas:
    """Draw the front's position and temperature in one to four rows, framed if three or more."""
    has_frame = height >= 3
    content = Canvas(width - 2, height - 2) if has_frame else Canvas(width, height)
    if front is not None:
        colour = get_temperature_colour(front.temperature)
        position = f"{_get_row_noun(front)} {front.position:.1f}/{front.row_count}"
        row: list[Span] = [(position, CellStyle())]
        row += [(" held", CellStyle(AMBER, bold=True))] * front.is_held
        details = [
            [("T ", LABEL), (format_temperature(front.temperature), CellStyle(colour, bold=True))],
            [(f"sweep {front.sweep}", LABEL)],
        ]
        if content.height > 1:
            meter_width = content.width - measure_spans(row) - 3
            meter = build_meter(front.position / front.row_count, meter_width, colour)
            content.put_spans(1, 0, [*meter, (" ", LABEL), *row])
        else:
            details.insert(0, row)
        content.put_spans(1, content.height > 1, fit_spans(details, content.width - 2, " · "))
    return draw_frame(content, AMBER, "front") if has_frame else content


def draw_row_energies(front: FrontStatus, width: int, height: int) -> Canvas:
    """Draw the mean mismatches of each solid row, in the colour of its temperature."""
    bars = [(row.energy, get_temperature_colour(row.temperature)) for row in front.rows]
    top = max(math.ceil(max(row.energy for row in front.rows)), 4)
    content = _draw_row_bars(bars, front, top, str, width - 2, height - 2)
    coldest = min(row.temperature for row in front.rows)
    legend = [
        [(f"■ T {format_temperature(value)}", CellStyle(get_temperature_colour(value)))]
        for value in (coldest, front.temperature)
    ]
    footer = fit_spans([*legend, [("~ melt", CellStyle(RED))]], width - 6)
    return draw_frame(content, BLUE, f"energy by {_get_row_noun(front)}", footer=footer)


def draw_population(front: FrontStatus, width: int, height: int) -> Canvas:
    """Draw the diversity of each solid row, beside a histogram of the replicas' energies."""
    left_width = width * 11 // 20
    bars = [(row.diversity, CYAN) for row in front.rows]
    content = _draw_row_bars(bars, front, 1, "{:.0%}".format, left_width - 2, height - 2)
    mean = [(f"{front.diversity:.0%}", CellStyle(CYAN))]
    diversity = draw_frame(content, CYAN, "diversity", mean)
    histogram = _draw_histogram(front.energies, width - left_width - 2, height - 2)
    count = [(format_count(front.replica_count, "replica"), LABEL)]
    return stack_canvases([diversity, draw_frame(histogram, VIOLET, "energies", footer=count)])


def _draw_row_bars(
    bars: Sequence[tuple[float, str]],
    front: FrontStatus,
    top: int,
    format_value: Callable[[int], str],
    width: int,
    height: int,
) -> Canvas:
    """Draw a bar for each row, or for the highest of each group of rows where they do not fit.

    `bars` are in the front's order, and are drawn in the board's.
    """
    row_count = front.row_count
    rows = [*bars, *[None] * (row_count - len(bars))][:: -1 if front.is_reversed else 1]
    canvas, plot_width = Canvas(width, height), max(width - _LABEL_WIDTH, 1)
    group_size = math.ceil(row_count / plot_width)
    pitch, bar_height = plot_width // math.ceil(row_count / group_size), max(height - 1, 1)
    for index, first in enumerate(range(0, row_count, group_size)):
        x, bar_width = _LABEL_WIDTH + index * pitch, pitch - (pitch > 2)
        if group := [bar for bar in rows[first : first + group_size] if bar]:
            value, colour = max(group)
            draw_bar(canvas, x, bar_height, value / top, bar_width, colour)
        else:
            canvas.put_text(x, bar_height - 1, "~" * bar_width, CellStyle(RED))
        if index % math.ceil(4 / pitch) == 0 and x + len(str(first)) <= width:
            canvas.put_text(x, bar_height, str(first), LABEL)
    for y, value in ((bar_height - 1, 0), (0, top)):
        canvas.put_spans(0, y, [(f"{format_value(value):>4}", LABEL), ("┤", CellStyle(FAINT))])
    return canvas


def _draw_histogram(energies: Sequence[int], width: int, height: int) -> Canvas:
    canvas, low, high = Canvas(width, height), min(energies), max(energies)
    bin_size = math.ceil((high - low + 1) / max(width - 2, 1))
    counts = Counter((energy - low) // bin_size for energy in energies)
    pitch, bar_height = max((width - 2) // max(max(counts) + 1, 8), 1), max(height - 1, 1)
    for index, count in counts.items():
        fraction = count / max(counts.values())
        draw_bar(canvas, 1 + index * pitch, bar_height, fraction, pitch - (pitch > 2), VIOLET)
    canvas.put_text(1, bar_height, str(low), LABEL)
    if high > low:
        x = max(1 + (max(counts) + 1) * pitch - len(str(high)), 2 + len(str(low)))
        canvas.put_text(x, bar_height, str(high), LABEL)
    return canvas
