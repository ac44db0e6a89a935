"""Charts in SVG, coloured by the page's style sheet."""

import math
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from e2tui.rendering.plot import Point
from e2tui.rendering.theme import BACKGROUND

WIDTH, HEIGHT = 900, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 24, 12, 48


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    logarithmic: bool = False
    format_tick: Callable[[float], str] = "{:g}".format
    min_step: float = 0.0

    def normalise(self, value: float) -> float:
        if self.logarithmic:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5

    def compute_ticks(self) -> list[float]:
        if self.logarithmic:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
            ticks = [multiple * 10.0**power for power in powers for multiple in (1, 3)]
        else:
            raw_step = max((self.high - self.low) / 7, self.min_step) or 1
            unit = 10.0 ** math.floor(math.log10(raw_step))
            step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= raw_step)
            ticks = [step * n for n in range(int(self.low / step), int(self.high / step) + 2)]
        ticks = [tick for tick in ticks if tick >= self.low]
        return [tick for tick in ticks if -1e-9 <= self.normalise(tick) <= 1 + 1e-9]


class Chart:
    def __init__(self, x_axis: Axis, y_axis: Axis) -> None:
        self._x_axis, self._y_axis = x_axis, y_axis
        self._elements: list[str] = []

    def add_line(self, points: Sequence[Point], colour: str, label: str, width: int = 2) -> None:
        path = self._format_points(points)
        self._elements.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}">'
            f"<title>{escape(label)}</title></polyline>"
        )

    def add_polygon(self, points: Sequence[Point], colour: str) -> None:
        path = self._format_points(points)
        self._elements.append(f'<polygon points="{path}" fill="{colour}" opacity="0.25"/>')

    def add_point(self, point: Point, colour: str, label: str) -> None:
        x, y = self._to_pixels(point)
        self._elements.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{colour}" stroke="{BACKGROUND}">'
            f"<title>{escape(label)}</title></circle>"
        )

    def add_band(self, corner: Point, opposite: Point, colour: str) -> None:
        (left, bottom), (right, top) = self._to_pixels(corner), self._to_pixels(opposite)
        self._elements.append(
            f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" '
            f'height="{bottom - top:.1f}" fill="{colour}" opacity="0.18"/>'
        )

    def render_svg(self) -> str:
        x_axis, y_axis, parts = self._x_axis, self._y_axis, []
        for tick in y_axis.compute_ticks():
            y = self._to_pixels((x_axis.low, tick))[1]
            parts.append(f'<path class="grid" d="M{_LEFT},{y:.1f}H{WIDTH - _RIGHT}"/>')
            parts.append(_render_text(_LEFT - 8, y + 4, y_axis.format_tick(tick), "end"))
        for tick in x_axis.compute_ticks():
            x = self._to_pixels((tick, y_axis.low))[0]
            parts.append(_render_text(x, HEIGHT - _BOTTOM + 18, x_axis.format_tick(tick), "middle"))
        parts.append(_render_text((_LEFT + WIDTH) / 2, HEIGHT - 8, x_axis.title, "middle"))
        return (
            f"<figure><figcaption>{escape(y_axis.title)}</figcaption>"
            f'<svg role="img" viewBox="0 0 {WIDTH} {HEIGHT}">'
            f"{''.join(parts + self._elements)}</svg></figure>"
        )

    def _format_points(self, points: Sequence[Point]) -> str:
        return " ".join("{:.1f},{:.1f}".format(*self._to_pixels(point)) for point in points)

    def _to_pixels(self, point: Point) -> Point:
        """Convert `point` to SVG coordinates, clamped to the axes."""
        x, y = self._x_axis.normalise(point[0]), self._y_axis.normalise(point[1])
        return (
            _LEFT + min(max(x, 0), 1) * (WIDTH - _LEFT - _RIGHT),
            _TOP + (1 - min(max(y, 0), 1)) * (HEIGHT - _TOP - _BOTTOM),
        )


def _render_text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
