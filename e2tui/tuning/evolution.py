"""Tunes the heuristic's constants together on the soft score, by an evolution strategy.

Each generation tries opposite perturbations on the same puzzle, and follows the differences. That
covers what the regression cannot see: widths, the fill order, and effects far down the board.
"""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from e2tui.search.beam.heuristic import FEATURES, FRONTIER_FEATURES, PIECE_FEATURES, Heuristic
from e2tui.search.beam.summary import compute_soft_score
from e2tui.tuning.passes import TrainingShape, Trial, TrialMapper, create_pass, run_stages

SEAMS_PER_TENFOLD_TIME = 1.2
"""The rate at which a slower pass has to pay for its time."""
WEIGHT_MUTATIONS = (
    (("mismatch",), -0.35),
    (("inner: higher fugacity",), 0.4),
    (("frame: higher fugacity",), 0.4),
    (("inner: supply * log supply",), 0.15),
    (("frame: supply * log supply",), 0.2),
    (("inner: demand * log supply",), 0.2),
    (PIECE_FEATURES[:2], 0.06),
    (PIECE_FEATURES[2:4], 0.08),
)
"""Features whose weights change together, and the standard deviation of the change."""
FRONTIER_MUTATION, WIDTH_MUTATION, TAIL_MUTATION, SAVED_SHARE_MUTATION = 0.15, 0.4, 0.12, 0.07
CONTROL_POINT_COUNT = 4
"""A perturbation of a curve is piecewise linear between this many points."""
DIMENSION = CONTROL_POINT_COUNT * (len(WEIGHT_MUTATIONS) + 2) + 3
STEP_SIZE_PER_PAIR = 0.008
"""A generation's step is proportional to its evidence."""


def perturb_heuristic(heuristic: Heuristic, vector: NDArray[np.float64]) -> Heuristic:
    """`vector` has `DIMENSION` entries, in standard deviations."""
    positions = np.linspace(0, CONTROL_POINT_COUNT - 1, len(heuristic.shares))
    widths, frontier, *curves = (
        np.interp(positions, range(CONTROL_POINT_COUNT), points)
        for points in vector[3:].reshape(-1, CONTROL_POINT_COUNT)
    )
    weights = heuristic.get_weight_matrix()
    weights[:, np.isin(FEATURES, FRONTIER_FEATURES)] *= np.exp(FRONTIER_MUTATION * frontier)[
        :, None
    ]
    for (names, deviation), curve in zip(WEIGHT_MUTATIONS, curves, strict=True):
        weights[:, np.isin(FEATURES, names)] += deviation * curve[:, None]
    width_curves = heuristic.get_width_matrix()
    width_curves[:, 0] += WIDTH_MUTATION * widths
    inner, edge = np.clip(heuristic.saved_shares + SAVED_SHARE_MUTATION * vector[1:3], 0.1, 0.9)
    return replace(
        heuristic.replace_weights(weights).replace_widths(width_curves),
        tail_factor=round(heuristic.tail_factor * math.exp(TAIL_MUTATION * vector[0]), 3),
        saved_shares=(round(float(inner), 3), round(float(edge), 3)),
    )


def measure_fitness(trial: Trial) -> float:
    """Return minus the soft count of mismatches that one pass would reach in one CPU-second."""
    beam_pass = create_pass(trial)
    seconds = sum(seconds for _, seconds in run_stages(beam_pass))
    assert beam_pass.result is not None
    soft_score = compute_soft_score(beam_pass.result.final_counts) or 0
    max_score = beam_pass.problem.inventory.puzzle.max_score
    return soft_score - max_score - SEAMS_PER_TENFOLD_TIME * math.log10(seconds)


def evolve_heuristic(
    heuristic: Heuristic,
    shapes: list[TrainingShape],
    width: int,
    pass_count: int,
    rng: np.random.Generator,
    map_trials: TrialMapper = map,
) -> Heuristic:
    """Return the heuristic after one generation of `pass_count` passes."""
    pair_count = math.ceil(pass_count / 2)
    vectors = rng.standard_normal((pair_count, DIMENSION))
    seeds = rng.integers(2**31, size=pair_count).tolist()
    trials = [
        Trial(perturb_heuristic(heuristic, sign * vector), shapes[index % len(shapes)], width, seed)
        for index, (vector, seed) in enumerate(zip(vectors, seeds, strict=True))
        for sign in (1, -1)
    ]
    fitness = np.reshape(list(map_trials(measure_fitness, trials)), (pair_count, 2))
    gradient = (fitness[:, 0] - fitness[:, 1]) @ vectors / 2
    return perturb_heuristic(heuristic, STEP_SIZE_PER_PAIR * gradient)
