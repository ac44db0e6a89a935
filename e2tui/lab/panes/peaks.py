"""Draws the three-peaks landscape, the steps taken on it, and the cooling schedule."""

import math
from collections.abc import Sequence

from e2tui.lab import peaks
from e2tui.lab.peaks import HEIGHTS, STATES, STEP_COUNT, CoolingSchedule, PeakStep
from e2tui.rendering import components, theme
from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import EMPHASIS, LABEL, draw_frame
from e2tui.rendering.plot import AXIS_WIDTH, Plot, to_step_points
from e2tui.rendering.text import format_temperature

_PATHS_WIDTH = 38
_PEAK_OF_STATE = [peaks.run_hill_climb(state)[-1].state for state in STATES]
_PEAK_COLOURS = dict(
    zip(sorted(set(_PEAK_OF_STATE)), (theme.BLUE, theme.VIOLET, theme.GREEN), strict=True)
)


def draw_peaks(start: int, steps: Sequence[PeakStep], width: int, height: int) -> Canvas:
    """Draw each state in the colour of its basin of attraction, bright if within one move."""
    content = Canvas(width - 2, height - 2)
    current = steps[-1].next_state if steps else start
    pitch, rows = content.width // len(STATES), content.height - 1
    left, bar_width = (content.width - pitch * len(STATES) + 1) // 2, max(pitch - 1, 1)

    def put_label(state: int, y: int, text: str, style: CellStyle) -> None:
        content.put_text(left + state * pitch + (bar_width - len(text) + 1) // 2, y, text, style)

    def put_above_bar(state: int, text: str, style: CellStyle) -> None:
        top = rows - math.ceil(round(HEIGHTS[state] / 100 * (rows - 1) * 8) / 8)
        put_label(state, top - 1, text, style)

    for state in STATES:
        colour = _PEAK_COLOURS[_PEAK_OF_STATE[state]]
        if state == current:
            colour = theme.WHITE
        elif state not in peaks.get_neighbours(current):
            colour = theme.blend_colours(colour, theme.BACKGROUND, 0.45)
        fraction = HEIGHTS[state] / 100 * (rows - 1) / rows
        components.draw_bar(content, left + state * pitch, rows, fraction, bar_width, colour)
        if pitch >= 3 or state in (0, STATES[-1], *_PEAK_COLOURS):
            put_label(state, rows, str(state), EMPHASIS if state == current else LABEL)
    for peak, colour in _PEAK_COLOURS.items():
        if peak != current:
            put_above_bar(peak, str(HEIGHTS[peak]), CellStyle(colour))
    if steps and steps[-1].accepted:
        put_above_bar(steps[-1].state, "○", CellStyle(theme.MUTED))
    elif steps:
        put_above_bar(steps[-1].candidate, *components.build_accept_mark(accepted=False))
    put_above_bar(current, "●", EMPHASIS)

    best = peaks.find_highest([start, *(step.next_state for step in steps)])
    details = [
        [("● ", CellStyle(theme.WHITE)), (f"f({current}) = {HEIGHTS[current]}", EMPHASIS)],
        [("best ", LABEL), (str(HEIGHTS[best]), CellStyle(theme.GOLD, bold=True))],
    ]
    return draw_frame(
        content, theme.GOLD, "three peaks", components.fit_spans(details, width, " · ")
    )


def draw_steps(steps: Sequence[PeakStep], width: int, height: int) -> Canvas:
    """List the steps, newest first. They count from 0, so that step k has T = T₀·αᵏ."""
    content = Canvas(width - 2, height - 2)
    content.put_text(0, 0, f"{'k':>3}{'move':>7}{'Δ':>6}{'T':>7}{'P':>6}{'draw':>6}", LABEL)
    for y, index in enumerate(range(len(steps) - 1, -1, -1)[: content.height - 1], 1):
        step = steps[index]
        colour = theme.TEXT if step.accepted else theme.MUTED
        style = EMPHASIS._replace(background=theme.SHADE) if y == 1 else CellStyle(colour)
        content.put_text(0, y, " " * content.width, style)
        if step.restart:
            line = f"{index:>3}  restart at {step.candidate}"
            content.put_text(0, y, line, style._replace(colour=theme.AMBER))
            continue
        draw = "–" if step.draw is None else f"{step.draw:.2f}"
        temperature = format_temperature(step.temperature) if step.temperature else "0"
        line = f"{index:>3} {step.state:>3}→{step.candidate:<2}{step.delta:>+6}{temperature:>7}"
        x = content.put_text(0, y, f"{line}{step.probability:>6.2f}{draw:>6} ", style)
        content.put_text(x, y, *components.build_accept_mark(step.accepted, style.background))
    is_random = not steps or steps[-1].draw is not None
    rule = "P = exp(Δ/T), ✓ if draw < P" if is_random else "the best neighbour, if it is higher"
    return draw_frame(content, theme.CYAN, "steps", footer=[(rule, LABEL)] if steps else [])


def draw_climbs(
    start: int, steps: Sequence[PeakStep], length: int, width: int, height: int
) -> Canvas:
    """Draw the path of each climb and its local maximum."""
    content, y, x = Canvas(width - 2, height - 2), 0, 1
    for index, step in enumerate(steps):
        if step.restart:
            y, x = y + 1, 1
        if step.restart or not index:
            x = content.put_text(x, y, f"{step.next_state if step.restart else step.state:>2}")
        if not step.accepted:
            result = "top" if step.state == peaks.GLOBAL_MAXIMUM else "stuck"
            label = f"{result} {HEIGHTS[step.state]:>3}"
            colour = _PEAK_COLOURS[step.state]
            content.put_text(_PATHS_WIDTH - len(label) - 1, y, label, CellStyle(colour, bold=True))
        elif not step.restart:
            x = content.put_text(x, y, " → ", CellStyle(theme.FAINT))
            x = content.put_text(x, y, str(step.candidate))
    plot_width = content.width - _PATHS_WIDTH - AXIS_WIDTH - 1
    if plot_width >= 12:
        plot = Plot(plot_width, content.height - 1, (0, length + 1), (0, max(HEIGHTS)))
        states = [start, *(step.next_state for step in steps)]
        heights = [(index, HEIGHTS[state]) for index, state in enumerate(states)]
        plot.draw_area(to_step_points(heights, len(states)), theme.VIOLET)
        content.paste(_PATHS_WIDTH, 0, plot.draw_with_axes(["", "height by step", ""]))
    return draw_frame(content, theme.VIOLET, "climbs")


def draw_cooling(cooling: CoolingSchedule, step_index: int, width: int, height: int) -> Canvas:
    points = list(enumerate(cooling.compute_temperatures()))
    plot = Plot(width - 3 - AXIS_WIDTH, height - 3, (0, STEP_COUNT - 1), (0, cooling.start))
    freeze_step = cooling.find_freeze_step()
    if freeze_step is not None:
        x = plot.locate_cell(points[freeze_step])[0]
        for y in range(plot.height):
            plot.put_text(x, y, "┊", CellStyle(theme.BLUE))
        label = f"step {freeze_step}"
        label_x = x + 2 if x + 2 + len(label) <= plot.width else x - len(label) - 1
        plot.put_text(label_x, 0, label, CellStyle(theme.BLUE))
    plot.draw_line(points, theme.MUTED)
    plot.draw_area(points[:step_index], theme.AMBER)
    current = points[max(step_index - 1, 0)]
    plot.draw_marker(current, "●", EMPHASIS)
    content = Canvas(width - 2, height - 2)
    content.paste(0, 0, plot.draw_with_axes(["0", "step", str(STEP_COUNT - 1)]))
    trend = "stays over" if freeze_step is None else "passes under"
    legend = f"Δ {peaks.FREEZE_DELTA} {trend} {peaks.FREEZE_PROBABILITY:.0%}"
    footer = [("┊ " * (freeze_step is not None), CellStyle(theme.BLUE)), (legend, LABEL)]
    note = [(f"T {format_temperature(current[1])}", CellStyle(theme.AMBER))]
    return draw_frame(content, theme.AMBER, "cooling", note, footer)
