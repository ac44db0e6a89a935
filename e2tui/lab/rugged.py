"""A rugged 1-D energy landscape, searched by four replicas and a ghost, which never swaps."""

import math
from collections.abc import Callable, Iterator
from random import Random
from typing import NamedTuple

from e2tui.search.local.acceptance_rules import SwapAttempt, compute_acceptance, propose_swaps

LENGTH, START, GLOBAL_MINIMUM, _BASIN_RADIUS = 100.0, 14.0, 86.0, 5.0
RUNG_COUNT, MIN_TEMPERATURE, ROUND_COUNT, _MOVES_PER_ROUND = 4, 0.25, 300, 4
SPACINGS = (1.001, 1.1, 1.5, 2.0, 3.0, 5.0, 10.0, 100.0, 1e5)
"""The choices for the ratio of each temperature to the one below."""
HEALTHY_SPACING = 3.0
_MIN_SWAP_ATTEMPTS = 8


def compute_energy(x: float) -> float:
    """Return the energy at `x`: five wells with ripples, of which the last is deepest.

    The energy is unbounded past both ends. On a bounded landscape all very hot rungs would be
    alike and swap freely; here, as on a real board, a hotter rung has a higher energy.
    """
    clamped = min(max(x, 0.0), LENGTH)
    wells = -2.5 * math.cos((clamped - START) * math.tau / 18)
    ripples = -0.4 * math.cos((clamped - START) * math.tau / 4.5)
    ridge = 3.5 * math.exp(-(((clamped - 54) / 20) ** 2))
    basin = -3.0 * math.exp(-(((clamped - GLOBAL_MINIMUM) / _BASIN_RADIUS) ** 2))
    return 5.9 + wells + ripples + ridge + basin + abs(x - clamped)


def is_in_deepest_well(x: float) -> bool:
    return abs(x - GLOBAL_MINIMUM) < _BASIN_RADIUS


def compute_temperatures(spacing: float) -> list[float]:
    return [MIN_TEMPERATURE * spacing**rung for rung in range(RUNG_COUNT)]


class TemperingRound(NamedTuple):
    positions: tuple[float, ...]
    """The replicas' positions after the swaps, coldest first."""
    ghost: float
    swaps: tuple[tuple[SwapAttempt, float], ...]
    """Each attempted swap, with the random number that decided it."""
    swap_rates: tuple[float | None, ...]


def run_tempering(spacing: float, seed: int) -> Iterator[TemperingRound]:
    """Yield the initial state, and then the state after each round."""
    random, ladder = Random(seed).random, compute_temperatures(spacing)
    positions, ghost = [START] * RUNG_COUNT, START
    probability_sums, attempt_counts = [0.0] * (RUNG_COUNT - 1), [0] * (RUNG_COUNT - 1)
    yield TemperingRound(tuple(positions), ghost, (), (None,) * (RUNG_COUNT - 1))
    for round_index in range(ROUND_COUNT):
        chains = zip(positions, ladder, strict=True)
        positions = [_run_metropolis_steps(x, temperature, random) for x, temperature in chains]
        ghost = _run_metropolis_steps(ghost, MIN_TEMPERATURE, random)
        draws = [random(), random()]
        energies = [compute_energy(x) for x in positions]
        swaps = list(propose_swaps(ladder, energies, round_index, iter(draws).__next__))
        for rung, probability, accepted in swaps:
            probability_sums[rung] += probability
            attempt_counts[rung] += 1
            if accepted:
                positions[rung], positions[rung + 1] = positions[rung + 1], positions[rung]
        rates = (
            total / count if count >= _MIN_SWAP_ATTEMPTS else None
            for total, count in zip(probability_sums, attempt_counts, strict=True)
        )
        swaps_with_draws = tuple(zip(swaps, draws, strict=False))
        yield TemperingRound(tuple(positions), ghost, swaps_with_draws, tuple(rates))


def _run_metropolis_steps(x: float, temperature: float, random: Callable[[], float]) -> float:
    """Return the position after a round of Metropolis moves, whose size grows with temperature."""
    step_size, energy = 2 + temperature, compute_energy(x)
    for _ in range(_MOVES_PER_ROUND):
        candidate = x + step_size * (2 * random() - 1)
        candidate_energy = compute_energy(candidate)
        if random() < compute_acceptance(energy - candidate_energy, temperature):
            x, energy = candidate, candidate_energy
    return x
