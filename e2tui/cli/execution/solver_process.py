"""The entry point of the solver process behind a dashboard or `--detach`.

It reads its request from standard input. Its argument is the file descriptor of a socket to the
process that started it.
"""

import os
import socket
import sys
from contextlib import suppress

import msgspec

from e2tui.cli.startup import optimise_startup
from e2tui.cluster.entry_points import open_local_or_cluster_run
from e2tui.errors import UserError
from e2tui.runtime.loop import RunLoop
from e2tui.runtime.protocol import ErrorResponse, encode_line
from e2tui.runtime.requests import RunRequest
from e2tui.runtime.signals import stop_on_signals


def exit_if_compiling(run: RunLoop) -> None:
    """Exit now if the run stopped while compiling, which cannot be interrupted."""
    if run.is_compiling:
        os._exit(0)


def _redirect_stderr(run: RunLoop) -> None:
    """Redirect standard error from the terminal to the run directory's error log."""
    if run.directory is not None:
        with suppress(OSError), run.directory.open(run.directory.errors_path, "ab") as error_log:
            os.dup2(error_log.fileno(), sys.stderr.fileno())


def _serve_request(owner: socket.socket) -> None:
    request: RunRequest = msgspec.json.decode(sys.stdin.buffer.read(), type=RunRequest)
    try:
        run = open_local_or_cluster_run(request, owner=owner)
    except UserError as error:
        owner.sendall(encode_line(ErrorResponse(str(error))))
        return
    _redirect_stderr(run)
    with stop_on_signals(run.stop):
        try:
            run.run_until_stopped()
        except UserError as error:
            sys.exit(f"e2tui: {error}")
    exit_if_compiling(run)


if __name__ == "__main__":
    optimise_startup()
    _serve_request(socket.socket(fileno=int(sys.argv[1])))
