"""Executes a count in this process."""

import math
import signal
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from e2tui.batch.pool import BatchPool
from e2tui.cli.output import count_report
from e2tui.cli.output.background_writer import write_in_background
from e2tui.cli.output.count_report import CountResult
from e2tui.cli.output.progress import open_progress
from e2tui.cli.output.result import OutputOptions, print_warning
from e2tui.cluster.entry_points import connect_to_cluster
from e2tui.count.directory import CountDirectory, get_default_directory
from e2tui.count.runner import CountRunner
from e2tui.count.tasks import ThreadWorkerPool
from e2tui.errors import UserError
from e2tui.puzzle.model import Puzzle
from e2tui.runtime.signals import stop_on_signals
from e2tui.search.exact.estimate import estimate_search
from e2tui.search.status import StopReason
from e2tui.storage.run_index import to_absolute_path
from e2tui.system.atomic_write import is_stream, stage_output_file
from e2tui.system.resources import get_cpu_count

MAX_CORE_SECONDS = 100 * 365 * 86_400
"""A count that is estimated to take longer starts only with a limit."""


class CountOptions(NamedTuple):
    limit: int | None
    max_seconds: float | None
    solutions_path: Path | None
    force: bool
    out: str | None
    threads: int | None
    scheduler: str | None


def execute_count(puzzle: Puzzle, options: CountOptions, output: OutputOptions) -> None:
    for warning in puzzle.warnings:
        print_warning(warning)
    estimate = estimate_search(puzzle)
    count_report.print_estimate(puzzle, estimate, output.as_json)
    is_unlimited = options.limit is None and options.max_seconds is None
    is_too_long = estimate.log10_seconds > math.log10(MAX_CORE_SECONDS)
    if is_unlimited and is_too_long and estimate.log10_solutions > -math.inf:
        result = CountResult(
            stopped=count_report.INFEASIBLE,
            log10_seconds_left=estimate.log10_seconds,
            puzzle=puzzle.name,
        )
        count_report.print_count_result(result, output.as_json)
        return
    path = get_default_directory(puzzle) if options.out is None else to_absolute_path(options.out)
    directory = CountDirectory(path, puzzle)
    with closing(_open_pool(options)) as pool, directory.lock():
        runner = CountRunner(puzzle, directory, options.limit)
        if options.solutions_path is not None:
            _check_solutions_path(options.solutions_path, directory, options.force)
        _run_count(runner, pool, puzzle, directory, options, output)


def _open_pool(options: CountOptions) -> BatchPool:
    if options.scheduler is None:
        return ThreadWorkerPool(options.threads or get_cpu_count())
    return connect_to_cluster(options.scheduler, print_warning)


def _check_solutions_path(path: Path, directory: CountDirectory, force: bool) -> None:
    """Without `force`, replace only what an earlier stop of this count wrote."""
    if is_stream(path):
        return
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise UserError(f"--solutions {path} must be a file in a directory that exists")
    if (
        path.exists()
        and not force
        and not directory.encode_solutions().startswith(path.read_bytes())
    ):
        raise UserError(f"{path} exists; give --force to replace it")


def _run_count(
    runner: CountRunner,
    pool: BatchPool,
    puzzle: Puzzle,
    directory: CountDirectory,
    options: CountOptions,
    output: OutputOptions,
) -> None:
    state, stop_on_broken_pipe = runner.state, partial(runner.stop, StopReason.OUTPUT_CLOSED)
    if state.node_count and not output.as_json:
        print(f"Resumed  at {state.node_count:,} nodes, from an earlier count")
    with (
        stop_on_signals(runner.stop) as received,
        write_in_background(
            stop_on_broken_pipe, lambda: received not in ([], [signal.SIGINT])
        ) as writer,
    ):
        with open_progress(output, bar_width=16, is_output_idle=lambda: writer.is_idle) as display:
            on_progress = partial(count_report.report_progress, runner, display, state.seconds)
            stop_reason = runner.run(pool, options.max_seconds, on_progress, print_warning)
        result = CountResult(
            solutions=state.solution_count,
            complete=runner.is_complete,
            nodes=state.node_count,
            seconds=round(state.seconds, 3),
            stopped=stop_reason,
            log10_seconds_left=None if runner.is_complete else runner.estimate_log10_seconds_left(),
            puzzle=puzzle.name,
            out=str(directory.path),
        )
        if options.solutions_path is None:
            count_report.print_count_result(result, output.as_json)
            return
        if state.solution_count > directory.max_board_count:
            print_warning(f"--solutions holds only the first {directory.max_board_count:,}")
        with stage_output_file(options.solutions_path, directory.encode_solutions()):
            count_report.print_count_result(result, output.as_json)
