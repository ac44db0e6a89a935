"""Starts a batch in a background process, and shows or stops a live batch."""

import math
import pickle
import subprocess
import sys
import time
from contextlib import suppress

import typer
from msgspec.structs import replace

from e2tui.batch.directory import BatchDirectory
from e2tui.batch.jobs import Job
from e2tui.cli.execution.background import require_terminal
from e2tui.cli.execution.batch_runner import BatchOptions, print_batch_result
from e2tui.cli.output.result import OutputOptions, print_attach_commands, print_json
from e2tui.errors import UserError
from e2tui.io.source import prefix_errors
from e2tui.rendering.text import format_count
from e2tui.report.comparison import compare_arms
from e2tui.runtime.client import RESPONSE_TIMEOUT_SECONDS
from e2tui.storage.batch_status import read_batch_status
from e2tui.storage.run_index import get_batch_state
lazy from e2tui.tui.app import show_batch
lazy from e2tui.tui.screens.batch import BatchView, ComparisonTable

READY_MESSAGE = b"ready\n"
POLL_INTERVAL_SECONDS = 0.05
MAX_READ_TIME_FRACTION = 0.05
"""A viewer spends at most this fraction of its time on rereading the results."""
# -P keeps the working directory off the import path.
_BATCH_COMMAND = (sys.executable, "-P", "-m", "e2tui.cli.execution.batch_process")


def run_batch_detached(
    jobs: list[Job], directory: BatchDirectory, options: BatchOptions, output: OutputOptions
) -> None:
    process = subprocess.Popen(
        _BATCH_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    assert process.stdin is not None and process.stdout is not None
    with process.stdin:
        pickle.dump((jobs, directory.path, options), process.stdin)
    with process.stdout:
        reply = process.stdout.readline()
    if reply != READY_MESSAGE:  # The process has printed its error.
        raise typer.Exit(process.wait() or 1)
    status = read_batch_status(directory)
    if output.as_json:
        counts = {"runs": status.total, "missing": status.total - status.finished}
        print_json({"event": "detached", "out": str(directory.path), **counts, "pid": process.pid})
    else:
        print(f"{format_count(status.total, 'run')}, {status.finished:,} already done")
        print_attach_commands(directory.path)


def attach_to_batch(directory: BatchDirectory, output: OutputOptions) -> None:
    require_terminal()
    _require_live(directory)
    show_batch(_BatchReader(directory).read_view, ascii_only=output.ascii_only)
    if directory.is_live():
        print_attach_commands(directory.path)
    else:
        print_batch_result(directory, read_batch_status(directory), output)


def stop_batch(directory: BatchDirectory, output: OutputOptions) -> None:
    _require_live(directory)
    with prefix_errors(f"cannot stop the batch in {directory.path}"):
        directory.request_stop()
    deadline = time.monotonic() + RESPONSE_TIMEOUT_SECONDS
    while directory.is_live():
        if time.monotonic() > deadline:
            raise UserError("the batch does not answer: is its process suspended?")
        time.sleep(POLL_INTERVAL_SECONDS)
    print_batch_result(directory, read_batch_status(directory), output)


def _require_live(directory: BatchDirectory) -> None:
    if not directory.is_live():
        raise UserError(
            f"the batch in {directory.path} is not running: "
            "`e2tui report` compares its runs, and its `e2tui batch` command continues it"
        )


class _BatchReader:
    def __init__(self, directory: BatchDirectory) -> None:
        self._directory = directory
        self._view = BatchView(directory.path.name, "", read_batch_status(directory), ())
        self._finished_count, self._next_read_time = -1, -math.inf

    def read_view(self) -> BatchView:
        """Return the current view, which keeps its last values if the directory is deleted."""
        is_live, status, tables = self._directory.is_live(), self._view.status, self._view.tables
        with suppress(UserError):
            status, start_time = read_batch_status(self._directory), time.monotonic()
            if status.finished != self._finished_count and start_time >= self._next_read_time:
                tables, self._finished_count = self._read_tables(), status.finished
                interval = (time.monotonic() - start_time) / MAX_READ_TIME_FRACTION
                self._next_read_time = start_time + interval
        if not is_live:
            status = replace(status, running=0, seconds_left=None)
        self._view = BatchView(
            self._view.name, get_batch_state(status, live=is_live), status, tables
        )
        return self._view

    def _read_tables(self) -> list[ComparisonTable]:
        return [
            ComparisonTable(
                each.title,
                [each.headings, *map(each.format_row, each.groups)],
                each.conclusion or "",
            )
            for each in compare_arms(self._directory.read_records())
        ]
