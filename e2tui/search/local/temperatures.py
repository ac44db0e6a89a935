"""Estimation of a puzzle's freezing point, and the spacing of a temperature ladder."""

import math
from collections.abc import Sequence

import numpy as np

from e2tui.puzzle.model import Puzzle
from e2tui.search.context import SearchContext
from e2tui.search.registry import MAX_TEMPERATURE, MIN_TEMPERATURE, Settings

EQUILIBRIUM_ENERGY_FRACTION = 0.6
"""A long search ends at about this fraction of a quench's energy."""
HOTTEST_FITTED_BETA = 2.0
MIN_LOG_GAP = 1e-5
"""The smallest difference between the logarithms of neighbouring temperatures."""
MIN_FITTED_TEMPERATURE = 0.006
"""This leaves a range below --hot 0.01. Below it, exp(−4 / T) underflows in the heat bath."""
MIN_RANGE_FRACTION = 0.25
"""If one given end leaves less than this of the fitted range in log T, the other end moves."""


def estimate_match_probability(puzzle: Puzzle) -> float:
    """Return the probability that two random sides have the same colour, at most 0.5."""
    colours = puzzle.tile_colours.ravel()
    frequencies = np.bincount(colours)[1:] / np.count_nonzero(colours)
    return min(float(frequencies @ frequencies), 0.5)


def estimate_freezing_point(context: SearchContext) -> tuple[float, float]:
    """Return the β = 1/T at which the puzzle freezes, and a step in β that swaps well.

    If two random sides match with probability p, one seam mismatches with odds (1 − p)/p · exp(−β).
    The board freezes where those odds equal those of an equilibrated board, from a short quench.
    Its energy E fluctuates by about √E / 2, and swaps succeed when Δβ is near the inverse of that.
    """
    puzzle = context.puzzle
    match_probability = estimate_match_probability(puzzle)
    energy = min(max(EQUILIBRIUM_ENERGY_FRACTION * context.quench_energy, 1), puzzle.max_score / 2)
    beta = math.log((1 / match_probability - 1) * (puzzle.max_score / energy - 1))
    return max(beta, 2 * HOTTEST_FITTED_BETA), min(1.5 / math.sqrt(energy), 1.0)


def fit_range(settings: Settings, cold_beta: float, hot_beta: float) -> tuple[float, float]:
    """Return the coldest and hottest temperatures: from `settings` if given, else fitted."""
    cold, hot = 1 / cold_beta, 1 / max(hot_beta, HOTTEST_FITTED_BETA)
    ratio = hot / cold
    cold, hot = settings.cold or cold, settings.hot or hot
    if (settings.cold and settings.hot) or hot / cold > ratio**MIN_RANGE_FRACTION:
        return cold, hot
    if settings.cold:
        return cold, cold * ratio
    return max(hot / ratio, MIN_FITTED_TEMPERATURE), hot


def build_geometric_ladder(
    settings: Settings, cold_beta: float, hot_beta: float, rungs: int
) -> list[float]:
    cold, hot = fit_range(settings, cold_beta, hot_beta)
    return clamp_ladder(np.geomspace(cold, hot, settings.rungs or rungs).tolist(), (cold, hot))


def _get_limits(current: Sequence[float]) -> tuple[float, float]:
    """Return the temperature limits, widened to include a fitted end of the `current` ladder."""
    return min(MIN_TEMPERATURE, current[0]), max(MAX_TEMPERATURE, current[-1])


def clamp_ladder(temperatures: Sequence[float], current: Sequence[float]) -> list[float]:
    """Return the nearest strictly increasing ladder within the limits of the `current` one."""
    minimum, maximum = _get_limits(current)
    margins = MIN_LOG_GAP * np.arange(len(temperatures))
    low, high = math.log(minimum), math.log(maximum) - margins[-1]
    rising = np.maximum.accumulate(np.clip(np.log(temperatures) - margins, low, high))
    return [float(temperature) for temperature in np.exp(rising + margins)]


def scale_ladder(temperatures: Sequence[float], factor: float) -> list[float]:
    """Scale all temperatures by `factor`, clamped to the limits so that their ratios are kept."""
    minimum, maximum = _get_limits(temperatures)
    factor = max(min(factor, maximum / temperatures[-1]), minimum / temperatures[0])
    return [temperature * factor for temperature in temperatures]


def stretch_ladder(temperatures: Sequence[float], factor: float) -> list[float]:
    log_temperatures = np.log(np.array(temperatures) / temperatures[0])
    max_factor = math.log(_get_limits(temperatures)[1] / temperatures[0]) / log_temperatures[-1]
    stretched = temperatures[0] * np.exp(min(factor, max_factor) * log_temperatures)
    return clamp_ladder(stretched.tolist(), temperatures)


def respace_ladder(temperatures: Sequence[float], swap_rates: Sequence[float]) -> list[float]:
    """Move the inner rungs halfway to where every pair would reject swaps equally often."""
    barrier = np.cumsum([0, *(1.01 - rate for rate in swap_rates)])
    log_temperatures = np.log(temperatures)
    equal_steps = np.linspace(0, barrier[-1], len(log_temperatures))
    equalised = np.interp(equal_steps, barrier, log_temperatures)
    return clamp_ladder(np.exp((log_temperatures + equalised) / 2).tolist(), temperatures)
