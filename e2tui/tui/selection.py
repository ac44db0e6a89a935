"""The region that the user is selecting on a board, and the keys that change it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from textual.binding import Binding
from textual.geometry import Offset, Region

from e2tui.puzzle.model import Board, Puzzle
from e2tui.puzzle.region import MISMATCHES, find_mismatched_sides, format_rectangle, select_cells

INITIAL_SIDE = 4
_OFFSET_BY_ARROW = {
    "left": Offset(-1, 0),
    "down": Offset(0, 1),
    "up": Offset(0, -1),
    "right": Offset(1, 0),
}
_MOVE_KEYS = _OFFSET_BY_ARROW | dict(zip("hjkl", _OFFSET_BY_ARROW.values(), strict=True))
_RESIZE_KEYS = {
    key.upper() if len(key) == 1 else f"shift+{key}": offset for key, offset in _MOVE_KEYS.items()
}
SELECTION_BINDINGS = [
    Binding(",".join(_MOVE_KEYS), "", "move the rectangle (or hjkl)", key_display="↑↓←→"),
    Binding(",".join(_RESIZE_KEYS), "", "resize it (or Shift and arrows)", key_display="HJKL"),
    Binding("a", "", "select the whole board"),
    Binding("x", "", "select the cells beside mismatches"),
    Binding("space", "", "add it, to select another part"),
    Binding("backspace", "", "remove the last part added", key_display="bksp"),
    Binding("enter", "", "rework the region in a new run"),
    Binding("escape", "", "cancel", key_display="esc"),
]
"""These only describe the keys in the help. `RegionSelection.apply_key` handles them."""
SELECTION_HINTS = [
    ("enter", "rework"),
    ("esc", "cancel"),
    ("↑↓←→", "move"),
    ("HJKL", "size"),
    ("space", "add"),
    ("x", "mismatches"),
    ("a", "all"),
]


class ReworkChoice(NamedTuple):
    """The `--start` and `--free` of a new run."""

    start: Board
    free: tuple[str, ...]


@dataclass
class RegionSelection:
    """`board` is fixed, so that a new best board cannot change what is being selected."""

    puzzle: Puzzle
    board: Board
    rectangle: Region | None = None
    """The rectangle that the keys move, in cells. Without one, the mismatches are selected."""
    added_selectors: list[str] = field(default_factory=list)

    @property
    def selectors(self) -> tuple[str, ...]:
        box = self.rectangle
        current = format_rectangle(box.line_range, box.column_range) if box else MISMATCHES
        return tuple(dict.fromkeys([*self.added_selectors, current]))

    def list_cells(self) -> tuple[int, ...]:
        return select_cells(self.puzzle, self.board, self.selectors)

    def select_densest_rectangle(self) -> None:
        """Select the rectangle of `INITIAL_SIDE` that has the most mismatched sides."""
        puzzle = self.puzzle
        height, width = min(INITIAL_SIDE, puzzle.height), min(INITIAL_SIDE, puzzle.width)
        counts = find_mismatched_sides(puzzle, self.board).sum(1).reshape(-1, puzzle.width)
        totals = sliding_window_view(counts, (height, width)).sum((2, 3))
        row, column = np.unravel_index(totals.argmax(), totals.shape)
        self.rectangle = Region(int(column), int(row), width, height)

    def select_between(self, first: Offset, second: Offset) -> None:
        self.rectangle = Region(*first, 1, 1).union(Region(*second, 1, 1))

    def apply_key(self, key: str) -> bool:
        """Apply `key`, and return whether it is one of the selection's keys."""
        bounds, box = Region(0, 0, self.puzzle.width, self.puzzle.height), self.rectangle
        if key == "space":
            self.added_selectors = list(self.selectors)
        elif key == "backspace":
            del self.added_selectors[-1:]
        elif key == "a":
            self.rectangle = bounds
        elif key == "x" and box:
            self.rectangle = None
        elif key not in {"x", *_MOVE_KEYS, *_RESIZE_KEYS}:
            return False
        elif box is None:
            self.select_densest_rectangle()
        elif key in _MOVE_KEYS:
            self.rectangle = box.translate(_MOVE_KEYS[key]).translate_inside(bounds)
        else:
            width, height = Offset(*box.size) + _RESIZE_KEYS[key]
            self.rectangle = bounds.intersection(Region(*box.offset, max(width, 1), max(height, 1)))
        return True
