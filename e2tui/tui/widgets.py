"""The widgets that the dashboard and the lab share."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from e2tui.rendering.canvas import Canvas, measure_spans
from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities
from e2tui.rendering.components import build_key_hint, fit_spans, wrap_text
from e2tui.rendering.theme import SHADE, WHITE

type KeyHint = tuple[str, str]
"""The keys as displayed, and their description."""
_MAX_REDRAW_DELAY_SECONDS = 4.0
_MAX_NOTICE_LINES = 4


class Pane(NamedTuple):
    """What a `PaneWidget` shows, and how often it may be redrawn."""

    draw: Callable[[int, int], Canvas]
    """A function that draws the pane at a given width and height."""
    cache_key: object = None
    """The pane is not redrawn while this stays equal. With None, it is always redrawn."""
    min_interval_seconds: float = 0.0
    max_segments_per_second: float = math.inf
    """The output rate limit: a redraw with many style segments delays the next one."""


class PaneWidget(Widget):
    """A widget that draws a canvas at its own size, and refreshes only the rows that changed.

    Refreshing whole panes, as Textual's `Static` does, sends 13 kB/s instead of 4.7 at 120×40.
    """

    ALLOW_SELECT = False

    def __init__(self, terminal: TerminalCapabilities, id: str, pane: Pane | None = None) -> None:
        super().__init__(id=id)
        self._terminal = terminal
        self._pane = pane or Pane(Canvas)
        self._drawn_key: object = None
        self._next_redraw_time = -math.inf
        self._canvas = Canvas(0, 0)
        self._strips: list[Strip] = []

    def update(self, pane: Pane, *, throttle: bool = False) -> None:
        """Show `pane`. With `throttle`, skip the redraw if it would exceed the pane's limits."""
        self._pane = pane
        is_current = pane.cache_key is not None and pane.cache_key == self._drawn_key
        is_throttled = throttle and time.monotonic() < self._next_redraw_time
        if self.size and not (is_current or is_throttled) and (regions := self._redraw()):
            self.refresh(*regions)

    def render_lines(self, crop: Region) -> list[Strip]:
        if self.size != (self._canvas.width, self._canvas.height):
            self._redraw()
        strips = self._strips[crop.y : crop.bottom]
        strips += [Strip.blank(crop.right)] * (crop.height - len(strips))
        return [strip.crop_extend(crop.x, crop.right, None) for strip in strips]

    def _redraw(self) -> list[Region]:
        """Draw the pane, and return the regions that changed."""
        pane, previous = self._pane, self._canvas
        canvas = self._canvas = pane.draw(*self.size)
        if (previous.width, previous.height) == (canvas.width, canvas.height):
            # Textual sends a row from the widget's left edge, so only a change's end matters.
            ends = [canvas.find_change_end(previous, y) for y in range(canvas.height)]
        else:
            ends = [canvas.width] * canvas.height
            self._strips = [Strip([])] * canvas.height
        regions = [Region(0, y, end, 1) for y, end in enumerate(ends) if end]
        for region in regions:
            segments = canvas.get_segments(region.y, self._terminal, fill_background=True)
            self._strips[region.y] = Strip(segments, canvas.width)
        segment_count = sum(len(self._strips[region.y]) for region in regions)
        delay = min(segment_count / pane.max_segments_per_second, _MAX_REDRAW_DELAY_SECONDS)
        self._next_redraw_time = time.monotonic() + max(delay, pane.min_interval_seconds)
        self._drawn_key = pane.cache_key
        return regions


class HintFooter(PaneWidget):
    """The key hints that fit on one row, or a notice, which grows upward over the panes.

    Textual's `Footer` adds 0.1 s of CPU time to the first frame, and at 80 columns it crops the
    last hints, help and quit among them.
    """

    DEFAULT_CSS = "HintFooter { layer: overlay; dock: bottom; height: 1; }"

    def __init__(self, terminal: TerminalCapabilities) -> None:
        super().__init__(terminal, "footer")

    def show_hints(self, hints: Sequence[KeyHint], quit_label: str) -> None:
        """Show as many `hints` as fit, in order, beside those for help and quit."""
        self.styles.height = 1
        self.update(Pane(partial(_draw_hints, hints, quit_label), (hints, quit_label)))

    def show_notice(self, notice: str) -> None:
        lines = wrap_text(notice, self.app.size.width - 2, _MAX_NOTICE_LINES)
        self.styles.height = len(lines)
        self.update(Pane(partial(_draw_notice, lines), lines))


def _draw_hints(hints: Sequence[KeyHint], quit_label: str, width: int, height: int) -> Canvas:
    canvas = Canvas(width, height)
    right = fit_spans([build_key_hint("?", "help"), build_key_hint("q", quit_label)], width)
    x = width - measure_spans(right) - 1
    canvas.put_spans(1, 0, fit_spans((build_key_hint(*pair) for pair in hints), x - 3))
    canvas.put_spans(x, 0, right)
    return canvas


def _draw_notice(lines: Sequence[str], width: int, height: int) -> Canvas:
    canvas = Canvas(width, height)
    for y, line in enumerate(lines):
        canvas.put_text(0, y, f" {line:<{width}}", CellStyle(WHITE, SHADE, bold=True))
    return canvas
