"""Draws the cooling schedule and the acceptance rate of simulated annealing."""

from e2tui.rendering.canvas import Canvas, stack_canvases
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import EMPHASIS, LABEL, draw_frame, fit_spans
from e2tui.rendering.plot import AXIS_WIDTH, Plot, to_scrolling_points
from e2tui.rendering.text import format_count, format_percent, format_temperature
from e2tui.rendering.theme import AMBER, CYAN, MUTED
from e2tui.search.status import ChainStatus, CoolingStatus
from e2tui.tui.history import StatusHistory


def draw_cooling_progress(
    cooling: CoolingStatus, chain: ChainStatus, history: StatusHistory, width: int, height: int
) -> Canvas:
    """Draw the cooling schedule with the current temperature, beside the acceptance rate."""
    left_width = width * 11 // 20
    last_step = max(len(cooling.curve) - 1, 1)
    points = [(step / last_step, temperature) for step, temperature in enumerate(cooling.curve)]
    current = (cooling.progress, chain.temperature)
    temperatures = (*cooling.curve, chain.temperature)
    y_range = min(temperatures), max(temperatures)
    plot = Plot(left_width - 2 - AXIS_WIDTH, height - 2, (0, 1), y_range)
    plot.draw_line(points, MUTED)
    plot.draw_area([point for point in points if point[0] <= cooling.progress], AMBER)
    plot.draw_marker(current, "●", EMPHASIS)
    details = [
        [(cooling.schedule, LABEL)],
        [(f"{cooling.progress:.0%}", CellStyle())],
        [(format_count(cooling.reheats, "reheat"), LABEL)] if cooling.reheats else [],
    ]
    footer = fit_spans(details, left_width - 6, " · ")
    note = [(format_temperature(chain.temperature), CellStyle(AMBER))]
    content = plot.draw_with_axes((), format_temperature)
    schedule = draw_frame(content, AMBER, "cooling", note, footer)

    plot_width = width - left_width - 2 - AXIS_WIDTH
    rates = [sample.acceptance for sample in history.get_recent_samples(2 * plot_width)]
    plot = Plot.create_scrolling(plot_width, height - 2, (0, max([*rates, 0.001])))
    plot.draw_area(to_scrolling_points(rates), CYAN)
    footer = [(format_percent(chain.acceptance), CellStyle(CYAN))]
    content = plot.draw_with_axes((), format_percent)
    return stack_canvases([schedule, draw_frame(content, CYAN, "acceptance", footer=footer)])
