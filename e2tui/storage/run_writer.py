"""Saves a run. A disk error is reported once and never stops the search."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from e2tui.errors import UserError
from e2tui.io.formats.board_json import encode_board
from e2tui.io.loading import load_board
from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.status import Improvement
from e2tui.storage.board_log import BoardLog
from e2tui.storage.checkpoint import Checkpoint
from e2tui.storage.event_log import Event, append_event, truncate_partial_line
from e2tui.storage.kept_boards import KeptBoard, encode_boards
from e2tui.storage.run_directory import RunDirectory

RECOVERED = "recovered board"
"""The `source` of a board that was saved after the last checkpoint of a killed run."""


class RunWriter:
    """Writes to a directory that this process has locked. Without a directory it writes nothing."""

    def __init__(
        self, directory: RunDirectory | None, board_log: BoardLog, notify: Callable[[str], None]
    ) -> None:
        self._is_failing = False
        self._directory, self._board_log = directory, board_log
        self._notify = notify
        self._saved_best: Board | None = None
        self._try_write(truncate_partial_line)
        self._try_write(board_log.restore)

    @property
    def working(self) -> bool:
        return self._directory is not None and not self._is_failing

    def log(self, event: Event) -> None:
        self._try_write(lambda directory: append_event(directory, event))

    def save_best(self, puzzle: Puzzle, board: Board) -> None:
        if self._try_write(lambda directory: directory.write_best(encode_board(puzzle, board))):
            self._saved_best = board

    def save_boards(self, *, compact: bool = False) -> bool:
        return self._try_write(lambda directory: self._board_log.write(directory, compact=compact))

    def save(self, checkpoint: Checkpoint) -> None:
        if checkpoint.best is not None and checkpoint.best != self._saved_best:
            self.save_best(checkpoint.puzzle, checkpoint.best)
        written = self._try_write(lambda directory: directory.write_checkpoint(checkpoint))
        written &= self.save_boards(compact=checkpoint.stopped is not None)
        if self._directory is not None and written and checkpoint.best == self._saved_best:
            self._directory.remove(self._directory.unsaved_marker_path)
            if self._is_failing:
                self._is_failing = False
                self._notify("The disk is writable again, and the run is saved")

    def _try_write(self, write: Callable[[RunDirectory], None]) -> bool:
        if self._directory is None:
            return False
        try:
            write(self._directory)
        except OSError as error:
            if not self._is_failing:
                self._is_failing = True
                with suppress(OSError):
                    self._directory.open(self._directory.unsaved_marker_path, "ab").close()
                self._notify(f"Cannot save in {self._directory.path}: {error.strerror}")
            return False
        return True


def save_temporary_copy(
    name: str, checkpoint: Checkpoint, kept_boards: Iterable[KeptBoard]
) -> RunDirectory:
    """Save a run whose own directory cannot be written in a new temporary directory."""
    assert checkpoint.best is not None
    directory = RunDirectory(Path(tempfile.mkdtemp(prefix=f"{name[:20]}-rescued-")))
    directory.lock()
    try:
        directory.write_best(encode_board(checkpoint.puzzle, checkpoint.best))
        directory.write_checkpoint(checkpoint)
        data = encode_boards(checkpoint.puzzle, kept_boards, is_file_start=True)
        directory.write_boards(data, durable=True)
    finally:
        directory.unlock()
    return directory


def recover_best(directory: RunDirectory, checkpoint: Checkpoint) -> Checkpoint:
    """Return `checkpoint` updated with `best.json`, if that holds a better board."""
    try:
        board = load_board(str(directory.best_path), checkpoint.puzzle)
        checkpoint.build_search_puzzle().check_board(board)
    except UserError:
        return checkpoint
    score = checkpoint.puzzle.compute_score(board)
    if checkpoint.best is not None and score <= checkpoint.score:
        return checkpoint
    improvements = (*checkpoint.improvements, Improvement(checkpoint.seconds, score, RECOVERED))
    return msgspec.structs.replace(checkpoint, best=board, improvements=improvements)
