"""Draws the probability of accepting a worse move against temperature."""

import math
from collections.abc import Sequence

from e2tui.lab import peaks
from e2tui.lab.peaks import CoolingSchedule
from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, build_accept_mark, build_meter, draw_frame, fit_spans
from e2tui.rendering.plot import AXIS_WIDTH, Plot
from e2tui.rendering.theme import CYAN, FAINT, GOLD, VIOLET, get_heat_colour
from e2tui.search.local.acceptance_rules import compute_acceptance

_DELTA_COLOURS = {
    delta: get_heat_colour(index / (len(peaks.SAMPLE_DELTAS) - 1))
    for index, delta in enumerate(peaks.SAMPLE_DELTAS)
}


def draw_curves(cooling: CoolingSchedule, step_index: int, width: int, height: int) -> Canvas:
    """Plot exp(Δ/T) on a logarithmic scale of T, with hot on the left."""
    hot, cold = max(cooling.start, *peaks.SAMPLE_TEMPERATURES), min(peaks.SAMPLE_TEMPERATURES)
    plot = Plot(width - 3 - AXIS_WIDTH, height - 3, (-math.log(hot), -math.log(cold)), (0, 1))
    current = cooling.compute_temperatures()[max(step_index - 1, 0)]
    for y in range(plot.height):
        plot.put_text(plot.locate_cell((-math.log(current), 0))[0], y, "┊", CellStyle(FAINT))
    temperatures = [hot * (cold / hot) ** (step / plot.width) for step in range(plot.width + 1)]
    for delta in peaks.SAMPLE_DELTAS:
        points = [(-math.log(t), compute_acceptance(delta, t)) for t in temperatures]
        plot.draw_line(points, _DELTA_COLOURS[delta])
    for delta in reversed(peaks.SAMPLE_DELTAS):
        style = CellStyle(_DELTA_COLOURS[delta], bold=True)
        plot.draw_marker((-math.log(current), compute_acceptance(delta, current)), "●", style)
    content = Canvas(width - 2, height - 2)
    content.paste(0, 0, plot.draw_with_axes(()))
    for temperature in peaks.SAMPLE_TEMPERATURES:
        x = AXIS_WIDTH + plot.locate_cell((-math.log(temperature), 0))[0]
        content.put_text(x, plot.height, str(temperature), LABEL)
    content.put_text(AXIS_WIDTH - 2, plot.height, "T", LABEL)
    legend = [[(f"Δ {delta}", CellStyle(colour))] for delta, colour in _DELTA_COLOURS.items()]
    return draw_frame(content, GOLD, "P = exp(Δ/T)", fit_spans(legend, width))


def draw_trials(temperature: float, draws: Sequence[float], width: int, height: int) -> Canvas:
    """Draw one acceptance trial of each sample delta at `temperature`."""
    content = Canvas(width - 2, height - 2)
    content.put_text(0, 0, f"{'Δ':>5}{'P':>6}{'draw':>6}", LABEL)
    for y, (delta, draw) in enumerate(zip(peaks.SAMPLE_DELTAS, draws, strict=False), 1):
        probability = compute_acceptance(delta, temperature)
        style = CellStyle(_DELTA_COLOURS[delta])
        x = content.put_text(0, y, f"{delta:>5}{probability:>6.2f}{draw:>6.2f} ", style)
        x = content.put_text(x, y, *build_accept_mark(draw < probability))
        content.put_spans(x + 1, y, build_meter(probability, content.width - x - 2, style.colour))
    return draw_frame(content, CYAN, "this step", footer=[("✓ if draw < P", LABEL)])


def draw_table(width: int, height: int) -> Canvas:
    content = Canvas(width - 2, height - 2)
    headings = "".join(f"{f'T={t}':>6}" for t in peaks.SAMPLE_TEMPERATURES)
    content.put_text(0, 0, f"{'Δ':>4}{headings}", LABEL)
    for y, delta in enumerate(peaks.SAMPLE_DELTAS, 1):
        row = "".join(f"{compute_acceptance(delta, t):>6.2f}" for t in peaks.SAMPLE_TEMPERATURES)
        content.put_text(0, y, f"{delta:>4}{row}", CellStyle(_DELTA_COLOURS[delta]))
    return draw_frame(content, VIOLET, "acceptance")
