"""Belief propagation, which infers the positions of the free pieces from many pins."""

import time

import numpy as np

from e2tui.puzzle.model import EMPTY, GREY, Board
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.exact.kernels.message_passing import MESSAGE_FLOOR, FactorGraph, update_cells

CONVERGED_CONFIDENCE, STALL_SWEEPS, STALL_GAIN = 0.97, 6, 0.004
"""These thresholds apply to the mean probability of the cells' most probable tiles."""
MIN_CLAIM = 1e-9
CELLS_PER_CALL, TILES_PER_PLACEMENT = 64, 8


class BeliefPropagation:
    name = "inferring"

    def __init__(self, inventory: PieceInventory, rng: np.random.Generator) -> None:
        puzzle, wildcard = inventory.puzzle, inventory.wildcard
        self._inventory = inventory
        self._free_cells = rng.permutation(np.flatnonzero(inventory.pinned_tiles == EMPTY))
        tiles = (4 * inventory.free_pieces[:, None] + np.arange(4)).ravel()
        tiles = tiles[np.argsort(puzzle.tile_colours[tiles, 0], kind="stable")]
        # One row for each colour of a pin. Where there is none, all colours are equally probable.
        messages = MESSAGE_FLOOR + (1 - wildcard * MESSAGE_FLOOR) * np.eye(wildcard)
        messages[GREY], messages[:, GREY] = 1 / wildcard, 0
        messages = messages[inventory.pin_colours]
        messages[puzzle.neighbours < 0] = np.arange(wildcard) == GREY
        self._graph = FactorGraph(
            neighbours=puzzle.neighbours,
            colours=puzzle.tile_colours,
            tiles=tiles,
            starts=np.searchsorted(puzzle.tile_colours[tiles, 0], np.arange(wildcard + 1)),
            messages=messages,
            best_tiles=np.zeros(puzzle.cell_count, np.int64),
            confidence=np.zeros(puzzle.cell_count),
            own_claims=np.zeros(puzzle.cell_count),
            claims=np.ones(puzzle.cell_count),
            new_claims=np.zeros(puzzle.cell_count),
            candidates=np.zeros(len(tiles), np.int64),
            weights=np.zeros(len(tiles)),
            totals=np.zeros((4, wildcard)),
        )
        self._updated_count, self._best_confidence = 0, [0.0]
        update_cells(self._graph, self._free_cells[:0])  # compiles

    @property
    def progress(self) -> float:
        return self._best_confidence[-1]

    @property
    def is_done(self) -> bool:
        recent = self._best_confidence[-1 - STALL_SWEEPS :]
        stalled = len(recent) > STALL_SWEEPS and recent[-1] - recent[0] < STALL_GAIN
        return stalled or self.progress > CONVERGED_CONFIDENCE

    @property
    def board(self) -> Board:
        """The pins, and each cell's most probable tile if it is unique and matches all around."""
        puzzle, pinned = self._inventory.puzzle, self._inventory.pinned_tiles
        tiles = np.where(self._graph.confidence > 0, self._graph.best_tiles, pinned)
        board = tuple(tiles.tolist())
        all_sides_match = (puzzle.get_edges(board) == puzzle.get_facing_colours(board)).all(1)
        is_consistent = all_sides_match & (tiles != EMPTY)
        use_counts = np.bincount(tiles[is_consistent] // 4, minlength=puzzle.cell_count)
        is_unique = use_counts[tiles // 4] == 1
        return tuple(np.where(is_consistent & is_unique, tiles, pinned).tolist())

    def advance(self, deadline: float, max_work: float) -> int:
        """Iterate until `deadline` or `max_work`, and return the work done, in placements."""
        work = 0
        while not self.is_done and work < max_work:
            cells = self._free_cells[self._updated_count : self._updated_count + CELLS_PER_CALL]
            work += update_cells(self._graph, cells) // TILES_PER_PLACEMENT + 1
            self._updated_count += len(cells)
            if self._updated_count == len(self._free_cells):
                self._end_sweep()
            if time.perf_counter() > deadline:
                break
        return work

    def _end_sweep(self) -> None:
        graph, self._updated_count = self._graph, 0
        # Only the ratios of claims matter, and their scale would drift without bound.
        scale = np.median(graph.new_claims[self._inventory.free_pieces]) or 1.0
        graph.claims[:] = np.clip(graph.new_claims / scale, MIN_CLAIM, 1 / MIN_CLAIM**2)
        graph.own_claims[:] /= scale
        graph.new_claims[:] = 0
        confidence = float(graph.confidence[self._free_cells].mean())
        self._best_confidence.append(max(confidence, self.progress))
