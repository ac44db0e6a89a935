"""Draws the rugged landscape, its ladder, and the trajectories of rung 1 and the ghost."""

from collections.abc import Sequence

from e2tui.lab import rugged
from e2tui.lab.rugged import LENGTH, RUNG_COUNT, TemperingRound, compute_energy
from e2tui.rendering import theme
from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import LABEL, build_accept_mark, draw_frame
from e2tui.rendering.plot import AXIS_WIDTH, Plot

_ENERGY_RANGE = (-1.5, 13.0)
_LANDSCAPE_COLOUR = theme.blend_colours(theme.VIOLET, theme.FAINT, 0.45)


def _get_rung_colour(rung: int) -> str:
    return theme.get_heat_colour(rung / (RUNG_COUNT - 1))


def draw_landscape(current: TemperingRound, width: int, height: int) -> Canvas:
    plot = Plot(width - 2, height - 2, (0, LENGTH), _ENERGY_RANGE)
    positions = [LENGTH * dot / (2 * plot.width - 1) for dot in range(2 * plot.width)]
    plot.draw_area([(x, compute_energy(x)) for x in positions], _LANDSCAPE_COLOUR, fade=0.5)
    minimum = (rugged.GLOBAL_MINIMUM, _ENERGY_RANGE[0])
    plot.draw_marker(minimum, "★", CellStyle(theme.GOLD, bold=True))
    markers = [
        (x, str(rung + 1), _get_rung_colour(rung)) for rung, x in enumerate(current.positions)
    ]
    markers.insert(1, (current.ghost, "G", theme.MUTED))
    occupied: set[tuple[int, int]] = set()
    for x, name, colour in markers:
        column, row = plot.locate_cell((x, compute_energy(x)))
        # Markers in the same cell are stacked upward, or downward once they reach the top.
        rows = [*range(max(row - 1, 0), -1, -1), *range(row, plot.height)]
        row = next(row for row in rows if (column, row) not in occupied)
        occupied.add((column, row))
        label = f"◀{name}" if x < 0 else f"{name}▶" if x > LENGTH else name
        plot.put_text(column - (x > LENGTH), row, label, CellStyle(colour, bold=True, reverse=True))
    legend = [("★", CellStyle(theme.GOLD)), (" global minimum", LABEL)]
    return draw_frame(plot, theme.GOLD, "landscape", legend)


def draw_trajectories(rounds: Sequence[TemperingRound], width: int, height: int) -> Canvas:
    plot = Plot(width - 2 - AXIS_WIDTH, height - 2, (0, rugged.ROUND_COUNT), (0, LENGTH))
    plot.draw_rule(rugged.GLOBAL_MINIMUM, theme.GOLD)
    series = (
        ("G", theme.MUTED, list(enumerate(state.ghost for state in rounds))),
        ("1", theme.BLUE, list(enumerate(state.positions[0] for state in rounds))),
    )
    for _, colour, points in series:
        plot.draw_line(points, colour)
    for label, colour, points in series:
        plot.draw_marker(points[-1], label, CellStyle(colour, bold=True))
    return draw_frame(plot.draw_with_axes(()), theme.VIOLET, "x by round")


def draw_rungs(ladder: Sequence[float], current: TemperingRound, width: int, height: int) -> Canvas:
    """Draw the rungs, and between them this round's swap attempts, green if accepted."""
    content = Canvas(width - 2, height - 2)
    pitch = 2 * max((content.height - 2) // (2 * (RUNG_COUNT - 1)), 1)
    bottom = pitch * (RUNG_COUNT - 1)

    def draw_row(y: int, name: str, temperature: float, x: float, colour: str) -> None:
        values = f" T {_format_number(temperature):<8} E {_format_number(compute_energy(x)):<8}"
        content.put_text(1, y, f"{name:<5}{values}", CellStyle(colour))

    for y in range(bottom):
        content.put_text(3, y, "│ │", CellStyle(_get_rung_colour(RUNG_COUNT - 1 - y // pitch)))
    for rung, x in enumerate(current.positions):
        draw_row(bottom - pitch * rung, f"{rung + 1} ├─┤", ladder[rung], x, _get_rung_colour(rung))
    ghost_y = min(bottom + pitch, content.height - 1)
    draw_row(ghost_y, "ghost", ladder[0], current.ghost, theme.MUTED)
    for (rung, probability, accepted), draw in current.swaps:
        y = bottom - pitch * rung - pitch // 2
        style = CellStyle(theme.GREEN if accepted else theme.RED, bold=accepted, reverse=accepted)
        content.put_text(4, y, "↕" if accepted else " ", style)
        text = f" {'swap' if accepted else 'stay'}  P {probability:.2f}  draw {draw:.2f} "
        content.put_text(7, y, f"{text}{build_accept_mark(accepted)[0]} ", style)
    return draw_frame(content, theme.BLUE, "ladder")


def _format_number(number: float) -> str:
    return f"{number:.2f}" if number < 1000 else f"{number:.1e}"
