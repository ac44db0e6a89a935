"""The temperature of each seam, as a function of the front's position.

Positions are in rows: the cell at index i of the row-by-row order has the position i / row length.
Cells ahead of the front are molten, and their seams cost nothing. Behind it, the inverse
temperature β rises exponentially with the distance.
"""

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, Board, Puzzle
from e2tui.search.beam.fill_order import orient_grid
from e2tui.search.local.replica import Phase

DECAY_ROWS = 3.4
"""The temperature falls by a factor of e over this many rows."""
ACTIVE_ROWS = 3.8
"""Cells further behind the front are frozen."""
OVERRUN_ROWS = 2.0
"""The front passes the last cell by this distance, to cool the last rows."""
SHORT_BOARD_ROWS, SHORT_BOARD_EXPONENT = 8, 2.5
"""A board of fewer rows has few good first rows to choose from, so its gradient is flatter."""
FIRST_ROW_BETA, LAST_ROW_BETA = 1.375, 0.875
"""Factors on β. The first rows can be flawless, since they have the most pieces to choose from."""
UNIFORM_TIME_SHARE, TIME_EXPONENT = 0.35, 2.5
"""The front slows down: it reaches the fraction x of its path at u·x + (1 − u)·x^p of the time."""
KEPT_MISMATCH_SHARE = 0.2
_PATH_FRACTIONS = np.linspace(0, 1, 65)
_PROGRESS = np.average(
    [_PATH_FRACTIONS, _PATH_FRACTIONS**TIME_EXPONENT],
    axis=0,
    weights=[UNIFORM_TIME_SHARE, 1 - UNIFORM_TIME_SHARE],
)


class Gradient:
    """The cells and seams of a puzzle, in the order in which a front reaches them."""

    def __init__(self, puzzle: Puzzle, orientation: int) -> None:
        self.puzzle, self.grid = puzzle, orient_grid(puzzle, orientation).grid
        self.row_count, row_length = self.grid.shape
        self.positions: NDArray[np.float64] = np.argsort(self.grid.ravel()) / row_length
        self.is_pinned: NDArray[np.bool_] = np.array(puzzle.pinned_board) != EMPTY
        cells, sides = np.nonzero(puzzle.neighbours > np.arange(puzzle.cell_count)[:, None])
        others = puzzle.neighbours[cells, sides]
        self.seams = np.stack([4 * cells + sides, 4 * others + (sides ^ 2)], axis=1)
        """The two sides of each seam, as 4 · cell + side."""
        ends = self.positions[self.seams // 4]
        self.seam_rows = ends.max(1).astype(np.int64)
        # A pin never melts, so its seams count as soon as the other cell's do.
        free_ends = np.where(self.is_pinned[self.seams // 4], 0, ends)
        self._entry_positions: NDArray[np.float64] = free_ends.max(1)
        self._seam_positions = self._entry_positions - np.ptp(ends, axis=1) / 2
        self._stretch: float = max(SHORT_BOARD_ROWS / self.row_count, 1) ** SHORT_BOARD_EXPONENT
        self._end_position: float = self.row_count + OVERRUN_ROWS * self._stretch

    def to_position(self, progress: float) -> float:
        return float(np.interp(progress, _PROGRESS, _PATH_FRACTIONS)) * self._end_position

    def to_progress(self, position: float) -> float:
        return float(np.interp(position / self._end_position, _PATH_FRACTIONS, _PROGRESS))

    def compute_betas(
        self, positions: NDArray[np.float64], front: float, temperature: float
    ) -> NDArray[np.float64]:
        """Return β at `positions`, which are behind the front."""
        factors = np.interp(positions, (0, self.row_count), (FIRST_ROW_BETA, LAST_ROW_BETA))
        relative_betas: NDArray[np.float64] = factors * np.exp((front - positions) / DECAY_ROWS)
        return relative_betas ** (1 / self._stretch) / temperature

    def compute_seam_betas(self, front: float, temperature: float) -> NDArray[np.float64]:
        betas = self.compute_betas(self._seam_positions, front, temperature)
        return np.where(self.find_solid_seams(front), betas, 0)

    def find_solid_seams(self, front: float) -> NDArray[np.bool_]:
        return self._entry_positions <= front

    def find_molten_cells(self, front: float) -> NDArray[np.bool_]:
        return (self.positions > front) & ~self.is_pinned

    def assign_phases(self, previous_front: float, front: float) -> NDArray[np.int64]:
        """Return each cell's `Phase`. However far the front has moved, it skips no cell."""
        last_position = min(previous_front, front, self.row_count)
        is_frozen = self.positions < last_position - ACTIVE_ROWS * self._stretch
        phases = np.where(is_frozen, Phase.FROZEN, Phase.ACTIVE)
        return np.where(self.find_molten_cells(front), Phase.MOLTEN, phases)

    def find_start_position(self, board: Board) -> float:
        """Return the position up to which `board` has no empty cell and few of its mismatches."""
        first, second = self.puzzle.get_edges(board).ravel()[self.seams.T]
        mismatches = np.sort(self._entry_positions[(first != second) & (first > 0) & (second > 0)])
        empty_cells = self.positions[(np.array(board) == EMPTY) & ~self.is_pinned]
        melted = np.append(mismatches[int(KEPT_MISMATCH_SHARE * len(mismatches)) :], empty_cells)
        return float(melted.min(initial=self.row_count))
