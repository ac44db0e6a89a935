"""Selects one board from each set of solutions that are rotations of each other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import Puzzle


def select_canonical_boards(
    boards: NDArray[np.int64], tree_puzzles: Sequence[Puzzle], tree_index: int
) -> NDArray[np.int64]:
    """Drop the `boards` that have a rotation in an earlier tree, or a smaller one in their own.

    `tree_puzzles` has the pins of each tree. Boards are compared by colours, since identical pieces
    are interchangeable. So a rotation can keep the pins by putting other copies in their cells.
    """
    puzzle = tree_puzzles[tree_index]
    packed_colours = puzzle.tile_colours.view(np.uint32).ravel()
    grid = np.arange(puzzle.cell_count).reshape(puzzle.height, puzzle.width)
    is_kept = np.ones(len(boards), bool)
    for turns in range(0, 4, 1 if puzzle.width == puzzle.height else 2):
        sources = np.rot90(grid, -turns).ravel()
        turned_colours = np.roll(packed_colours.reshape(-1, 4), -turns, axis=1).ravel()
        for index, other in enumerate(tree_puzzles[: tree_index + bool(turns)]):
            cells, tiles = np.array(other.pins).T
            keeps_pins = turned_colours[boards[:, sources[cells]]] == packed_colours[tiles]
            rows = np.flatnonzero(keeps_pins.all(1))
            if index == tree_index:
                own, turned = packed_colours[boards[rows]], turned_colours[boards[rows][:, sources]]
                first_difference = np.arange(len(rows)), (own != turned).argmax(1)
                rows = rows[turned[first_difference] < own[first_difference]]
            is_kept[rows] = False
    return boards[is_kept]
