"""Draws a board at any scale. A tile of scale n takes 2n columns and n rows, which looks square."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.text import Text

from e2tui.puzzle.model import DOWN, EMPTY, GREY, RIGHT, Board, Puzzle
from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.tiles import (
    TileAppearance,
    draw_facet_tile,
    draw_letter_tile,
    draw_pixel_tile,
    tint_tile,
)

MAX_SCALE = 8
_MAX_PRINT_SCALE = 2


class BoardStyle(NamedTuple):
    scale: int
    terminal: TerminalCapabilities
    letters: bool
    marks: bool = True
    """Whether to mark mismatches. At scale 1 a mark hides the two mismatched colours."""
    tints: tuple[str, ...] = ()
    """A colour to blend into each cell, if any."""

    @property
    def shares_seams(self) -> bool:
        """Whether a seam is drawn once for both its tiles, which takes one more row and column."""
        return self.letters or self.scale == 1

    def get_size(self, puzzle: Puzzle) -> tuple[int, int]:
        extra = int(self.shares_seams)
        return 2 * self.scale * puzzle.width + extra, self.scale * puzzle.height + extra

    def shrink_to_fit(self, puzzle: Puzzle, columns: int, rows: int) -> BoardStyle:
        """Return the style with the largest scale up to this one that fits, or with scale 1."""
        width, height = self.get_size(puzzle)
        if self.scale == 1 or (width <= columns and height <= rows):
            return self
        return self._replace(scale=self.scale - 1).shrink_to_fit(puzzle, columns, rows)


def draw_board(
    puzzle: Puzzle,
    board: Board,
    style: BoardStyle,
    window: tuple[int, int, int, int] | None = None,
    faded: Collection[int] = (),
) -> Canvas:
    """Draw the `window` (left, top, columns, rows) of the board, with the `faded` cells dimmed."""
    left, top, columns, rows = window or (0, 0, *style.get_size(puzzle))
    canvas = Canvas(columns, rows)
    colours = np.array([puzzle.get_edges(board), puzzle.get_facing_colours(board)])
    if style.scale == 1:  # These sides are not drawn, so equal drawings share a cache entry.
        colours[:, :, [RIGHT, DOWN]] = GREY
    edges, facing = colours.tolist()
    pins = dict(puzzle.pins)
    draw_coloured_tile = draw_pixel_tile if style.scale == 1 else draw_facet_tile
    draw_tile = draw_letter_tile if style.letters else draw_coloured_tile
    tile_width, tile_height, extra = 2 * style.scale, style.scale, int(style.shares_seams)
    end_row = min((top + rows) // tile_height + 1, puzzle.height + extra)
    end_column = min((left + columns) // tile_width + 1, puzzle.width + extra)
    for row in range(top // tile_height, end_row):
        for column in range(left // tile_width, end_column):
            if row < puzzle.height and column < puzzle.width:
                cell = row * puzzle.width + column
                pinned = pins.get(cell) == board[cell]
                empty = board[cell] == EMPTY
                tile = TileAppearance(
                    tuple(edges[cell]), tuple(facing[cell]), pinned, empty, cell in faded
                )
            else:
                tile = TileAppearance(past_border=(column == puzzle.width, row == puzzle.height))
            tile_canvas = draw_tile(tile, style.scale, style.terminal, style.marks)
            if style.tints:
                nearest = min(row, puzzle.height - 1) * puzzle.width + min(column, puzzle.width - 1)
                tile_canvas = tint_tile(tile_canvas, style.tints[nearest], board[nearest] == EMPTY)
            canvas.paste(column * tile_width - left, row * tile_height - top, tile_canvas)
    return canvas


def render_board(
    puzzle: Puzzle,
    board: Board,
    terminal: TerminalCapabilities,
    columns: int = 80,
    rows: int | None = None,
    faded: Collection[int] = (),
    wrap_columns: int | None = None,
) -> Text:
    """Render the board for printing, in letters if the terminal has too few colours.

    A board wider than `wrap_columns` is split into vertical strips, one below the other.
    """
    style = BoardStyle(_MAX_PRINT_SCALE, terminal, terminal.needs_letters)
    style = style.shrink_to_fit(puzzle, columns, rows or style.get_size(puzzle)[1])
    width, height = style.get_size(puzzle)
    if wrap_columns is None or width <= wrap_columns:
        return draw_board(puzzle, board, style, faded=faded).to_text(terminal)
    strip_count = math.ceil(puzzle.width / max((wrap_columns - 1) // 2, 1))
    parts = []
    for strip in np.array_split(np.arange(puzzle.width), strip_count):
        window = (2 * int(strip[0]), 0, 2 * len(strip) + 1, height)  # The scale is 1 by now.
        parts.append(Text(f"columns {strip[0]} to {strip[-1]}"))
        parts.append(draw_board(puzzle, board, style, window, faded).to_text(terminal))
    return Text("\n").join(parts)


def get_wrap_columns(console: Console) -> int | None:
    """Return the column at which `console` wraps long lines. A file or a pipe does not."""
    return console.width if console.is_terminal else None
