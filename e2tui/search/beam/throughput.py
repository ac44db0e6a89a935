"""Measures the cost of a placement along the board, to fit passes to a time limit."""

import math
import statistics
from collections import deque

import numpy as np

from e2tui.search.beam.problem import BeamProblem

BIN_COUNT = 16
USABLE_TIME_SHARE, SPARE_SECONDS = 0.98, 0.004
MAX_CORRECTION_WEIGHT, MIN_WIDTH_SHARE = 0.5, 0.3
MIN_VARIABLE_SHARE = 0.5
"""At least this share of a stage's time is taken to grow with its placements."""


class ThroughputEstimator:
    """Costs are wall-clock seconds, so they include the threads and the load on the machine."""

    def __init__(self) -> None:
        self._seconds, self._placements = np.zeros((2, BIN_COUNT))
        self._min_seconds = math.inf
        """The fixed cost of running a stage, taken from the shortest one so far."""
        self._setup_seconds: deque[float] = deque(maxlen=BIN_COUNT)

    @property
    def _overhead_seconds(self) -> float:
        return self._min_seconds + statistics.median(self._setup_seconds or [0])

    def record_setup(self, seconds: float) -> None:
        """Record the time that a stage took to build its tables."""
        self._setup_seconds.append(seconds)

    def record_stage(
        self, problem: BeamProblem, stage_index: int, placement_count: int, seconds: float
    ) -> None:
        index = self._get_bin_index(problem, stage_index)
        self._min_seconds = min(self._min_seconds, seconds)
        seconds = max(seconds - self._min_seconds, MIN_VARIABLE_SHARE * seconds)
        if not placement_count:
            return
        weight = 1 - math.exp(-placement_count / max(self._placements[index], 1))
        # A change of speed also holds for the stages to come. The root stages have too few parents
        # to show it.
        if self._seconds[index] and problem.stages[stage_index].start >= problem.root_depth:
            ratio = seconds / placement_count * self._placements[index] / self._seconds[index]
            max_weight = MAX_CORRECTION_WEIGHT * min(BIN_COUNT / len(problem.stages), 1)
            self._seconds[index + 1 :] *= ratio ** min(weight, max_weight)
        self._seconds[index] += seconds - weight * self._seconds[index]
        self._placements[index] += placement_count - weight * self._placements[index]

    def estimate_seconds_per_width(self, problem: BeamProblem, stage_index: int) -> float | None:
        """Return the time for the stages from `stage_index` on, or None before any measurement."""
        measured = np.flatnonzero(self._placements)
        if not len(measured):
            return None
        costs = self._seconds[measured] / self._placements[measured]
        positions = BIN_COUNT * problem.stage_shares[stage_index:] - 0.5
        return float(np.interp(positions, measured, costs) @ problem.stage_work[stage_index:])

    def estimate_affordable_width(
        self, problem: BeamProblem, stage_index: int, seconds_left: float | None
    ) -> float:
        """Return the width at which the stages from `stage_index` on would end just in time."""
        if seconds_left is None:
            return math.inf
        seconds_per_width = self.estimate_seconds_per_width(problem, stage_index)
        overhead_seconds = self._overhead_seconds * (len(problem.stages) - stage_index)
        usable_seconds = USABLE_TIME_SHARE * seconds_left - SPARE_SECONDS - overhead_seconds
        return max(usable_seconds / seconds_per_width, 1) if seconds_per_width else math.inf

    def estimate_min_seconds(self, problem: BeamProblem, stage_index: int, width: int) -> float:
        """Return the time in which the stages from `stage_index` on still give useful boards."""
        seconds_per_width = self.estimate_seconds_per_width(problem, stage_index)
        if seconds_per_width is None:
            return 0
        overhead_seconds = self._overhead_seconds * (len(problem.stages) - stage_index)
        return SPARE_SECONDS + 2 * overhead_seconds + MIN_WIDTH_SHARE * width * seconds_per_width

    def _get_bin_index(self, problem: BeamProblem, stage_index: int) -> int:
        return int(BIN_COUNT * problem.stage_shares[stage_index])
