"""Runs the user's `--on-improvement` command, without ever blocking the search."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from e2tui.errors import UserError
from e2tui.io.formats.board_json import encode_board
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.puzzle.model import Board, Puzzle
from e2tui.rendering.text import sanitise_text
from e2tui.search.status import Improvement
from e2tui.storage.run_directory import RunDirectory

LOG_NAME = "on-improvement.log"
COMMAND_TIMEOUT_SECONDS, CLOSE_TIMEOUT_SECONDS = 60.0, 2.0
"""The longest wait for a command: during the run, and after its end. It is never killed."""
POLL_INTERVAL_SECONDS = 0.02


class NewBest(NamedTuple):
    puzzle: Puzzle
    board: Board
    improvement: Improvement
    seed: int
    board_path: Path | None


def check_hook_command(command: str | None) -> None:
    """Reject a blank command, and one with undecodable bytes, which a JSON request cannot hold."""
    if command is not None and (not command.strip() or re.search("[\ud800-\udfff]", command)):
        raise UserError(f"--on-improvement takes a shell command in UTF-8, not {command!r}")


class ImprovementHook:
    """Runs `command` from a thread, for the latest board submitted for each puzzle.

    `directory` must be locked. `notify` is called from that thread, for the first failure.
    """

    def __init__(
        self, command: str, directory: RunDirectory | None, notify: Callable[[str], None]
    ) -> None:
        self._command, self._directory, self._notify = command, directory, notify
        self._has_failed = False
        self._pending: dict[Puzzle, NewBest] = {}
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._thread = threading.Thread(target=self._run_commands, name="e2tui-hook", daemon=True)
        self._thread.start()

    def submit_best(self, best: NewBest) -> None:
        with self._changed:
            self._pending[best.puzzle] = best
            self._changed.notify()

    def close(self) -> None:
        """Start the command for the last board, if it is pending, and wait briefly for its exit."""
        with self._changed:
            self._closed.set()
            self._changed.notify()
        self._thread.join()

    def _run_commands(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._closed.is_set())
                if not self._pending:
                    return
                best = self._pending.pop(next(iter(self._pending)))
            try:
                exit_status = self._wait_for_exit(self._start_command(best))
            except OSError as error:
                self._report_failure(f"cannot start: {error.strerror}")
            else:
                if exit_status:
                    log = f": see {self._directory.path / LOG_NAME}" if self._directory else ""
                    self._report_failure(f"exited with status {exit_status}{log}")

    def _start_command(self, best: NewBest) -> subprocess.Popen[bytes]:
        with ExitStack() as files:
            board_file = files.enter_context(tempfile.TemporaryFile())
            board_file.write(encode_board(best.puzzle, best.board))
            board_file.seek(0)
            log: BinaryIO | int = subprocess.DEVNULL
            if directory := self._directory:
                with suppress(OSError):  # The command is most useful when the disk fails.
                    log = files.enter_context(directory.open(directory.path / LOG_NAME, "ab"))
            # In its own session the command has no terminal, and `kill 0` cannot reach the run.
            return subprocess.Popen(
                ["nice", "/bin/sh", "-c", self._command],
                stdin=board_file,
                stdout=log,
                stderr=log,
                env=os.environ | self._build_environment(best),
                start_new_session=True,
            )

    def _build_environment(self, best: NewBest) -> dict[str, str]:
        return {
            "E2TUI_SCORE": str(best.improvement.score),
            "E2TUI_MAX_SCORE": str(best.puzzle.max_score),
            "E2TUI_SECONDS": f"{best.improvement.seconds:.3f}",
            "E2TUI_SOURCE": sanitise_text(best.improvement.source),
            "E2TUI_PUZZLE": sanitise_text(best.puzzle.name),
            "E2TUI_SEED": str(best.seed),
            "E2TUI_URL": build_bucas_link(best.puzzle, best.board) or "",
            "E2TUI_BOARD": str(best.board_path or ""),
            "E2TUI_RUN_DIR": str(self._directory.path) if self._directory else "",
        }

    def _wait_for_exit(self, process: subprocess.Popen[bytes]) -> int | None:
        """Return the exit status, or None after a timeout."""
        reaper = threading.Thread(target=process.wait, name="e2tui-hook-wait", daemon=True)
        reaper.start()
        deadline = time.monotonic() + COMMAND_TIMEOUT_SECONDS
        while reaper.is_alive() and time.monotonic() < deadline:
            if self._closed.is_set():
                deadline = min(deadline, time.monotonic() + CLOSE_TIMEOUT_SECONDS)
            reaper.join(POLL_INTERVAL_SECONDS)
        return process.returncode

    def _report_failure(self, cause: str) -> None:
        if not self._has_failed:
            self._notify(f"The --on-improvement command {cause}")
        self._has_failed = True
