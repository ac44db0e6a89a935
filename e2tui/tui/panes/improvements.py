"""Draws the list of improvements, beside a plot of score against time."""

import math

from e2tui.rendering.canvas import Canvas, Span
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, draw_frame, fit_spans, truncate_text
from e2tui.rendering.plot import AXIS_WIDTH, Plot, to_step_points
from e2tui.rendering.text import format_count, format_duration, format_elapsed
from e2tui.rendering.theme import GOLD, GREEN, MUTED, TEXT
from e2tui.runtime.forecast_text import (
    EXTRAPOLATED_NOTE,
    list_forecast_figures,
    list_forecast_lines,
)
from e2tui.runtime.snapshot import Snapshot

_MIN_PLOT_HEIGHT = 4


def draw_improvements(snapshot: Snapshot, width: int, height: int) -> Canvas:
    content, improvements = Canvas(width - 2, height - 2), snapshot.improvements
    if not improvements:
        return draw_frame(content, GREEN, "best so far")
    footer = [(format_count(len(improvements) - 1, "gain"), LABEL)]
    forecast_height, footer = _draw_forecast(snapshot, content) or (0, footer)
    list_height = content.height - forecast_height
    recent = improvements[-list_height:][::-1]
    time_width = max(len(format_elapsed(entry.seconds)) for entry in recent)
    score_width = len(str(improvements[-1].score))
    sources = [entry.source for entry in recent]
    if max(map(len, sources)) > content.width // 3:
        sources = [entry.stage for entry in recent]
    source_width = min(max(7, *map(len, sources)), content.width // 3)
    for y, entry in enumerate(recent):
        x = content.put_text(1, y, f"{format_elapsed(entry.seconds):>{time_width}} ", LABEL)
        score_style = CellStyle(TEXT) if y else CellStyle(GREEN, bold=True)
        x = content.put_text(x, y, f"{entry.score:>{score_width}} ", score_style)
        source = truncate_text(sources[y], source_width)
        content.put_text(x, y, source, CellStyle(MUTED if y else GREEN))
    x = time_width + score_width + source_width + 3
    content.paste(x, 0, _draw_score_plot(snapshot, content.width - x - 1, list_height))
    idle_seconds = max(snapshot.seconds - improvements[-1].seconds, 0)
    note = [(f"last gain {format_duration(idle_seconds)} ago", LABEL)]
    return draw_frame(content, GREEN, "best so far", note, footer)


def _draw_forecast(snapshot: Snapshot, content: Canvas) -> tuple[int, list[Span]] | None:
    """Return the number of rows used at the bottom of `content`, and the frame's footer.

    Where there is no room for the rows, the footer has the forecast without its ranges.
    """
    if snapshot.forecast is None:
        return None
    lines = list_forecast_lines(snapshot.forecast)
    rows = ["   ".join(["forecast", *lines])]
    if len(rows[0]) > content.width - 2:
        rows = [f"{lines[0]:<{len(lines[1])}}   {lines[2]}", f"{lines[1]}   {lines[3]}"]
    if content.height - len(rows) < _MIN_PLOT_HEIGHT or len(rows[0]) > content.width - 2:
        figures = [[(text, CellStyle(TEXT))] for text in list_forecast_figures(snapshot.forecast)]
        return 0, fit_spans(figures, content.width - 3)
    for y, row in enumerate(rows, content.height - len(rows)):
        content.put_text(1, y, row, CellStyle(TEXT))
    return len(rows), [(EXTRAPOLATED_NOTE, LABEL)]


def _draw_score_plot(snapshot: Snapshot, width: int, height: int) -> Canvas:
    """Plot the best score on a logarithmic time axis, since gains become ever rarer."""
    best, record = snapshot.improvements[-1].score, snapshot.info.record
    # The early gains from a random board would flatten the later ones.
    min_score = best - max(snapshot.info.puzzle.max_score // 20, 4)
    improvements = [entry for entry in snapshot.improvements if entry.score >= min_score]
    now = max(snapshot.seconds, improvements[-1].seconds, 0.02)
    start = min(max(improvements[0].seconds, 0.01), now / 2)
    low = max(improvements[0].score - (best - improvements[0].score) // 8 - 1, 0)
    # The record is drawn only when it is close enough not to flatten the curve.
    top = max(record, best) if record is not None and record - best <= best - low else best
    has_time_labels = height >= 5
    x_range = math.log(start), math.log(now)
    plot = Plot(width - AXIS_WIDTH, height - has_time_labels, x_range, (low, top))
    if top == record:
        plot.draw_rule(top, GOLD)
        plot.put_text(0, 0, "record ", CellStyle(GOLD))
    points = [(math.log(max(entry.seconds, start)), entry.score) for entry in improvements]
    plot.draw_area(to_step_points(points, math.log(now)), GREEN)
    time_labels = [format_elapsed(start), *["log time"] * (plot.width >= 22), format_elapsed(now)]
    return plot.draw_with_axes(time_labels if has_time_labels else ())
