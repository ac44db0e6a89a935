"""The main part of a partial board's value: a table over each colour's supply and demand."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.kernels.row import NAT

FUGACITY, HIGH_FUGACITY = 0.5, 1.0


def convert_to_units(values: NDArray[np.floating]) -> NDArray[np.int32]:
    """Round natural-log values to the kernels' integers, in units of 1/NAT."""
    return np.rint(NAT * values).astype(np.int32)


@lru_cache(maxsize=4)
def compute_log_pairings(
    max_supply: int, span: int, fugacity: float = FUGACITY
) -> NDArray[np.float64]:
    """Return log Z(m, f) for m up to `max_supply` and f below `span`.

    Z counts the ways in which m sides on unused pieces can pair with each other and with f open
    seams of their colour, where a side or seam may stay unmatched at the weight z, the `fugacity`:

        Z(m, 0) = z·Z(m−1, 0) + (m−1)·Z(m−2, 0)        Z(m, f) = z·Z(m, f−1) + m·Z(m−1, f−1)
    """
    table, log_z = np.zeros((max_supply + 1, span)), np.log(fugacity)
    log_supply = np.log(np.arange(1, max_supply + 1))
    for m in range(1, max_supply + 1):
        paired = log_supply[m - 2] + table[m - 2, 0] if m > 1 else -np.inf
        table[m, 0] = np.logaddexp(log_z + table[m - 1, 0], paired)
    for f in range(1, span):
        table[:, f] = log_z + table[:, f - 1]
        table[1:, f] = np.logaddexp(table[1:, f], log_supply + table[:-1, f - 1])
    return table


@lru_cache(maxsize=2)
def compute_colour_features(max_supply: int, span: int) -> NDArray[np.float32]:
    """Return a row for each of `COLOUR_FEATURES`, with a column at `supply * span + demand`."""
    supply, demand = np.indices((max_supply + 1, span), np.float32)
    pairings = compute_log_pairings(max_supply, span)
    log_supply, surplus = np.log1p(supply), np.maximum(supply - demand, 0)
    features = (
        pairings,
        compute_log_pairings(max_supply, span, HIGH_FUGACITY) - pairings,
        demand * log_supply,
        log_supply,
        supply * log_supply,
        np.log1p(surplus),
        surplus % 2,
        supply == 0,
    )
    return np.array(features, np.float32).reshape(len(features), -1)
