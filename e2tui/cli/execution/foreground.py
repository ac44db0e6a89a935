"""Executes a headless run in this process, and prints its progress and result."""

import signal
from functools import partial

import typer

from e2tui.cli.execution.solver_process import exit_if_compiling
from e2tui.cli.output.background_writer import BackgroundWriter, write_in_background
from e2tui.cli.output.progress import open_progress
from e2tui.cli.output.result import OutputOptions, describe_run, print_result, print_warning
from e2tui.cli.output.run_reporter import RunReporter
from e2tui.cluster.entry_points import open_local_or_cluster_run
from e2tui.errors import DeviceError
from e2tui.runtime.loop import RunLoop
from e2tui.runtime.requests import RunRequest
from e2tui.runtime.signals import stop_on_signals
from e2tui.search.status import StopReason
from e2tui.system.out_of_memory import OutOfMemoryError


def run_in_foreground(request: RunRequest, output: OutputOptions) -> None:
    run = open_local_or_cluster_run(request)
    # A second Ctrl-C must not truncate the result, so the handlers stay installed for printing.
    with stop_on_signals(run.stop) as received:

        def must_exit() -> bool:
            """Return False after a single Ctrl-C, since a pager may still read the result."""
            return received not in ([], [signal.SIGINT])

        stop_on_broken_pipe = partial(run.stop, StopReason.OUTPUT_CLOSED)
        try:
            with write_in_background(stop_on_broken_pipe, must_exit) as writer:
                try:
                    _search_with_progress(run, output, writer)
                except (OutOfMemoryError, DeviceError) as error:
                    print_result(run.take_snapshot(), output)
                    raise typer.Exit(1) from error
                print_result(run.take_snapshot(), output)
        except OSError:
            exit_if_compiling(run)  # The output is closed, so no error can be printed.
            raise
        exit_if_compiling(run)


def _search_with_progress(run: RunLoop, output: OutputOptions, writer: BackgroundWriter) -> None:
    for warning in run.info.puzzle.warnings:
        print_warning(warning)
    if not output.as_json:
        print(describe_run(run.info), flush=True)
    with open_progress(output, bar_width=16, is_output_idle=lambda: writer.is_idle) as display:
        run.run_until_stopped(RunReporter(run, display, output.as_json).report_snapshot)
