"""The bias toward a melt whose pieces tile well, by the beam search's estimate Σ log Z."""

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import GREY
from e2tui.search.beam.composition import anneal_group, compute_piece_features
from e2tui.search.beam.estimate import compute_log_pairings
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.front.gradient import Gradient
from e2tui.search.local.kernels.gradient import MAX_PENALTY, WEIGHT_UNIT

ESTIMATE_WEIGHT, SLOPE_WEIGHT, MERIT_WEIGHT = 1.0, 2.0, 5.0
"""The weights of Σ log Z in resampling, and of its slope and the pieces' merits in the moves."""
SAVED_SHARES, PIECE_WEIGHTS = (0.58, 0.58), np.array([0.08, 0.08, 0.17, 0.45, 0.02, 0, 0])
"""The group of pieces to save for last, and the merit of each of `PIECE_FEATURES`."""
SETTLED_ROWS = 2.5
"""The estimate covers all cells but those this far behind the front, which seldom change."""
FADE_FRACTIONS = (0.7, 0.85)
"""The penalties fall to zero between these fractions of the board."""
LATE_PIN_FRACTION, LATE_PIN_SLOPE = 0.6, 0.3
"""The colours of the pins beyond this fraction of the board get a steeper slope, to last."""
LOW_PENALTY_QUANTILE, LOW_PENALTY = 0.1, 3


class LeftoverBias:
    def __init__(self, gradient: Gradient, rng: np.random.Generator) -> None:
        puzzle = gradient.puzzle
        self._puzzle, self._inventory = puzzle, PieceInventory(puzzle)
        group = anneal_group(self._inventory, SAVED_SHARES, rng)
        self._merits = PIECE_WEIGHTS @ compute_piece_features(self._inventory, group)
        self._piece_colours = colours = puzzle.tile_colours[::4]
        self._inner_colours = np.unique(colours[(colours != GREY).all(1)])
        self.colour_count = self._inventory.wildcard
        is_late = gradient.positions > LATE_PIN_FRACTION * gradient.row_count
        pin_colours = self._inventory.pin_colours[is_late & ~gradient.is_pinned]
        self._pin_slopes = LATE_PIN_SLOPE * np.isin(np.arange(self.colour_count), pin_colours)

    def compute_counter_offsets(self, is_settled: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Return, for each side of each cell, where `measure_boards` counts its colour, or −1.

        The first `colour_count` counters are the supply, and the others are the demand.
        """
        neighbours, demand = self._puzzle.neighbours, self.colour_count
        settled_offsets = np.where(is_settled[neighbours], -1, demand)
        other_offsets = np.where(self._inventory.inward_cell_sides, demand, 0)
        offsets = np.where(is_settled[:, None], settled_offsets, other_offsets)
        return np.where(neighbours < 0, -1, offsets).ravel()

    def compute_estimates(self, counts: NDArray[np.int32]) -> NDArray[np.float64]:
        """Return the weighted Σ log Z of each row of `counts`."""
        span = self._inventory.span
        table = compute_log_pairings(self._inventory.max_supply, span)
        supply, demand = np.hsplit(counts, 2)
        totals: NDArray[np.float64] = table[supply, np.minimum(demand, span - 1)].sum(1)
        return ESTIMATE_WEIGHT * totals

    def compute_penalties(self, counts: NDArray[np.int32], fraction: float) -> NDArray[np.uint8]:
        """Return each piece's cost for leaving the melt, when `fraction` of the board is solid.

        The slope of log Z is about ½ log m for a supply of m, so the rarest colours leave first.
        """
        slopes = np.zeros(self.colour_count)
        if len(self._inner_colours):
            supplies = counts[:, self._inner_colours].mean(0)
            inner_slopes = np.log1p(supplies) / 2 + self._pin_slopes[self._inner_colours]
            slopes[self._inner_colours] = inner_slopes - inner_slopes.mean()
        costs = SLOPE_WEIGHT * slopes[self._piece_colours].sum(1) - MERIT_WEIGHT * self._merits
        costs *= np.interp(fraction, FADE_FRACTIONS, (1, 0)) / WEIGHT_UNIT
        costs += LOW_PENALTY - np.quantile(costs, LOW_PENALTY_QUANTILE)
        penalties: NDArray[np.uint8] = np.clip(costs.round(), 0, MAX_PENALTY).astype(np.uint8)
        return penalties
