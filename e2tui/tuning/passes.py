"""The passes on generated puzzles from which the heuristic is fitted."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from e2tui.puzzle.generator import generate_puzzle, get_default_colour_counts
from e2tui.puzzle.model import EMPTY
from e2tui.search.beam.beam_pass import BeamPass, PassRequest
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.fill_order import choose_fill_order
from e2tui.search.beam.heuristic import Heuristic
from e2tui.search.beam.kernels.tables import MAX_STAGE_LENGTH
from e2tui.search.beam.problem import BeamProblem, define_beam
from e2tui.search.beam.state import BeamSummary


class TrainingShape(NamedTuple):
    side: int
    pin_count: int


class Trial(NamedTuple):
    """A root pass on the puzzle that `seed` generates."""

    heuristic: Heuristic
    shape: TrainingShape
    width: int
    seed: int


type TrialMapper = Callable[[Callable[[Trial], Any], list[Trial]], Iterable[Any]]
"""`map`, or that of a pool of processes."""


@cache
def _get_backend() -> CpuBackend:
    return CpuBackend(1, math.inf)


def create_pass(trial: Trial, stage_length: int = MAX_STAGE_LENGTH) -> BeamPass:
    heuristic, shape, width, seed = trial
    side, rng = shape.side, np.random.default_rng(seed)
    colour_counts = get_default_colour_counts(side, side)
    puzzle, _ = generate_puzzle(side, side, *colour_counts, seed, shape.pin_count)
    is_pinned = np.array(puzzle.pinned_board) != EMPTY
    order = choose_fill_order(puzzle, is_pinned.astype(np.int64), rng, heuristic.tail_factor)
    definition = define_beam(puzzle, order, rng, heuristic=heuristic)
    problem = BeamProblem(puzzle, definition, heuristic=heuristic, stage_length=stage_length)
    return BeamPass(
        problem, _get_backend(), BeamSummary(), PassRequest(width, seed, puzzle.max_score)
    )


def run_stages(beam_pass: BeamPass) -> Iterator[tuple[int, float]]:
    """Run the pass, and yield the depth after each stage and the CPU-seconds of its kernels."""
    while beam_pass.result is None:
        beam_pass.start_stage(math.inf)
        start_time = time.thread_time()
        beam_pass.poll_stage(math.inf)
        seconds = time.thread_time() - start_time
        yield beam_pass.problem.stages[beam_pass.stage_index - 1].end, seconds
