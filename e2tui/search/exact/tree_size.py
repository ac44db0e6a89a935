"""The estimated number of perfect partial boards, and the fill order that minimises it.

The count is Brendan Owen's estimate: the ways to choose and rotate the pieces, times the
probability that all their seams match. A solution costs about as much as the count's maximum over
depth. A corner filled as a growing rectangle has the most seams for its cells, and with many
colours or pins its maximum is orders of magnitude below that of whole rows.

The solution's own prefix always exists, so a count that falls below one is reset to one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, GREY, Puzzle
from e2tui.search.beam.fill_order import ORIENTATION_COUNT, FillOrder, OrientedGrid, orient_grid

TURNS = (4, 1, 1)
"""The number of rotations that fit a cell, for an inner, an edge and a corner piece."""
MAX_LOG_NODES = 700
"""A larger exponent would overflow a float."""


class TreeSizeEstimate(NamedTuple):
    order: FillOrder
    log_counts: NDArray[np.float64]
    """The log of the number of perfect partial boards after each free cell."""
    node_count: float
    """The nodes that a complete search visits per solution, if the puzzle has a planted one."""


@lru_cache(maxsize=4)
def estimate_smallest_tree(puzzle: Puzzle) -> TreeSizeEstimate:
    """Return the smallest tree among orders that grow a rectangle by rows and columns."""
    counter = _PartialBoardCounter(puzzle)
    # Growing by rows and by columns covers the transposed views.
    views = [orient_grid(puzzle, index) for index in range(ORIENTATION_COUNT // 2)]
    paths = [(*_find_cheapest_path(counter.count_rectangles(view)), view) for view in views]
    _, indices, view = min(paths, key=lambda path: path[0])
    order = view.build_order(indices)
    log_counts = counter.count_along_order(order)
    log_counts -= np.minimum.accumulate(np.minimum(log_counts, 0))
    # Without pins, each turn of a solution that fits the frame is another.
    solutions = 1 if puzzle.pins else 4 if puzzle.width == puzzle.height else 2
    log_nodes = np.logaddexp.reduce(log_counts) - math.log(solutions)
    return TreeSizeEstimate(order, log_counts, math.exp(min(log_nodes, MAX_LOG_NODES)))


def estimate_log_branching(puzzle: Puzzle, order: FillOrder) -> NDArray[np.float64]:
    """Return the log of the expected number of tiles that match in each free cell of `order`."""
    return np.diff(_PartialBoardCounter(puzzle).count_along_order(order), prepend=0)


class _PartialBoardCounter:
    def __init__(self, puzzle: Puzzle) -> None:
        border, self._free = puzzle.neighbours < 0, np.array(puzzle.pinned_board) == EMPTY
        self._shapes = (border.sum(1) == np.arange(3)[:, None]) & self._free
        self._log_choices = [
            np.append(0, np.log(turns * np.arange(pieces, 0, -1)).cumsum())
            for turns, pieces in zip(TURNS, self._shapes.sum(1), strict=True)
        ]
        colours = puzzle.tile_colours[::4]
        grey = colours == GREY
        on_frame = _mark_adjacent_sides(grey)
        log_probabilities = [
            _compute_log_match_probability(colours[mask & ~grey]) for mask in (on_frame, ~on_frame)
        ]
        is_free_seam = ~border & self._free[:, None]
        self._seams = np.where(_mark_adjacent_sides(border), *log_probabilities) * is_free_seam
        self._pinned_across = puzzle.get_facing_colours(puzzle.pinned_board) != GREY

    def count_rectangles(self, view: OrientedGrid) -> NDArray[np.float64]:
        """Return the log count for the rectangle that ends at each cell of `view`."""
        placed = self._shapes[:, view.grid].cumsum(1).cumsum(2)
        seams = self._sum_log_probabilities(view.sides)[view.grid].cumsum(0).cumsum(1)
        return self._compute_log_count(placed, seams)

    def count_along_order(self, order: FillOrder) -> NDArray[np.float64]:
        cells = order.cells[self._free[order.cells]]
        seams = self._sum_log_probabilities(order.sides)[cells].cumsum()
        return self._compute_log_count(self._shapes[:, cells].cumsum(1), seams)

    def _sum_log_probabilities(self, sides: tuple[int, ...]) -> NDArray[np.float64]:
        """Return each cell's log probability of matching two earlier cells and later pins."""
        is_constrained = self._pinned_across | np.isin(np.arange(4), sides[:2])
        return np.asarray((self._seams * is_constrained).sum(1))

    def _compute_log_count(
        self, placed: NDArray[np.int64], seams: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        pairs = zip(self._log_choices, placed, strict=True)
        return seams + sum(log_choices[count] for log_choices, count in pairs)


def _mark_adjacent_sides(grey: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.roll(grey, 1, axis=1) | np.roll(grey, -1, axis=1)


def _compute_log_match_probability(sides: NDArray[np.uint8]) -> float:
    counts = np.bincount(sides)
    return math.log(max(int(counts @ (counts - 1)), 1) / max(len(sides) * (len(sides) - 1), 1))


def _find_cheapest_path(log_counts: NDArray[np.float64]) -> tuple[float, NDArray[np.int64]]:
    """Return the log of the least sum of counts over growing rectangles, and the cell order.

    Row and column 0 of the tables are a margin. Each diagonal depends only on the one before.
    """
    height, width = log_counts.shape
    totals, minima = np.full((height + 1, width + 1), np.inf), np.zeros((height + 1, width + 1))
    totals[0, 1] = -np.inf
    by_row = np.zeros(totals.shape, bool)
    for diagonal in range(height + width - 1):
        rows = np.arange(max(diagonal - width + 1, 0), min(diagonal + 1, height))
        columns = diagonal - rows
        current, previous = (rows + 1, columns + 1), ([rows, rows + 1], [columns + 1, columns])
        minimum = np.minimum(minima[previous], log_counts[rows, columns])
        total = np.logaddexp(totals[previous], log_counts[rows, columns] - minimum)
        by_row[current] = total[0] <= total[1]
        totals[current], minima[current] = total.min(0), np.where(by_row[current], *minimum)
    indices, strips = np.arange(log_counts.size).reshape(height, width), []
    while height:
        if by_row[height, width]:
            height -= 1
            strips.append(indices[height, :width])
        else:
            width -= 1
            strips.append(indices[:height, width])
    return totals[-1, -1], np.concatenate(strips[::-1])
