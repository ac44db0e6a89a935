"""A run's `boards.jsonl`. New boards are appended, and an atomic rewrite removes evicted ones."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from e2tui.puzzle.model import Puzzle
from e2tui.search.registry import Settings
from e2tui.storage.kept_boards import KeptBoard, KeptBoards, encode_boards
from e2tui.storage.run_directory import RunDirectory

MAX_EVICTED_RATIO = 0.25
"""The file is rewritten when its evicted boards exceed this fraction of the kept ones."""


class BoardLog:
    def __init__(self, puzzle: Puzzle, settings: Settings, notify: Callable[[str], None]) -> None:
        self.boards = KeptBoards(puzzle, settings)
        self._puzzle, self._notify = puzzle, notify
        self._is_restored = self._is_damaged = False
        self._is_durable = settings.keep is not None
        """Without --keep, each new best board causes a rewrite, which cannot wait for fsync."""
        self._unwritten: list[KeptBoard] = []
        self._line_count = 0
        """The lines of the file, or 0 if it must be rewritten."""
        self._is_compact = False
        """Whether the file holds exactly the kept boards, best first."""

    def restore(self, directory: RunDirectory) -> None:
        """Read the boards of a resumed run. A last line that a crash left incomplete is dropped."""
        with suppress(FileNotFoundError), directory.open(directory.boards_path, "rb") as file:
            lines = (line for line in file if line.endswith((b"\n", b"}")) and line.strip())
            if self.boards.restore_boards(lines):
                self._is_damaged = True
                self._notify(
                    f"{directory.boards_path} has lines that are not boards of this run, "
                    f"so it is kept as {directory.damaged_boards_path.name}"
                )
        self._is_restored = True

    def add_boards(self, packed_boards: Iterable[bytes], seconds: float) -> None:
        if added := self.boards.add_boards(packed_boards, seconds):
            self._is_compact = False
            if self._line_count:
                self._unwritten += added

    def write(self, directory: RunDirectory, *, compact: bool = False) -> None:
        """Append the new boards. With `compact`, leave only the kept boards, best first."""
        if not self._is_restored:  # A file that could not be read must not be overwritten.
            self.restore(directory)
        if self._is_compact:
            return
        unwritten, previous_count = self._unwritten, self._line_count
        line_count = previous_count + len(unwritten)
        self._unwritten, self._line_count = [], 0  # After an error, the next write is a rewrite.
        has_excess = line_count > (1 + MAX_EVICTED_RATIO) * len(self.boards)
        if compact or has_excess or not previous_count:
            data = encode_boards(self._puzzle, self.boards, is_file_start=True)
            directory.write_boards(data, durable=self._is_durable, is_damaged=self._is_damaged)
            line_count, self._is_compact, self._is_damaged = len(self.boards), True, False
        elif unwritten:
            data = encode_boards(self._puzzle, unwritten, is_file_start=False)
            directory.append_lines(directory.boards_path, data)
        self._line_count = line_count
