"""How a beam's width varies from layer to layer.

Width pays just before a cell that few tiles match, and is wasted just after one, or before an easy
stretch in which the best states alone refill the beam. So the logarithm of a layer's width is a
weighted sum of moving averages of the branching factors behind it and ahead of it.
"""

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.backend import MAX_WIDTH_FACTOR
from e2tui.search.beam.heuristic import (
    BRANCHING_DECAYS,
    EDGE_LENGTHS,
    Heuristic,
)

MIN_WIDTH_FACTOR = 0.1
WINDOW_LENGTH = 48
"""The cells in a moving average, and on each side of the one that gives the trend."""


def compute_width_features(log_branching: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a row for each layer and a column for each of `WIDTH_FEATURES`."""
    depth, window = len(log_branching), np.bartlett(2 * WINDOW_LENGTH + 1)
    sums, counts = (
        np.convolve(values, window)[WINDOW_LENGTH:-WINDOW_LENGTH]
        for values in (log_branching, np.ones(depth))
    )
    behind = log_branching - sums / counts
    ahead = np.append(0, behind[:0:-1])
    filters = [(1 - decay) * decay ** np.arange(WINDOW_LENGTH) for decay in BRANCHING_DECAYS]
    edges = [np.exp(-np.arange(depth) / length) for length in EDGE_LENGTHS]
    columns = [np.ones(depth), *edges, *(edge[::-1] for edge in edges)]
    columns += [np.convolve(behind, taps)[:depth] for taps in filters]
    columns += [np.convolve(ahead, taps)[:depth][::-1] for taps in filters]
    return np.array(columns).T


def get_layer_shares(depth: int) -> NDArray[np.float64]:
    """Return the filled share of the board at each layer."""
    return (np.arange(depth, dtype=np.float64) + 0.5) / depth


def compute_width_factors(
    features: NDArray[np.float64], heuristic: Heuristic
) -> NDArray[np.float64]:
    """Return each layer's width as a multiple of the nominal width. Their mean is about 1."""
    interpolation = heuristic.get_interpolation(get_layer_shares(len(features)))
    weights = interpolation @ heuristic.get_width_matrix()
    factors = np.exp((weights * features).sum(1))
    # Outliers among many pins would distort the mean, so they are clipped before it is taken.
    factors = np.minimum(factors, 2 * MAX_WIDTH_FACTOR * np.median(factors))
    clipped: NDArray[np.float64] = np.clip(
        factors / factors.mean(), MIN_WIDTH_FACTOR, MAX_WIDTH_FACTOR
    )
    return clipped
