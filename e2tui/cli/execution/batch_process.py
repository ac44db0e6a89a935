"""The entry point of the process behind `batch --detach`.

It reads the arguments of `run_batch` from standard input. Once the batch holds its directory, it
writes `READY_MESSAGE` to standard output. Until then, errors go to the terminal.
"""

import os
import pickle
import sys

from e2tui.batch.directory import BatchDirectory
from e2tui.cli.execution.background_batch import READY_MESSAGE
from e2tui.cli.execution.batch_runner import run_batch
from e2tui.cli.output.result import OutputOptions, print_warning
from e2tui.errors import UserError


def _serve_request() -> int:
    # Pickle stores each arm once for all of its seeds. Only the parent can write to this pipe.
    jobs, path, options = pickle.load(sys.stdin.buffer)
    directory = BatchDirectory(path)

    def leave_terminal() -> None:
        with directory.open(directory.errors_path, "ab") as error_log:
            os.dup2(error_log.fileno(), sys.stderr.fileno())
        sys.stdout.flush()
        os.write(sys.stdout.fileno(), READY_MESSAGE)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    try:
        return run_batch(jobs, directory, options, OutputOptions(as_json=True), leave_terminal)
    except (UserError, OSError) as error:
        print_warning(str(error))
        return 2


if __name__ == "__main__":
    sys.exit(_serve_request())
