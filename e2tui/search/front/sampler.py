"""The two operations of population annealing: moving replicas, and resampling them."""

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.simd import LANES
from e2tui.search.local.kernels import gradient, slots
from e2tui.search.local.replica import SlotLayout

EXCHANGES_PER_CYCLE = 6


class GradientSampler:
    """A Markov chain for fixed phases, seam temperatures and penalties. Threads may share it."""

    def __init__(
        self,
        layout: SlotLayout,
        seams: NDArray[np.int64],
        betas: NDArray[np.float64],
        penalties: NDArray[np.uint8],
        moves: int,
    ) -> None:
        """`betas` must be 0 for the `seams` of molten cells. A replica gets about `moves` moves."""
        self._layout, self._penalties = layout, penalties
        cells, sides = np.divmod(seams, 4)
        weights = np.zeros((layout.size - 1, 4), np.uint8)
        seam_weights = np.minimum(np.round(betas / gradient.WEIGHT_UNIT), gradient.MAX_WEIGHT)
        weights[layout.slot_of[cells], (sides + layout.turn_of[cells]) % 4] = seam_weights[:, None]
        self._weights = weights.view(np.int32).ravel()
        self._weight_blocks = weights.reshape(-1, LANES, 4).transpose(0, 2, 1).flatten()
        self._exchange_count = EXCHANGES_PER_CYCLE if len(layout.molten) else 0
        moves_per_cycle = len(layout.movable) * (self._exchange_count + 1)
        self._cycle_count = max(round(moves / max(moves_per_cycle, 1)), 1)
        self.moves_per_replica = self._cycle_count * moves_per_cycle

    def move_replicas(self, boards: NDArray[np.int16], streams: NDArray[np.uint64]) -> int:
        """Advance `boards` and their `streams` in place. Return the number of accepted moves."""
        layout = self._layout
        return gradient.run_gradient_cycles(
            layout.geometry,
            layout.tile_colours,
            layout.slot_of,
            layout.turn_of,
            layout.movable,
            layout.molten,
            self._weights,
            self._weight_blocks,
            self._penalties,
            np.zeros(layout.size, np.int16),
            np.zeros(4 * layout.size, np.uint8),
            np.zeros(slots.ROWS * layout.size, np.uint8),
            np.zeros(layout.size, np.int64),
            boards,
            streams,
            self._cycle_count,
            self._exchange_count,
        )


def resample_systematically(log_weights: NDArray[np.float64], draw: float) -> NDArray[np.intp]:
    """Return the parent of each new replica, for one uniform `draw` from [0, 1)."""
    cumulative, count = np.cumsum(np.exp(log_weights - log_weights.max())), len(log_weights)
    targets: NDArray[np.float64] = (np.arange(count) + draw) / count * cumulative[-1]
    return np.searchsorted(cumulative, targets)
