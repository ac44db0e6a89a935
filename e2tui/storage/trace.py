"""Appends a sampler's trace to a CSV file, which a resumed run truncates to its checkpoint."""

import mmap
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from e2tui.search.local.sample_state import TRACE_COLUMNS, TraceSample
from e2tui.storage.run_directory import RunDirectory

_HEADER, _ROW_FORMAT = f"{','.join(TRACE_COLUMNS)}\n".encode(), b"%d,%d,%r,%d,%d\n"
MAX_PENDING_BYTES = 16 << 20
"""While the disk rejects writes, at most this much of the trace waits in memory."""


class TraceWriter:
    """Writes to a locked directory. No checkpoint is written before the rows that it counts."""

    def __init__(
        self, directory: RunDirectory, last_round: int, notify: Callable[[str], None]
    ) -> None:
        """`last_round` is the round of the checkpoint's latest sample, or 0."""
        self._directory, self._last_round, self._notify = directory, last_round, notify
        self._pending = bytearray()
        self._is_truncated = self._is_dropping = False
        directory.before_checkpoint = self._synchronise

    def append_samples(self, samples: Iterable[TraceSample]) -> None:
        if len(self._pending) < MAX_PENDING_BYTES:
            rows = (row for sample in samples for row in sample.list_rows())
            self._pending += b"".join(_ROW_FORMAT % row for row in rows)
        elif not self._is_dropping:
            self._is_dropping = True
            self._notify(f"Cannot write {self._directory.trace_path}, so it will lack some rounds")
        if self._pending:
            with suppress(OSError):  # The next checkpoint retries, and reports the error.
                self._write_pending()

    def _write_pending(self) -> None:
        if not self._is_truncated:
            self._truncate_to_checkpoint()
        self._directory.append_lines(self._directory.trace_path, bytes(self._pending))
        self._pending.clear()

    def _synchronise(self) -> None:
        self._write_pending()
        with self._directory.open(self._directory.trace_path, "ab") as file:
            os.fsync(file.fileno())

    def _truncate_to_checkpoint(self) -> None:
        """Remove an incomplete last line, and the rows that a killed run wrote after saving."""
        path, end, kept_round = self._directory.trace_path, 0, 0
        with suppress(FileNotFoundError), self._directory.open(path, "r+b") as file:
            if file.seek(0, os.SEEK_END):
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    end, kept_round = self._find_checkpoint_end(content)
                file.truncate(end)
        self._is_truncated = True
        if not end:
            self._pending[:0] = _HEADER
        if kept_round < self._last_round:
            self._notify(f"{path} lacks the rounds from {kept_round + 1} to {self._last_round}")

    def _find_checkpoint_end(self, content: mmap.mmap) -> tuple[int, int]:
        """Return the offset after the last row to keep, and that row's round, or 0."""
        end = content.rfind(b"\n", 0) + 1
        while end:
            start = content.rfind(b"\n", 0, end - 1) + 1
            field = content[start:end].partition(b",")[0]
            if not field.isdigit() or int(field) <= self._last_round:
                return end, int(field) if field.isdigit() else 0
            end = start
        return 0, 0
