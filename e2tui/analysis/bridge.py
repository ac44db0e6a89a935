"""Auxiliary samples that connect a ladder's histograms with each other and with random boards.

The number of legal boards is the partition function at β = 0. It anchors the density of states
only if overlapping histograms lead from there to the rungs.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from e2tui.analysis.samples import Floats, SampleArrays
from e2tui.puzzle.model import Puzzle
from e2tui.search.random_fill import fill_randomly
from e2tui.search.registry import MAX_TEMPERATURE
lazy from e2tui.search.context import RandomStream
lazy from e2tui.search.local.replica import Replica, SlotLayout
lazy from e2tui.search.local.temperatures import estimate_match_probability

type BridgeSeries = dict[float, NDArray[np.int64]]
HOTTEST_BETA = 1 / MAX_TEMPERATURE
SPACING = 1.5
"""The distance between auxiliary temperatures, in standard deviations of the energy."""
BRIDGED_OVERLAP = 0.1
"""Neighbouring rungs whose histograms overlap less than this get temperatures between them."""
MIN_SAMPLES, MAX_SAMPLES, MIN_MOVES_PER_SAMPLE = 64, 4096, 50
TARGET_MOVES, MAX_MOVES = 800_000, 2_500_000
BURN_IN_FRACTION = 0.25


def compute_overlaps(histograms: Floats) -> Floats:
    """Return the probability mass that each pair of neighbouring `histograms` shares."""
    probabilities = histograms / histograms.sum(1, keepdims=True)
    overlaps: Floats = np.minimum(probabilities[1:], probabilities[:-1]).sum(1)
    return overlaps


def sample_bridge(puzzle: Puzzle, samples: SampleArrays, seed: int) -> BridgeSeries:
    """Return a series of energies for each auxiliary β, or none if they exceed `MAX_MOVES`."""
    betas = _choose_betas(puzzle, samples)
    moves_per_sample = max(puzzle.cell_count, MIN_MOVES_PER_SAMPLE)
    moves_per_pass = len(betas) * moves_per_sample * (1 + BURN_IN_FRACTION)
    if not betas or MIN_SAMPLES * moves_per_pass > MAX_MOVES:
        return {}
    count = max(min(samples.count, MAX_SAMPLES, int(TARGET_MOVES / moves_per_pass)), MIN_SAMPLES)
    rng = np.random.default_rng([RandomStream.FIT, 1, seed])
    board = fill_randomly(puzzle, puzzle.pinned_board, rng)
    replica = Replica(SlotLayout(puzzle), board, int(rng.integers(2**63)))
    series = {beta: np.empty(count, np.int64) for beta in sorted(betas)}
    for beta, energies in series.items():
        replica.run_metropolis_steps(1 / beta, int(BURN_IN_FRACTION * count * moves_per_sample))
        for index in range(count):
            replica.run_metropolis_steps(1 / beta, moves_per_sample)
            energies[index] = replica.energy
    return series


def _choose_betas(puzzle: Puzzle, samples: SampleArrays) -> list[float]:
    """Space the temperatures for independent seams, each with mismatch probability sin²(angle).

    The thermodynamic length between two temperatures is then 2√seams times that of the angles.
    """
    odds = 1 / estimate_match_probability(puzzle) - 1

    def subdivide(cold_beta: float, hot_beta: float, min_steps: int) -> list[float]:
        cold, hot = (math.atan(math.sqrt(odds * math.exp(-b))) for b in (cold_beta, hot_beta))
        steps = math.ceil(2 * math.sqrt(puzzle.max_score) * (hot - cold) / SPACING)
        angles = np.linspace(cold, hot, max(steps, min_steps) + 1)[1:-1]
        return [math.log(odds / math.tan(angle) ** 2) for angle in angles]

    rung_betas, betas = (1 / samples.temperatures).tolist(), []
    for pair, overlap in zip(
        pairwise(rung_betas), compute_overlaps(samples.histograms), strict=True
    ):
        if overlap < BRIDGED_OVERLAP:
            betas += subdivide(*pair, min_steps=2)
    if not is_anchor(puzzle, rung_betas[-1]):
        betas += [*subdivide(rung_betas[-1], HOTTEST_BETA, min_steps=1), HOTTEST_BETA]
    return betas


def is_anchor(puzzle: Puzzle, beta: float) -> bool:
    """Return whether `beta` is within half a standard deviation of the energy from β = 0."""
    return beta * math.sqrt(puzzle.max_score) <= 1
