"""Checks a result from another process before it reaches a kernel or a checkpoint."""

import math
import zlib

from e2tui.errors import UserError
from e2tui.puzzle.board_arrays import check_packed_boards
from e2tui.puzzle.model import Puzzle
from e2tui.search.beam.beam_pass import MAX_DEFERRED_COUNT
from e2tui.search.beam.deferral import decode_paths, rebuild_rows
from e2tui.search.beam.job import BeamJob, JobResult
from e2tui.search.beam.problem import BeamProblem
from e2tui.search.beam.state import DeferredStates
from e2tui.search.beam.summary import NO_PRESSURE


def check_result(puzzle: Puzzle, problem: BeamProblem, job: BeamJob, result: JobResult) -> None:
    """Raise a `UserError` unless `job`, whose definition is `problem`'s, can give `result`."""
    addition, pressures = result.addition, result.addition.log_pressures
    max_added_width = math.inf if job.max_added_width is None else job.max_added_width
    validity = {
        "width": 0 <= addition.width <= max_added_width,
        "log_pressures": len(pressures) == problem.depth
        and all(NO_PRESSURE <= pressure <= -NO_PRESSURE for pressure in pressures),
        "pass_width": 0 < result.pass_width <= min(job.pass_width, result.max_width),
        "pass_count": result.pass_count > 0,
        "placement_count": result.placement_count >= 0,
        "final_counts": all(
            0 <= score <= puzzle.max_score and count > 0
            for score, count in result.final_counts.items()
        ),
        "seconds_per_width": 0 <= (result.seconds_per_width or 0) < math.inf,
    }
    for field, is_valid in validity.items():
        if not is_valid:
            raise UserError(f"the result's {field} is out of range")
    for board in result.finalists:
        puzzle.check_board(board)
    check_packed_boards(puzzle, [board.tiles for board in result.found_boards])
    for states in addition.deferred:
        _check_deferred_states(problem, states)


def _check_deferred_states(problem: BeamProblem, states: DeferredStates) -> None:
    problem.find_stage_index(states.depth)
    try:
        paths = decode_paths(states)
    except (zlib.error, ValueError) as error:
        raise UserError("the result's deferred paths are malformed") from error
    if not (0 < len(paths) <= MAX_DEFERRED_COUNT and 0 < states.width < math.inf):
        raise UserError("the count or width of the result's deferred states is out of range")
    rebuild_rows(problem, paths)
