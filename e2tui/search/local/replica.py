"""A replica: one board of a Markov chain, held in the arrays that the kernels use."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, Board, Puzzle
from e2tui.search.kernels.simd import LANES
from e2tui.search.local.acceptance_rules import compute_acceptance
from e2tui.search.local.kernels import ascent, metropolis, slots
from e2tui.search.state import ReplicaState

DOWNHILL_WEIGHT = 255
LEVEL_FRACTION = 0.2
"""Moves with no gain mostly undo each other, so they get this fraction of `DOWNHILL_WEIGHT`."""


class Phase(IntEnum):
    """A cell's part in the moves. A molten cell only exchanges pieces with the active ones."""

    FROZEN, ACTIVE, MOLTEN = range(3)


class SlotLayout:
    """The mapping from each cell of a puzzle to its slot and its rotation there."""

    def __init__(self, puzzle: Puzzle, phases: NDArray[np.int64] | None = None) -> None:
        """`phases` holds each cell's `Phase`. By default, all cells but the pins are active."""
        self.puzzle = puzzle
        border = puzzle.neighbours < 0
        pinned = np.array(puzzle.pinned_board) != EMPTY
        phases = np.where(pinned, Phase.FROZEN, Phase.ACTIVE if phases is None else phases)
        shapes = [border.sum(1) == grey_count for grey_count in range(3)]
        groups = [
            np.flatnonzero((phases == phase) & shape)
            for phase in (Phase.ACTIVE, Phase.MOLTEN)
            for shape in shapes
        ]
        groups.append(np.flatnonzero(phases == Phase.FROZEN))
        starts = np.cumsum([0, *(-(-len(cells) // LANES) * LANES for cells in groups)])
        self.size = int(starts[-1]) + 1  # the last slot is the border, all grey
        self.geometry = np.zeros((self.size, slots.GEOMETRY_COLUMNS), np.int32)
        self.slot_of = np.empty(puzzle.cell_count, np.int64)
        ranges = [(start, start + len(cells)) for cells, start in zip(groups, starts, strict=False)]
        for cells, (start, end) in zip(groups, ranges, strict=True):
            self.slot_of[cells] = np.arange(start, end)
        for (start, end), melt, turns in zip(ranges, ranges[3:], (4, 1, 1), strict=False):
            group = self.geometry[start:end]
            group[:, slots.GROUP_START], group[:, slots.GROUP_END] = start, end
            group[:, slots.MELT_START], group[:, slots.MELT_END] = melt
            group[:, slots.TURNS] = turns
        self.molten = self.slot_of[phases == Phase.MOLTEN].astype(np.int32)
        self.movable = np.flatnonzero(self.geometry[:, slots.TURNS]).astype(np.int32)
        first_grey = (border & ~np.roll(border, 1, axis=1)).argmax(1)
        self.turn_of = -first_grey % 4
        neighbours = puzzle.neighbours
        facing = 4 * self.slot_of[neighbours] + (np.arange(4) + 2 + self.turn_of[neighbours]) % 4
        sides = (np.arange(4) + self.turn_of[:, None]) % 4
        self.geometry[self.slot_of[:, None], sides] = np.where(border, 4 * (self.size - 1), facing)
        self.tile_colours = puzzle.tile_colours.view(np.int32).ravel()

    def to_tiles(self, board: Board) -> NDArray[np.int16]:
        tiles, placed = np.zeros(self.size, np.int16), np.array(board)
        tiles[self.slot_of] = placed & ~3 | (placed + self.turn_of) & 3
        return tiles

    def to_board(self, tiles: NDArray[np.int16]) -> Board:
        placed = tiles[self.slot_of]
        return tuple((placed & ~3 | (placed - self.turn_of) & 3).tolist())


class Replica:
    def __init__(self, layout: SlotLayout, board: Board, stream: int) -> None:
        self.layout = layout
        # Padded so that replicas on different cores share no cache line.
        self._stream = np.full(16, stream, np.uint64)
        block_count = layout.size // LANES + 1
        self._blocks = np.full(block_count * LANES * slots.ROWS, slots.PADDING_MATCHES, np.uint8)
        self._scratch = np.zeros((metropolis.SCRATCH_ROWS + 1) * layout.size, np.int32)
        self.load(board)

    def load(self, board: Board) -> None:
        puzzle = self.layout.puzzle
        puzzle.check_board(board)  # the kernels check no bounds
        self._tiles = self.layout.to_tiles(board)
        self._lowest_tiles = self._tiles.copy()
        self._colours = puzzle.tile_colours[self._tiles].ravel()
        self._colours[-4:] = 0
        self.energy = self.lowest_energy = puzzle.max_score - puzzle.compute_score(board)
        self._cached_board: Board | None = None

    def copy_board_from(self, source: Replica) -> None:
        """Do the same as `load(source.board)`, without validating and scoring the board again."""
        self._tiles, self._lowest_tiles = source._tiles.copy(), source._tiles.copy()
        self._colours = source._colours.copy()
        self.energy = self.lowest_energy = source.energy
        self._cached_board = source.board

    @property
    def board(self) -> Board:
        if self._cached_board is None:
            self._cached_board = self.layout.to_board(self._tiles)
        return self._cached_board

    @property
    def lowest_board(self) -> Board:
        return self.layout.to_board(self._lowest_tiles)

    def get_state(self) -> ReplicaState:
        return ReplicaState(self.board, int(self._stream[0]))

    def track_best_below(self, threshold: int) -> None:
        """Start recording the lowest-energy board below `threshold`, including the current one."""
        self.lowest_energy = min(threshold, self.energy)
        self._lowest_tiles[:] = self._tiles

    def run_metropolis_steps(self, temperature: float, moves: int) -> int:
        """Propose `moves` moves, and return the number accepted."""
        losses = range(metropolis.MAX_LOSS + 1)
        boltzmann = np.array([compute_acceptance(-loss, temperature) for loss in losses])
        level = round(DOWNHILL_WEIGHT * max(LEVEL_FRACTION, boltzmann[1]))
        uphill = max(1, round(DOWNHILL_WEIGHT * boltzmann[1]))
        self.energy, self.lowest_energy, accepted = metropolis.run_metropolis_steps(
            self.layout.geometry,
            self.layout.tile_colours,
            self.layout.movable,
            self._tiles,
            self._lowest_tiles,
            self._colours,
            self._blocks,
            self._scratch,
            boltzmann,
            self._stream,
            (DOWNHILL_WEIGHT, level, uphill),
            float(DOWNHILL_WEIGHT * boltzmann[2]),
            moves if len(self.layout.movable) else 0,
            self.energy,
            self.lowest_energy,
        )
        self._cached_board = None
        return accepted

    def run_ascent_steps(self, steps: int) -> int:
        """Take up to `steps` steepest-ascent steps, and return the number taken."""
        layout = self.layout.geometry, self.layout.tile_colours, self.layout.movable
        board_arrays = self._tiles, self._colours, self._blocks
        gain, step_count = ascent.run_ascent_steps(*layout, *board_arrays, steps)
        self.energy -= gain
        self._cached_board = None
        return step_count
