"""Learns the heuristic's weights from which states turn out to have good descendants.

Going back from the complete boards, each layer gets a softmax model of how much credit a state's
descendants have, and hands its prediction to the layer before: fitted value iteration. One pass
gives thousands of comparisons, where its score is a single noisy number.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.heuristic import FEATURES, Heuristic
from e2tui.search.beam.kernels.row import EMPTY_SLOT
from e2tui.tuning.features import compute_features
from e2tui.tuning.passes import TrainingShape, Trial, TrialMapper, create_pass, run_stages
from e2tui.tuning.softmax import SoftmaxModel, Vector, build_roughness_matrix

STAGE_LENGTH = 7
"""It shares no factor with the usual lengths of rows and columns, so every position is sampled."""
CREDIT_PER_SEAM = 2.5
"""The logarithm of the factor by which a complete board's credit falls with each mismatch."""
OBSERVED_SHARE = 0.3
"""The share of a layer's credit that is passed on as observed, rather than as predicted."""
LAYER_RIDGE, CURVE_RIDGE, CURVE_SMOOTHING = 2.0, 10.0, 10.0
STEP_SIZE = 0.7


class LayerSample(NamedTuple):
    share: float
    features: NDArray[np.float32]
    parent_indices: NDArray[np.int64]


def record_pass(trial: Trial) -> list[LayerSample]:
    """Run a pass, and return its states at the end of each stage."""
    beam_pass = create_pass(trial, STAGE_LENGTH)
    layers, problem = [], beam_pass.problem
    slots, unused = np.zeros(1, np.int64), beam_pass.estimate_unused()
    for depth, _ in run_stages(beam_pass):
        population, parent_slots = beam_pass.population, slots
        slots = np.flatnonzero(population.values != EMPTY_SLOT)
        features = compute_features(problem, depth, population.rows[slots], unused)
        parent_indices = np.searchsorted(parent_slots, population.parent_slots[slots])
        layers.append(
            LayerSample(depth / problem.depth, features - features.mean(0), parent_indices)
        )
        unused = beam_pass.estimate_unused()
    return layers


class CurveRegression:
    """Collects the normal equations for a change of all the weights' curves."""

    def __init__(self, heuristic: Heuristic) -> None:
        self._heuristic, self._curves = heuristic, heuristic.get_weight_matrix()
        self._matrix = np.zeros((self._curves.size, self._curves.size))
        self._vector = np.zeros(self._curves.size)

    def add_passes(self, passes: list[list[LayerSample]]) -> None:
        """Add passes that all have the same stages."""
        layers = list(zip(*passes, strict=True))
        model = SoftmaxModel([layer.features for layer in layers[-1]])
        credit = model.predict(-CREDIT_PER_SEAM * model.features[:, FEATURES.index("mismatch")])
        for parents, children in zip(layers[-2:1:-1], layers[:2:-1], strict=True):
            model = SoftmaxModel([layer.features for layer in parents])
            indices = [c.parent_indices + s for c, s in zip(children, model.starts, strict=True)]
            credit = np.bincount(np.concatenate(indices), credit, len(model.features))
            predicted = self._add_layer(model, parents[0].share, credit.astype(np.float32))
            credit = OBSERVED_SHARE * credit + (1 - OBSERVED_SHARE) * predicted

    def _add_layer(self, model: SoftmaxModel, share: float, credit: Vector) -> Vector:
        interpolation = self._heuristic.get_interpolation(np.array([share]))[0]
        weights = interpolation @ self._curves
        values = model.features @ weights.astype(np.float32)
        scale = float(model.fit(values[:, None], credit, np.ones(1), 1e-3 * np.eye(1))[0][0])
        ridge = LAYER_RIDGE * np.eye(len(weights))
        coefficients, hessian = model.fit(model.features, credit, scale * weights, ridge)
        change = coefficients - scale * weights
        gradient = hessian @ change + LAYER_RIDGE * change
        # Scaling all weights alike changes no ranking, so that direction is projected out.
        along = hessian @ weights
        gradient -= along * (weights @ gradient) / (weights @ along)
        hessian -= np.outer(along, along) / (weights @ along)
        self._matrix += np.kron(np.outer(interpolation, interpolation), scale**2 * hessian)
        self._vector += np.kron(interpolation, scale * gradient)
        return model.predict(model.features @ coefficients.astype(np.float32))

    def solve(self, step_size: float) -> Heuristic:
        """Return the heuristic after `step_size` of the change that fits best."""
        roughness = CURVE_SMOOTHING * build_roughness_matrix(self._curves)
        change = np.linalg.solve(
            self._matrix + roughness + CURVE_RIDGE * np.eye(len(self._vector)),
            self._vector - roughness @ self._curves.ravel(),
        )
        return self._heuristic.replace_weights(
            self._curves + step_size * change.reshape(self._curves.shape)
        )


def regress_heuristic(
    heuristic: Heuristic,
    shapes: list[TrainingShape],
    width: int,
    pass_count: int,
    rng: np.random.Generator,
    map_trials: TrialMapper = map,
) -> Heuristic:
    """Return the heuristic after one iteration, on `pass_count` passes shared among `shapes`."""
    regression = CurveRegression(heuristic)
    for shape in shapes:
        seeds = rng.integers(2**31, size=math.ceil(pass_count / len(shapes))).tolist()
        trials = [Trial(heuristic, shape, width, seed) for seed in seeds]
        regression.add_passes(list(map_trials(record_pass, trials)))
    return regression.solve(STEP_SIZE)
