"""Learns where along the board width pays, from the ancestry of the best states.

A layer's marginal gain is the credit that later states pass back to its lowest-ranked states, and
its marginal cost is the work on those states and their descendants. The allocation is best when
the two are proportional, so a softmax model of the gains, with the costs as its offsets, gives the
change of the logarithm of each width.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.heuristic import Heuristic
from e2tui.search.beam.kernels.row import EMPTY_SLOT, NAT
from e2tui.search.beam.kernels.tables import Population
from e2tui.search.beam.widths import get_layer_shares
from e2tui.tuning.passes import TrainingShape, Trial, TrialMapper, create_pass, run_stages
from e2tui.tuning.softmax import SoftmaxModel, build_roughness_matrix

MARGINAL_SHARE = 0.4
"""The share of a layer's states, from the worst up, that count as its margin."""
MIN_HORIZON, MAX_HORIZON, HORIZON_STRIDE = 16, 32, 4
"""A layer gets credit from every few of the layers between these distances after it."""
RANK_OFFSET, MAX_SLOPE = 20, 4.0
COST_SHARES, RELATIVE_COSTS = (0.66, 0.86, 1.0), (1.0, 1.35, 1.7)
"""The measured cost of a placement, which rises as mismatches become common."""
RIDGE, SMOOTHING, STEP_SIZE = 0.02, 1.0, 0.5


class RankedLayer(NamedTuple):
    parent_slots: NDArray[np.int32]
    is_marginal: NDArray[np.bool_]
    credit: NDArray[np.float64]
    """Each state's expected share of the later descendants, judged by its rank."""
    state_count: int
    slope: float
    """How fast the logarithm of the number of states falls with their value, per nat."""


class GainSample(NamedTuple):
    """The arrays have a row for each layer of one pass."""

    features: NDArray[np.float64]
    gains: NDArray[np.float64]
    costs: NDArray[np.float64]


def _rank_layer(population: Population) -> RankedLayer:
    values = population.values.astype(np.float64)
    order, is_state = np.argsort(-values), values != EMPTY_SLOT
    ranks, count = np.argsort(order), int(is_state.sum())
    credit = np.log(np.maximum((count + 1) / (ranks + 1), 1)) / (ranks + RANK_OFFSET)
    gap = (values[order[count // 50]] - values[order[count // 5]]) / NAT
    return RankedLayer(
        population.parent_slots * is_state,
        ranks > (1 - MARGINAL_SHARE) * count,
        credit / credit.sum(),
        count,
        math.log(10) / max(gap, math.log(10) / MAX_SLOPE),
    )


def measure_gains(trial: Trial) -> GainSample:
    beam_pass = create_pass(trial, stage_length=1)
    layers = [_rank_layer(beam_pass.population) for _ in run_stages(beam_pass)]
    depth, shares = len(layers), get_layer_shares(len(layers))
    unit_costs = np.interp(shares, COST_SHARES, RELATIVE_COSTS)
    gains, costs, sample_counts = np.zeros((3, depth))
    for end in range(depth - 1, 0, -HORIZON_STRIDE):
        credit, work = layers[end].credit, unit_costs[end] * (layers[end].credit > 0)
        for index in range(end - 1, max(end - MAX_HORIZON - 1, -1), -1):
            layer, parent_slots = layers[index], layers[index + 1].parent_slots
            credit = np.bincount(parent_slots, credit, len(layer.credit))
            work = np.bincount(parent_slots, work, len(credit)) + unit_costs[index] * (
                layer.credit > 0
            )
            if end - index > MIN_HORIZON or end == depth - 1:
                gains[index] += credit[layer.is_marginal].sum() / layers[end].slope
                costs[index] += work[layer.is_marginal].sum()
                sample_counts[index] += 1
    gains, costs = np.array([gains, costs + 1]) / np.maximum(sample_counts, 1)
    costs[-1] = MARGINAL_SHARE * unit_costs[-1] * layers[-1].state_count
    interpolation = trial.heuristic.get_interpolation(shares)
    features = interpolation[:, :, None] * beam_pass.problem.width_features[:, None]
    return GainSample(features.reshape(depth, -1), gains / gains.sum(), costs)


def allocate_widths(
    heuristic: Heuristic,
    shapes: list[TrainingShape],
    width: int,
    pass_count: int,
    rng: np.random.Generator,
    map_trials: TrialMapper = map,
) -> Heuristic:
    """Return the heuristic after one step, on `pass_count` passes shared among `shapes`."""
    seeds = enumerate(rng.integers(2**31, size=pass_count).tolist())
    trials = [Trial(heuristic, shapes[index % len(shapes)], width, seed) for index, seed in seeds]
    features, gains, costs = zip(*map_trials(measure_gains, trials), strict=True)
    model = SoftmaxModel(features, np.log(np.concatenate(costs)))
    curves = heuristic.get_width_matrix()
    penalty = RIDGE * np.eye(curves.size) + SMOOTHING * build_roughness_matrix(curves)
    change, _ = model.fit(model.features, np.concatenate(gains), np.zeros(curves.size), penalty)
    return heuristic.replace_widths(curves + STEP_SIZE * change.reshape(curves.shape))
