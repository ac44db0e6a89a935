"""The acceptance, cooling and swap rules that the solver and the lab share."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from e2tui.search.registry import ScheduleType
from e2tui.search.status import HEALTHY_SWAP_RATES, LadderHealth

WASTED_SWAP_RATE, DECOUPLED_SWAP_RATE = 0.9, 0.03


def compute_acceptance(gain: float, temperature: float) -> float:
    """Return the Metropolis probability of accepting a move that changes the score by `gain`."""
    return 1.0 if gain >= 0 else math.exp(gain / temperature)


def compute_temperature(
    schedule: ScheduleType, start: float, alpha: float, step: float, steps: float
) -> float:
    """Return the temperature after `step` of `steps` steps.

    Geometric is T ← αT. Linear falls to the same end in a straight line. Logarithmic is
    c / log(1 + k) with k counted from 1, where c gives the start; it ignores α.
    """
    if schedule == ScheduleType.GEOMETRIC:
        return float(start * alpha**step)
    if schedule == ScheduleType.LINEAR:
        return float(start * (1 - (1 - alpha**steps) * min(step / steps, 1)))
    return start * math.log(2) / math.log(2 + step)


def compute_swap_probability(
    colder: float, hotter: float, cold_energy: float, hot_energy: float
) -> float:
    """Return min(1, exp((βi − βj)(Ei − Ej))) for two neighbouring rungs."""
    return compute_acceptance((1 / colder - 1 / hotter) * (cold_energy - hot_energy), 1.0)


class SwapAttempt(NamedTuple):
    rung: int
    """The index of the colder rung of the pair."""
    probability: float
    accepted: bool


def propose_swaps(
    temperatures: Sequence[float],
    energies: Sequence[float],
    round_number: int,
    draw: Callable[[], float],
) -> Iterator[SwapAttempt]:
    """Try even and odd pairs on alternate rounds, so that a replica keeps its direction."""
    for rung in range(round_number % 2, len(temperatures) - 1, 2):
        probability = compute_swap_probability(
            temperatures[rung], temperatures[rung + 1], energies[rung], energies[rung + 1]
        )
        yield SwapAttempt(rung, probability, draw() < probability)


def diagnose_ladder(
    swap_rates: Sequence[float | None], plateau: bool = False
) -> tuple[LadderHealth, str]:
    """Return the ladder's health and a description of it, which numbers rungs from 1."""
    rates = [rate for rate in swap_rates if rate is not None]
    if len(rates) < len(swap_rates):
        return LadderHealth.MEASURING, "Measuring swap rates"
    if plateau:
        diagnosis = "Plateau: ties everywhere and no gain for long; heat will not help"
        return LadderHealth.PLATEAU, diagnosis
    lowest, highest = min(rates), max(rates)
    failures = {}
    if lowest < DECOUPLED_SWAP_RATE:
        pair = rates.index(lowest) + 1
        diagnosis = f"Ladder decoupled: rungs {pair} and {pair + 1} hardly ever swap"
        failures[LadderHealth.DECOUPLED] = diagnosis
    if highest > WASTED_SWAP_RATE:
        pair = rates.index(highest) + 1
        diagnosis = f"Rungs too close: one of {pair} and {pair + 1} is wasted"
        failures[LadderHealth.TOO_CLOSE] = diagnosis
    if failures:
        return next(iter(failures)), ". ".join(failures.values())
    if HEALTHY_SWAP_RATES[0] <= lowest and highest <= HEALTHY_SWAP_RATES[1]:
        return LadderHealth.HEALTHY, "Healthy: every pair swaps in the band"
    return LadderHealth.HEALTHY, "Every pair swaps, but not all within the band"
