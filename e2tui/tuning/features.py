"""The features of partial boards, as the kernels compute them under one unit weight at a time."""

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.heuristic import FEATURES, FRONTIER_FEATURES
from e2tui.search.beam.kernels.replay import evaluate_rows
from e2tui.search.beam.kernels.row import NAT
from e2tui.search.beam.problem import BeamProblem, Stage


def compute_features(
    problem: BeamProblem, depth: int, state_rows: NDArray[np.uint8], unused: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Return a column for each of `FEATURES`, for states with `depth` tiles."""
    values = np.zeros((len(FEATURES), len(state_rows)), np.int32)
    is_dead_end = np.zeros(len(state_rows), np.bool_)
    for name, unit_weights, output in zip(FEATURES, np.eye(len(FEATURES)), values, strict=True):
        stage = Stage(depth, min(depth + 1, problem.depth), np.ones(1), unit_weights)
        has_potentials = name in FRONTIER_FEATURES and depth < problem.depth
        tables = problem.build_stage_tables(stage, 0, unused if has_potentials else None)
        evaluate_rows(
            tables, state_rows, output, is_dead_end[: len(state_rows) * (name == "dead end")]
        )
    values[FEATURES.index("dead end")] = NAT * is_dead_end
    return (values.T / NAT).astype(np.float32, order="C")
