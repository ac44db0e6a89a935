"""Trees that spend a budget of mismatches evenly, and together still hold every board.

Charge each mismatch to its unpinned cells, and give each cell a share of the budget. By the cycle
lemma, a board within the budget has a rotation of any cyclic order of the cells in which no prefix
exceeds its share. One tree for each rotation, with those limits, is far smaller than a single tree
that may spend the whole budget on its first cells.
"""

from collections.abc import Sequence

import numpy as np

from e2tui.puzzle.model import EMPTY, Puzzle
from e2tui.search.exact.state import TreeSpec

MAX_ROTATIONS = 32
"""A longer order is rotated by blocks of cells, since each tree has its own workspace."""


def list_angular_order(puzzle: Puzzle) -> tuple[int, ...]:
    """Return the unpinned cells by their angle about the centroid, so that any run is compact."""
    cells = np.flatnonzero(np.array(puzzle.pinned_board) == EMPTY)
    rows, columns = (axis - axis.mean() for axis in np.divmod(cells, puzzle.width))
    angles = np.arctan2(rows, columns).round(9)
    return tuple(cells[np.lexsort((-np.hypot(rows, columns), angles))].tolist())


def list_rotated_trees(
    puzzle: Puzzle, order: Sequence[int], max_mismatches: int
) -> tuple[TreeSpec, ...]:
    """Return a tree for each rotation of `order`. A cell's share is that of its seams."""
    is_pinned = np.array(puzzle.pinned_board) != EMPTY
    half_seam_counts = ((puzzle.neighbours >= 0) * (1 + is_pinned[puzzle.neighbours])).sum(1)
    blocks = np.array_split(np.array(order), min(len(order), MAX_ROTATIONS))
    trees = []
    for index in range(len(blocks)):
        rotated = blocks[index:] + blocks[:index]
        weights = np.cumsum([half_seam_counts[block].sum() for block in rotated])
        limits = np.repeat(max_mismatches * weights // weights[-1], [*map(len, rotated)])
        trees.append(TreeSpec((), tuple(np.concat(rotated).tolist()), tuple(limits.tolist())))
    return tuple(trees)
