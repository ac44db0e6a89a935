"""Runs a job's passes on one back end: deferred states first, then new roots."""

import copy
import math
import time
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from e2tui.puzzle.model import Puzzle
from e2tui.search.beam.backend import BeamBackend
from e2tui.search.beam.beam_pass import MAX_FINALIST_COUNT, BeamPass, PassRequest, PassResult
from e2tui.search.beam.deferral import pop_deferred
from e2tui.search.beam.job import BeamJob, JobResult, PassProgress
from e2tui.search.beam.problem import BeamProblem
from e2tui.search.beam.state import BeamDefinition, BeamSummary
from e2tui.search.beam.summary import add_counts, merge_summary
from e2tui.search.beam.throughput import ThroughputEstimator
from e2tui.system.clock import get_active_time

POLL_SECONDS = 0.02
DEADLINE_SLACK = 1.3
"""A stage may exceed the affordable width by this factor, since later stages make up for it."""
MAX_GROWTH_FACTOR = 3.0
"""A pass that is fitted to the time left may grow by this factor if it runs faster than planned."""


class BeamWorker:
    def __init__(self, puzzle: Puzzle, backend: BeamBackend) -> None:
        self._puzzle, self.backend = puzzle, backend
        self._estimator = ThroughputEstimator()
        self._problem: BeamProblem | None = None
        self._pass: BeamPass | None = None
        self.placements_in_progress = 0

    def load_problem(self, definition: BeamDefinition) -> BeamProblem:
        if self._problem is None or self._problem.definition != definition:
            self._problem = BeamProblem(self._puzzle, definition)
        return self._problem

    def warm_up(self, definition: BeamDefinition) -> None:
        """Build the tables, and compile or load the kernels by running one stage of width 1."""
        problem = self.load_problem(definition)
        trial = BeamPass(problem, self.backend, BeamSummary(), PassRequest(1, 0, problem.depth))
        # A pass this narrow skips the look-ahead, which has a kernel of its own.
        problem.build_stage_tables(problem.stages[0], 0, trial.estimate_unused())
        trial.start_stage(math.inf)
        trial.poll_stage(math.inf)

    def start_job(self, job: BeamJob) -> None:
        self._job, self._summary = job, copy.copy(job.summary)
        self._summary.deferred = list(job.summary.deferred)
        self._rng, self._start_time = np.random.default_rng(job.seed), get_active_time()
        inventory = self.load_problem(job.definition).inventory
        max_width = self.backend.choose_max_width(inventory, job.is_repeatable)
        self._result = JobResult(
            addition=BeamSummary(), max_width=max_width, pass_width=min(job.pass_width, max_width)
        )
        self._start_pass(job.seconds_left)

    def advance(self, deadline: float, seconds_left: float | None) -> JobResult | None:
        """Work until a stage ends or `time.perf_counter()` passes `deadline`."""
        beam_pass, problem, call_time = self._pass, self._problem, get_active_time()
        assert beam_pass is not None and problem is not None
        stage_index, placement_count = beam_pass.stage_index, beam_pass.placement_count
        cutoff = math.inf
        if seconds_left is not None:
            reserve = self._estimator.estimate_min_seconds(
                problem, stage_index + 1, beam_pass.width
            )
            cutoff = time.perf_counter() + seconds_left - reserve
        is_stage_done = beam_pass.poll_stage(min(deadline, cutoff))
        if not is_stage_done and time.perf_counter() > cutoff:
            # A pass that runs late loses part of its width, rather than all of its boards.
            self.backend.truncate_stage()
            is_stage_done = beam_pass.poll_stage(deadline + POLL_SECONDS)
        now = get_active_time()
        self._stage_seconds += now - call_time
        if not is_stage_done:
            return None
        placement_count = beam_pass.placement_count - placement_count
        self._estimator.record_stage(problem, stage_index, placement_count, self._stage_seconds)
        self.placements_in_progress += placement_count
        if seconds_left is not None:
            seconds_left -= now - call_time
        is_cancelled = self._job.is_cancelled
        if beam_pass.result is not None:
            self._add_pass(beam_pass.result)
        elif not is_cancelled:
            self._start_stage(beam_pass, seconds_left)
            return None
        if not is_cancelled and self._has_another_pass(seconds_left):
            self._start_pass(seconds_left)
            return None
        result, self._pass = self._result, None
        result.addition.deferred = self._summary.deferred
        result.placement_count, self.placements_in_progress = self.placements_in_progress, 0
        result.seconds_per_width = self._estimator.estimate_seconds_per_width(problem, 0)
        return result

    def run_job(self, job: BeamJob, is_cancelled: Callable[[], bool]) -> JobResult | None:
        """Run a whole job, for a worker that has a thread of its own."""
        self.placements_in_progress = 0
        self.start_job(job)
        result = None
        while result is None and not is_cancelled():
            elapsed = get_active_time() - self._start_time
            seconds_left = None if job.seconds_left is None else job.seconds_left - elapsed
            result = self.advance(time.perf_counter() + POLL_SECONDS, seconds_left)
        return result

    def get_progress(self) -> PassProgress | None:
        """Return the current pass's leading board. Any thread may call this."""
        beam_pass = self._pass
        if beam_pass is None:
            return None
        problem, (path, mismatches) = beam_pass.problem, beam_pass.best_state
        fraction = problem.stage_work[: beam_pass.stage_index].sum() / problem.stage_work.sum()
        return PassProgress(float(fraction), problem.build_boards(path[None])[0], mismatches)

    def _get_remaining_width(self) -> float:
        limit = self._job.max_added_width
        return math.inf if limit is None else limit - self._result.addition.width

    def _has_another_pass(self, seconds_left: float | None) -> bool:
        job = self._job
        has_time = get_active_time() - self._start_time < job.seconds
        has_work = bool(self._summary.deferred) or self._get_remaining_width() > 0
        is_full_width = job.pass_width >= self._result.max_width
        return (
            has_time and has_work and is_full_width and (seconds_left is None or seconds_left > 0)
        )

    def _start_pass(self, seconds_left: float | None) -> None:
        job, problem, deferred = self._job, self._problem, self._summary.deferred
        assert problem is not None
        self._max_width = self._result.pass_width
        remaining_width = self._get_remaining_width()
        if not deferred and remaining_width < math.inf:  # Divide it into equal passes.
            self._max_width = math.ceil(
                remaining_width / math.ceil(remaining_width / self._max_width)
            )
        stage_index = problem.find_stage_index(deferred[-1].depth) if deferred else 0
        affordable = self._estimator.estimate_affordable_width(problem, stage_index, seconds_left)
        width = int(min(self._max_width, affordable))
        self._max_width = min(self._max_width, int(MAX_GROWTH_FACTOR * width))
        states = pop_deferred(deferred, width) if deferred else None
        noise_seed = int(self._rng.integers(2**63))
        request = PassRequest(
            width, noise_seed, job.max_mismatches, states, job.min_finalist_score, job.keep_rule
        )
        self._pass = BeamPass(problem, self.backend, self._summary, request)
        self._start_stage(self._pass, seconds_left)

    def _start_stage(self, beam_pass: BeamPass, seconds_left: float | None) -> None:
        start_time = get_active_time()
        affordable = self._estimator.estimate_affordable_width(
            beam_pass.problem, beam_pass.stage_index, seconds_left
        )
        beam_pass.width = int(min(self._max_width, affordable))
        beam_pass.start_stage(DEADLINE_SLACK * affordable)
        self._estimator.record_setup(get_active_time() - start_time)
        self._stage_seconds = 0.0

    def _add_pass(self, pass_result: PassResult) -> None:
        result = self._result
        merge_summary(self._summary, pass_result.addition)
        merge_summary(result.addition, replace(pass_result.addition, deferred=[]))
        best_score = max(result.final_counts, default=-1)
        if max(pass_result.final_counts, default=-1) > best_score:
            result.finalists = pass_result.finalists + result.finalists
        else:
            result.finalists = result.finalists + pass_result.finalists
        del result.finalists[MAX_FINALIST_COUNT:]
        add_counts(result.final_counts, pass_result.final_counts)
        result.pass_count += 1
        if (rule := self._job.keep_rule) and pass_result.found_boards:
            result.found_boards = rule.select_boards(result.found_boards + pass_result.found_boards)
