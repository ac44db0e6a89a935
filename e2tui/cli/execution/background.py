"""Starts a run in a solver process, and shows such a run in the dashboard."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import typer

from e2tui.cli.output.result import OutputOptions, print_detached, print_result, print_warning
from e2tui.errors import UserError
from e2tui.runtime.client import RunClient, connect_to_run
from e2tui.runtime.protocol import Detach, encode_line
from e2tui.runtime.requests import NewRunRequest, RunRequest
from e2tui.runtime.snapshot import RunInfo, Stop
from e2tui.search.status import StopReason
from e2tui.storage.run_directory import RunDirectory
lazy from e2tui.tui.app import show_dashboard
lazy from e2tui.tui.screens.base import ExitReason
lazy from e2tui.tui.selection import ReworkChoice

# -P keeps the working directory off the import path.
_SOLVER_COMMAND = (sys.executable, "-P", "-m", "e2tui.cli.execution.solver_process")


def run_detached(request: RunRequest, output: OutputOptions) -> None:
    with _start_solver(request) as (connection, pid):
        run = RunClient(connection)
    snapshot = run.get_snapshot()
    for warning in (*snapshot.info.puzzle.warnings, *snapshot.notices):
        print_warning(warning)
    if not _can_detach(snapshot.info):
        run.send(Stop())
        run.wait_for_end()
        raise UserError("--detach needs a writable run directory: choose one with --out")
    run.send(Detach())
    print_detached(snapshot.info, output, pid)


def run_with_dashboard(request: RunRequest, output: OutputOptions) -> None:
    """Show a new solver process, and then one for each region that the user reworks."""
    require_terminal()
    while True:
        with _start_solver(request) as (connection, pid):
            show = show_dashboard  # Resolves the lazy import while the solver starts.
            run = RunClient(connection)
            exit_reason = show(run, read_only=False, attached=False, ascii_only=output.ascii_only)
        if not isinstance(exit_reason, ReworkChoice):
            break
        run.send(Stop(StopReason.QUIT))
        print_final_result(run, output)
        run.close()
        request = _create_rework_request(run.get_snapshot().info, exit_reason, request)
    if exit_reason == ExitReason.DETACH:
        if _can_detach(info := run.get_snapshot().info):
            run.send(Detach())
            print_detached(info, output, pid)
            return
        print_warning("No viewer could attach to this run again, so it is stopped, not detached")
    run.send(Stop(StopReason.HANG_UP if exit_reason == ExitReason.HANG_UP else StopReason.QUIT))
    print_final_result(run, output)


def attach_dashboard(directory: RunDirectory, output: OutputOptions, *, read_only: bool) -> None:
    require_terminal()
    run = connect_to_run(directory, read_only=read_only)
    exit_reason = show_dashboard(
        run, read_only=read_only, attached=True, ascii_only=output.ascii_only
    )
    if isinstance(exit_reason, ReworkChoice):
        run.close()
        run_with_dashboard(_create_rework_request(run.get_snapshot().info, exit_reason), output)
    elif exit_reason == ExitReason.RUN_ENDED:
        print_final_result(run, output)
    else:
        print_detached(run.get_snapshot().info, output)


def _create_rework_request(
    info: RunInfo, choice: ReworkChoice, previous: RunRequest | None = None
) -> NewRunRequest:
    """Return a request with the settings of `info`, and the unstored options of `previous`."""
    return NewRunRequest(
        puzzle=info.puzzle,
        settings=info.settings,
        threads=previous.threads if previous else info.threads,
        scheduler=previous.scheduler if previous else None,
        hook_command=previous.hook_command if previous else None,
        start=choice.start,
        free=choice.free,
    )


def print_final_result(run: RunClient, output: OutputOptions) -> None:
    snapshot = run.wait_for_end()
    if run.error_message:
        raise UserError(run.error_message)
    # The dashboard showed these on the alternate screen, which is now closed.
    for warning in (*snapshot.info.puzzle.warnings, *(() if snapshot.saved else snapshot.notices)):
        print_warning(warning)
    if snapshot.best is not None:
        print_result(snapshot, output)
    if snapshot.stopped == StopReason.DEVICE_FAILED:
        if snapshot.saved:  # Otherwise all notices were printed above.
            print_warning(snapshot.notices[-1])
        raise typer.Exit(1)
    if snapshot.stopped == StopReason.SOLVER_DIED:
        print_warning(
            "The solver died. `e2tui resume` continues the run; see errors.log in its directory"
        )
        raise typer.Exit(1)


@contextmanager
def _start_solver(request: RunRequest) -> Iterator[tuple[socket.socket, int]]:
    """Start a solver process, and yield its socket and pid.

    It has its own session, so neither Ctrl-C nor a hang-up reaches it. Within the block, SIGTERM
    is forwarded, since the solver would record a bare disconnection as a hang-up.
    """
    connection, solver_end = socket.socketpair()

    def forward_sigterm(signal_number: int, _: object) -> None:
        with suppress(OSError):
            connection.sendall(encode_line(Stop(StopReason.TERMINATED)))
        os._exit(128 + signal_number)

    previous_handler = signal.signal(signal.SIGTERM, forward_sigterm)
    try:
        with solver_end:
            solver = subprocess.Popen(
                [*_SOLVER_COMMAND, str(solver_end.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[solver_end.fileno()],
                start_new_session=True,
            )
        assert solver.stdin is not None
        with solver.stdin:
            solver.stdin.write(msgspec.json.encode(request))
        yield connection, solver.pid
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _can_detach(info: RunInfo) -> bool:
    """Return whether the run is saved and, unless it has ended, accepts viewers."""
    if info.run_dir is None:
        return False
    directory = RunDirectory(Path(info.run_dir))
    return directory.contains_run() and (directory.socket_path.exists() or not directory.is_live())


def require_terminal() -> None:
    """Require standard error to be a terminal, and read keys from it if a puzzle was piped in."""
    if not sys.stderr.isatty():
        raise UserError("the dashboard needs a terminal: use `e2tui run`, or `ssh -t` over SSH")
    if not sys.stdin.isatty():
        os.dup2(sys.stderr.fileno(), sys.stdin.fileno())
