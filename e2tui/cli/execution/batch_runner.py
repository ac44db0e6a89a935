"""Plans and executes a batch in this process, and prints its progress and comparison."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import msgspec
from rich.console import Console

from e2tui.batch import plan
from e2tui.batch.directory import BatchDirectory
from e2tui.batch.gpus import GpuAllocator
from e2tui.batch.jobs import Job, compute_digest
from e2tui.batch.monitor import BatchMonitor
from e2tui.batch.pool import BatchPool, LocalPool, get_default_process_count
from e2tui.batch.records import RunRecord, build_csv_row
from e2tui.batch.runner import BatchRunner, JobFailure
from e2tui.cli.output.progress import open_progress
from e2tui.cli.output.result import OutputOptions, print_json, print_warning
from e2tui.cluster.entry_points import connect_to_cluster
from e2tui.errors import UserError
from e2tui.io.source import prefix_errors
from e2tui.rendering.text import format_count, sanitise_text
from e2tui.report.comparison import Comparison, compare_arms
from e2tui.report.source import ReportSource
from e2tui.report.terminal import print_comparison
from e2tui.runtime.improvement_hook import ImprovementHook, NewBest, check_hook_command
from e2tui.runtime.signals import stop_on_signals
from e2tui.search.status import Improvement
from e2tui.storage.batch_status import BATCH_COMPLETE, BatchStatus
from e2tui.storage.run_index import ERROR_PREFIX, get_runs_directory, to_absolute_path
from e2tui.system.clock import exclude_suspensions, get_active_time

EXIT_FAILED, EXIT_INTERRUPTED = 1, 130


class BatchOptions(NamedTuple):
    """The options that are no part of any job. Neither a plan file nor the directory holds them."""

    workers: int | None = None
    scheduler: str | None = None
    hook_command: str | None = None


def plan_batch(
    sources: list[str], options: plan.ParameterGrid, out: Path | None
) -> tuple[list[Job], BatchDirectory]:
    """Return the jobs and their directory. `options` override those of a plan file."""
    with ExitStack() as stack:
        grids: list[plan.ParameterGrid] = [{"puzzle": sources} if sources else {}]
        if any(map(plan.is_plan_file, sources)):
            if len(sources) > 1:
                raise UserError("give one plan file, or puzzles, but not both")
            grids, plan_out = plan.read_plan_file(sources[0])
            out = out or plan_out
            stack.enter_context(prefix_errors(sources[0]))
        jobs = plan.expand_jobs(plan.override_sweeps(grids, options), print_warning)
    # The default name depends only on the arms, so that the same command resumes the batch.
    digest = compute_digest(sorted({job.arm.id for job in jobs}))
    default_directory = get_runs_directory() / f"batch-{digest}"
    return jobs, BatchDirectory(to_absolute_path(str(out)) if out else default_directory)


def run_batch(
    jobs: list[Job],
    directory: BatchDirectory,
    options: BatchOptions,
    output: OutputOptions,
    on_start: Callable[[], None] = lambda: None,
) -> int:
    """Run the `jobs` that `directory` lacks, print the report, and return the exit status."""
    workers, scheduler, hook_command = options
    check_hook_command(hook_command)
    if workers and scheduler:
        raise UserError("--workers is for this machine; a cluster's workers are all used")
    for puzzle in {job.arm.puzzle_id: job.arm.request.puzzle for job in jobs}.values():
        for warning in puzzle.warnings:
            print_warning(f"{puzzle.name}: {warning}")
    gpus = GpuAllocator(jobs, is_local=scheduler is None)
    process_count = (workers or get_default_process_count(jobs)) if scheduler is None else 1
    pool: BatchPool
    if scheduler is None:
        pool = LocalPool(process_count)
    else:
        pool = connect_to_cluster(scheduler, print_warning)
    with (
        closing(pool),
        exclude_suspensions(),
        directory.open_for_writing(print_warning) as stored_records,
        ExitStack() as hook_stack,
    ):
        stored_keys = {record.key for record in stored_records}
        missing_jobs = [job for job in jobs if job.key not in stored_keys]
        worker_count = min(process_count, len(missing_jobs))
        runner = BatchRunner(
            missing_jobs,
            pool,
            directory,
            print_warning,
            gpus=gpus,
            workers_per_machine=worker_count,
        )
        hook = None
        if hook_command is not None:
            hook = ImprovementHook(hook_command, directory, print_warning)
            hook_stack.callback(hook.close)
        with stop_on_signals(runner.stop):
            monitor = BatchMonitor(jobs, stored_records, runner, directory)
            try:
                on_start()
                _print_start(
                    directory, len(jobs), runner.total, len(stored_records), output.as_json
                )
                _run_jobs_with_progress(runner, monitor, directory, hook, output)
            except UserError as error:
                monitor.write_status(f"{ERROR_PREFIX}{error}")
                raise
        stopped = (runner.finished < runner.total and runner.stopped) or BATCH_COMPLETE
        monitor.write_status(stopped)
    print_batch_result(directory, monitor.get_status(stopped), output)
    return EXIT_INTERRUPTED if stopped != BATCH_COMPLETE else EXIT_FAILED if runner.failed else 0


def print_batch_result(
    directory: BatchDirectory, status: BatchStatus, output: OutputOptions
) -> None:
    source = ReportSource(directory.path, directory.read_records())
    print_report(source, compare_arms(source.records), output)
    remaining = status.total - status.finished
    if output.as_json:
        counts = {"runs": len(source.records), "failed": status.failed, "missing": remaining}
        print_json({"event": "batch", "out": str(directory.path), **counts})
    elif source.records:
        print(f"\nAll runs: {sanitise_text(str(directory.table_path))}")
    if status.failed:
        print_warning(f"{format_count(status.failed, 'run')} failed: see {directory.failures_path}")
    if remaining:
        runs = format_count(remaining, "run")
        print_warning(
            f"{status.stopped or 'killed'} with {runs} to go; the same `e2tui batch` continues it"
        )


def print_report(
    source: ReportSource, comparisons: Sequence[Comparison], output: OutputOptions
) -> None:
    estimates = msgspec.structs.asdict(source.diagnostics) if source.diagnostics else {}
    for comparison in comparisons:
        if output.as_json:
            for group in comparison.groups:
                print_json(comparison.summarise(group) | estimates)
        else:
            print_comparison(Console(), source, comparison, ascii_only=output.ascii_only)


def _print_start(
    directory: BatchDirectory, job_count: int, pending_count: int, stored_count: int, as_json: bool
) -> None:
    if as_json:
        counts = {"runs": job_count, "missing": pending_count}
        print_json({"event": "start", "out": str(directory.path), **counts})
        return
    text = f"{format_count(job_count, 'run')} in {sanitise_text(str(directory.path))}"
    if pending_count < job_count:
        text += f", {job_count - pending_count:,} already done"
    if other_count := stored_count - (job_count - pending_count):
        text += f", beside {other_count:,} of other commands"
    print(text, flush=True)


def _run_jobs_with_progress(
    runner: BatchRunner,
    monitor: BatchMonitor,
    directory: BatchDirectory,
    hook: ImprovementHook | None,
    output: OutputOptions,
) -> None:
    start_time = get_active_time()
    with open_progress(output, min_interval_seconds=2.0) as display:
        for result in runner.iterate_results():
            if isinstance(result, JobFailure):
                print_warning(f"failed: {result}")
            elif result:
                if monitor.add_record(result) and hook:
                    hook.submit_best(_describe_best(directory, result))
                if output.as_json:
                    print_json({"event": "run", **build_csv_row(result), "puzzle": result.puzzle})
            monitor.poll_directory()
            if display.is_due(get_active_time() - start_time):
                status = monitor.get_status()
                display.update(status.describe_progress(), status.fraction)


def _describe_best(directory: BatchDirectory, record: RunRecord) -> NewBest:
    puzzle, board = ReportSource(directory.path, [record]).load_board(record)
    improvement = Improvement(record.curve[-1][0], record.score, record.settings.method)
    return NewBest(puzzle, board, improvement, record.seed, directory.path / record.board)
