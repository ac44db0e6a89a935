"""The tiles that a beam fixes: those of a start board or an inferred one, and a forced corner."""

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, GREY, Board, Puzzle


def count_matches_by_cell(puzzle: Puzzle, board: Board) -> NDArray[np.int64]:
    edges = puzzle.get_edges(board)
    is_matched = (edges == puzzle.get_facing_colours(board)) & (edges != GREY)
    counts: NDArray[np.int64] = is_matched.sum(1)
    return counts


def find_forced_corner(puzzle: Puzzle) -> tuple[tuple[int, int], ...]:
    """Return the placement of the fourth corner if three are pinned and other cells are free."""
    board = np.array(puzzle.pinned_board)
    cells = np.flatnonzero((board == EMPTY) & ((puzzle.neighbours < 0).sum(1) == 2))
    if len(cells) != 1 or (board == EMPTY).sum() == 1:
        return ()
    tiles = np.arange(4 * puzzle.cell_count)
    fits = puzzle.fits_border(cells, tiles) & ~np.isin(tiles // 4, board // 4)
    return ((int(cells[0]), int(fits.argmax())),)


def choose_fixed_tiles(
    puzzle: Puzzle, start: Board, cells: NDArray[np.int64], keeps_all: bool
) -> tuple[tuple[int, int], ...]:
    """Return the (cell, tile) pairs of `start` to keep, leaving at least one cell to fill.

    With `keeps_all`, that is all of a partial board. Otherwise it is the first half of `cells`.
    """
    pins = dict(puzzle.pins)
    for kept_cells in (cells if keeps_all else cells[:0], cells[: len(cells) // 2]):
        tiles = {cell: start[cell] for cell in kept_cells.tolist() if start[cell] != EMPTY}
        if tiles and len(tiles | pins) < puzzle.cell_count:
            return tuple((cell, tile) for cell, tile in tiles.items() if cell not in pins)
    return ()
