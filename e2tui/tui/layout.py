"""The dashboard's slots, and the sizes that CSS cannot express since tiles have integer scales."""

from collections.abc import Container
from enum import StrEnum
from typing import NamedTuple

from textual.geometry import Size

from e2tui.puzzle.model import Puzzle
from e2tui.rendering.board import MAX_SCALE, BoardStyle

_MIN_BOARD_WIDTH, _MIN_RIGHT_WIDTH = 35, 45
_BORDER_SIZE = 2


class PaneSlot(StrEnum):
    """A position for one of a method's panes. Its value is the id of the widget."""

    PROGRESS = "progress"
    """The few rows under the board."""
    UPPER = "upper"
    MIDDLE = "middle"
    SIDE = "side"
    """The slot beside `MIDDLE`, which only a large terminal shows."""


class PaneSizes(NamedTuple):
    """Sizes in terminal cells. A pane whose size is 0 is hidden."""

    header_height: int
    board: Size
    scale: int
    """The largest tile scale that fits `board`."""
    progress_height: int
    upper_height: int
    middle_height: int
    side_width: int


def compute_pane_sizes(
    size: Size,
    puzzle: Puzzle,
    slots: Container[PaneSlot],
    table_rows: int | None,
    style: BoardStyle,
) -> PaneSizes:
    """Divide `size` among `slots`. `table_rows` is None if the upper slot shows a board."""
    header_height = 3 if puzzle.warnings else 2
    height = size.height - header_height - 1
    has_progress = PaneSlot.PROGRESS in slots

    max_width = max(min(size.width - _MIN_RIGHT_WIDTH, size.width * 3 // 5), size.width * 2 // 5)
    max_columns, max_rows = max_width - _BORDER_SIZE, height - _BORDER_SIZE - has_progress
    style = style._replace(scale=MAX_SCALE).shrink_to_fit(puzzle, max_columns, max_rows)
    columns, rows = style.get_size(puzzle)
    spare_rows = height - rows - _BORDER_SIZE
    progress_height = has_progress * (min(spare_rows, 4) if spare_rows > 0 else 2)
    board_width = min(max(columns + _BORDER_SIZE, _MIN_BOARD_WIDTH), max_width)
    board = Size(board_width, height - progress_height)

    if table_rows is None:
        upper_height = max(height // 2, min(19, height - 14))
    else:
        upper_height = min(max(table_rows + _BORDER_SIZE, height * 3 // 8), height // 2)
    right_width, lower_height = size.width - board.width, height - upper_height
    middle_height, side_width = max((lower_height + 1) // 2, min(7, lower_height - 5)), 0
    if PaneSlot.SIDE in slots and right_width >= 80 and lower_height >= 30:
        middle_height, side_width = 19, 37
    elif PaneSlot.SIDE in slots and right_width >= 52 and middle_height >= 8:
        side_width = 20
    return PaneSizes(
        header_height, board, style.scale, progress_height, upper_height, middle_height, side_width
    )
