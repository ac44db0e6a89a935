"""The order in which cells are filled: whole rows first, then short columns.

Rows keep the frontier short while pieces are plentiful. Near the end, short columns show sooner
whether the colours that a board has opened can be matched.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import DOWN, EMPTY, LEFT, RIGHT, UP, Puzzle
from e2tui.search.beam.heuristic import HEURISTIC

ORIENTATION_COUNT = 8
"""A board can be filled from any corner, along either side."""


class FillOrder(NamedTuple):
    """An order in which each cell follows those above it and to its left, in one orientation."""

    orientation: int
    """Bit 0 mirrors the columns, bit 1 mirrors the rows, and bit 2 then transposes the board."""
    grid_indices: NDArray[np.int64]
    """The cells in order, numbered row by row through the oriented grid."""
    cells: NDArray[np.int64]
    """The same cells, numbered as on the board."""
    sides: tuple[int, ...]
    """The board's sides that are up, left, right and down in this orientation."""
    row_length: int


class OrientedGrid(NamedTuple):
    """The board's cell numbers, rotated or mirrored."""

    orientation: int
    grid: NDArray[np.int64]
    sides: tuple[int, ...]

    def build_order(self, grid_indices: NDArray[np.int64]) -> FillOrder:
        cells = self.grid.ravel()[grid_indices]
        return FillOrder(self.orientation, grid_indices, cells, self.sides, self.grid.shape[1])


def orient_grid(puzzle: Puzzle, orientation: int) -> OrientedGrid:
    grid = np.arange(puzzle.cell_count).reshape(puzzle.height, puzzle.width)
    up, left, right, down = UP, LEFT, RIGHT, DOWN
    if orientation & 1:
        grid, left, right = grid[:, ::-1], right, left
    if orientation & 2:
        grid, up, down = grid[::-1], down, up
    if orientation & 4:
        grid, up, left, right, down = grid.T, left, up, down, right
    return OrientedGrid(orientation, grid, (up, left, right, down))


def build_fill_order(
    puzzle: Puzzle, orientation: int, tail_factor: float = HEURISTIC.tail_factor
) -> FillOrder:
    oriented = orient_grid(puzzle, orientation)
    height, width = oriented.grid.shape
    row_count = max(height - round(tail_factor * math.sqrt(width)), 0)
    tail_tiles = np.array(puzzle.pinned_board)[oriented.grid[row_count:-1, 1:-1]]
    if row_count and (tail_tiles != EMPTY).any():
        row_count -= 1  # Pins make matching pieces run out sooner.
    indices = np.arange(puzzle.cell_count).reshape(height, width)
    return oriented.build_order(np.append(indices[:row_count], indices[row_count:].T))


def choose_fill_order(
    puzzle: Puzzle,
    cell_weights: NDArray[np.int64],
    rng: np.random.Generator,
    tail_factor: float = HEURISTIC.tail_factor,
) -> FillOrder:
    """Return an order with short rows that reaches the cells of high `cell_weights` early.

    Pins belong early, while there is still a choice of pieces to match them with.
    """
    orders = [
        build_fill_order(puzzle, int(index), tail_factor)
        for index in rng.permutation(ORIENTATION_COUNT)
    ]
    lateness = np.maximum(np.arange(puzzle.cell_count) - puzzle.cell_count // 2, 0)
    return min(orders, key=lambda order: (order.row_length, cell_weights[order.cells] @ lateness))
