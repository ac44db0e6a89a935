"""Single benchmark trials, each run in its own process."""

import os
import pty
import select
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from e2tui.errors import UserError
from e2tui.runtime.totals import SearchTotals
from e2tui.storage.event_log import read_events
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.statistics import RunStatistics, read_statistics

COMMAND = (sys.executable, "-m", "e2tui")
TERMINAL_SIZE = (40, 120)
TERMINAL_VARIABLES = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
FIRST_FRAME_MARKER = b"quit"


class DashboardTrial(NamedTuple):
    statistics: RunStatistics
    first_frame_seconds: float
    bytes_per_second: float


def time_command(arguments: Sequence[str], *, cold: bool = False) -> float:
    """Return a command's wall time in seconds. `cold` starts with an empty kernel cache."""
    with tempfile.TemporaryDirectory() as runs_directory:
        start_time = time.perf_counter()
        cache_variables = {"NUMBA_CACHE_DIR": runs_directory} if cold else {}
        _run_command(arguments, _build_environment(runs_directory) | cache_variables)
        return time.perf_counter() - start_time


def run_headless_trial(arguments: Sequence[str]) -> RunStatistics:
    with tempfile.TemporaryDirectory() as runs_directory:
        directory = RunDirectory(Path(runs_directory) / "run")
        environment = _build_environment(runs_directory)
        _run_command(["run", *arguments, "--out", str(directory.path)], environment)
        trial = _read_final_statistics(directory)
        assert trial is not None
        return trial


def run_beam_trial(arguments: Sequence[str]) -> SearchTotals:
    with tempfile.TemporaryDirectory() as runs_directory:
        output = _run_command(["run", *arguments, "--json"], _build_environment(runs_directory))
    return msgspec.json.decode(output.splitlines()[-1], type=SearchTotals)


def run_dashboard_trial(arguments: Sequence[str]) -> DashboardTrial:
    """Run a search in the dashboard, on a pseudo-terminal that is drained continuously."""
    with tempfile.TemporaryDirectory() as runs_directory:
        directory = RunDirectory(Path(runs_directory) / "run")
        master_fd, slave_fd = pty.openpty()
        termios.tcsetwinsize(slave_fd, TERMINAL_SIZE)
        start_time, first_frame_seconds, output = time.perf_counter(), None, bytearray()
        with subprocess.Popen(
            [*COMMAND, "watch", *arguments, "--out", str(directory.path)],
            stdin=slave_fd,
            stdout=slave_fd,
            stderr=slave_fd,
            env=_build_environment(runs_directory) | TERMINAL_VARIABLES,
        ) as process:
            try:
                while (
                    not (trial := _read_final_statistics(directory)) or first_frame_seconds is None
                ):
                    if process.poll() is not None:
                        raise UserError("the dashboard ended before its search did")
                    if select.select([master_fd], [], [], 0.2)[0]:
                        output += os.read(master_fd, 1 << 16)
                    if first_frame_seconds is None and FIRST_FRAME_MARKER in output:
                        first_frame_seconds = time.perf_counter() - start_time
                elapsed_seconds = time.perf_counter() - start_time
            finally:
                os.close(slave_fd)
                os.close(master_fd)
                process.terminate()
        return DashboardTrial(trial, first_frame_seconds, len(output) / elapsed_seconds)


def _build_environment(runs_directory: str) -> dict[str, str]:
    """Return an environment that keeps trial runs out of the user's runs directory."""
    return dict(os.environ) | {"E2TUI_RUNS": runs_directory}


def _run_command(arguments: Sequence[str], environment: dict[str, str]) -> bytes:
    command = [*COMMAND, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, check=False)
    if result.returncode:
        message = result.stderr.decode(errors="replace").strip().removeprefix("e2tui: ")
        raise UserError(message or "a trial run failed")
    return result.stdout


def _read_final_statistics(directory: RunDirectory) -> RunStatistics | None:
    """Return the run's final statistics, or None if it has not stopped."""
    return read_statistics(directory)[-1] if read_events(directory, "stop") else None
