"""Draws plots in braille dots, two across and four down in each character."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.text import Text

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import BRAILLE_BASE, CellStyle, TerminalCapabilities
from e2tui.rendering.text import format_elapsed
from e2tui.rendering.theme import BACKGROUND, FAINT, GREEN, MUTED, blend_colours

type Point = tuple[float, float]
type Range = tuple[float, float]
AXIS_WIDTH = 6
_DOT_BITS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))


class Series(NamedTuple):
    points: Sequence[Point]
    colour: str = GREEN
    label: str = ""


def to_step_points(points: Sequence[Point], end_x: float) -> list[Point]:
    """Return the corners of the step function through `points`, which ends at `end_x`."""
    ends = [x for x, _ in points[1:]] + [end_x]
    return [step for (x, y), end in zip(points, ends, strict=False) for step in ((x, y), (end, y))]


def to_scrolling_points(values: Sequence[float]) -> list[Point]:
    """Return points for a scrolling plot: one dot per value, with the last at the right edge."""
    return list(enumerate(values, 1 - len(values)))


class Plot(Canvas):
    """A canvas with data coordinates. Values outside its ranges are clamped."""

    def __init__(self, width: int, height: int, x_range: Range, y_range: Range) -> None:
        super().__init__(width, height)
        self.x_range, self.y_range = x_range, y_range

    @classmethod
    def create_scrolling(cls, width: int, height: int, y_range: Range) -> Plot:
        return cls(width, height, (1 - 2 * width, 0), y_range)

    def locate_cell(self, point: Point) -> tuple[int, int]:
        x, y = self._locate_dot(point)
        return x // 2, y // 4

    def draw_marker(self, point: Point, text: str, style: CellStyle) -> None:
        x, y = self.locate_cell(point)
        self.put_text(min(max(x - len(text) // 2, 0), self.width - len(text)), y, text, style)

    def draw_line(self, points: Sequence[Point], colour: str) -> None:
        self._set_dots(self._rasterise(points), CellStyle(colour))

    def draw_area(self, points: Sequence[Point], colour: str, fade: float = 0.7) -> None:
        """Draw a line, and fill the area under it with a gradient that fades by `fade`."""
        top_dots: dict[int, int] = {}
        for x, y in self._rasterise(points):
            top_dots[x] = min(y, top_dots.get(x, y))
        for row in range(self.height):
            end = 4 * row + 4
            dots = [(x, y) for x, top in top_dots.items() for y in range(max(top, 4 * row), end)]
            row_colour = blend_colours(colour, BACKGROUND, fade * row / self.height)
            self._set_dots(dots, CellStyle(row_colour))

    def draw_rule(self, y: float, colour: str = FAINT) -> None:
        """Draw a dotted horizontal line at `y`."""
        row = self._locate_dot((self.x_range[0], y))[1]
        self._set_dots([(x, row) for x in range(0, 2 * self.width, 2)], CellStyle(colour))

    def draw_with_axes(
        self, x_labels: Sequence[str], format_y: Callable[[float], str] = "{:g}".format
    ) -> Canvas:
        """Return a canvas larger by `AXIS_WIDTH` columns, and by a row if there are `x_labels`."""
        canvas = Canvas(self.width + AXIS_WIDTH, self.height + bool(x_labels))
        canvas.paste(AXIS_WIDTH, 0, self)
        ends = {self.height - 1: self.y_range[0], 0: self.y_range[1]}
        for y in range(self.height):
            label = format_y(ends[y]) if y in ends else ""
            canvas.put_text(0, y, f"{label:>5.5}", CellStyle(MUTED))
            canvas.put_text(AXIS_WIDTH - 1, y, "┤" if y in ends else "│", CellStyle(FAINT))
        for index, label in enumerate(x_labels):
            x = round((self.width - len(label)) * index / max(len(x_labels) - 1, 1))
            canvas.put_text(AXIS_WIDTH + x, self.height, label, CellStyle(MUTED))
        return canvas

    def _locate_dot(self, point: Point) -> tuple[int, int]:
        x = _normalise(point[0], self.x_range) * (2 * self.width - 1)
        y = (1 - _normalise(point[1], self.y_range)) * (4 * self.height - 1)
        return round(x), round(y)

    def _rasterise(self, points: Sequence[Point]) -> list[tuple[int, int]]:
        corners = [self._locate_dot(point) for point in points]
        dots = corners[:1]
        for (x0, y0), (x1, y1) in pairwise(corners):
            steps = max(abs(x1 - x0), abs(y1 - y0))
            dots += [
                (x0 + round((x1 - x0) * step / steps), y0 + round((y1 - y0) * step / steps))
                for step in range(1, steps + 1)
            ]
        return dots

    def _set_dots(self, dots: Sequence[tuple[int, int]], style: CellStyle) -> None:
        """Set `dots`. A character has one colour, so they replace the dots that it had."""
        cells: dict[tuple[int, int], int] = {}
        for x, y in dots if self.width and self.height else ():
            cells[x // 2, y // 4] = cells.get((x // 2, y // 4), 0) | _DOT_BITS[x % 2][y % 4]
        for (x, y), bits in cells.items():
            self.glyphs[y][x], self.styles[y][x] = chr(BRAILLE_BASE + bits), style


def _normalise(value: float, limits: Range) -> float:
    low, high = limits
    return min(max((value - low) / (high - low), 0), 1) if high > low else 0.5


def render_plot(
    series: Sequence[Series], terminal: TerminalCapabilities, width: int = 72, height: int = 12
) -> Text:
    """Render lines of score against seconds, with axes and a legend."""
    times, scores = zip(*(point for line in series for point in line.points), strict=True)
    score_range = (math.floor(min(scores)), math.ceil(max(scores)))
    plot = Plot(width - AXIS_WIDTH, height - 1, (min(times), max(times)), score_range)
    for line in series:
        plot.draw_line(line.points, line.colour)
    labelled = [line for line in series if line.label]
    # A number at the end of each line identifies it without colour.
    for number, line in enumerate(labelled, 1):
        plot.draw_marker(line.points[-1], str(number), CellStyle(line.colour, bold=True))
    canvas = Canvas(width, height + len(labelled))
    time_labels = [format_elapsed(min(times)), format_elapsed(max(times))]
    canvas.paste(0, 0, plot.draw_with_axes(time_labels))
    for number, line in enumerate(labelled, 1):
        legend = f"{number} ━ {line.label}"
        canvas.put_text(AXIS_WIDTH, height + number - 1, legend, CellStyle(line.colour))
    return canvas.to_text(terminal)
