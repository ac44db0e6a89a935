"""A batch directory. results.jsonl is authoritative, and results.csv is derived from it."""

import csv
import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec

from e2tui.batch.records import FORMAT_VERSION, RunRecord, build_csv_row
from e2tui.errors import UserError
from e2tui.io.source import prefix_errors
from e2tui.storage.event_log import append_event, truncate_partial_line
from e2tui.storage.run_directory import RunDirectory
from e2tui.system.atomic_write import remove_temporary_files, write_atomically


class _RecordVersion(msgspec.Struct):
    format: int


class BatchDirectory(RunDirectory):
    """A directory with the lock and log of a run directory, whose events are finished runs."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.events_path = path / "results.jsonl"
        self.table_path = path / "results.csv"
        self.failures_path = path / "failures.log"
        self._stop_request_path = path / ".e2tui-stop"

    def request_stop(self) -> None:
        """Ask the live batch to stop. Unlike a signal, a file also works between machines."""
        self._stop_request_path.touch()

    def is_stop_requested(self) -> bool:
        return os.access(self._stop_request_path, os.F_OK)

    def contains_batch(self) -> bool:
        """Return whether this is an e2tui batch. Other tools also write a results.jsonl."""
        with suppress(OSError), self.events_path.open("rb") as lines:
            was_opened = self.lock_path.is_file() and (self.path / "boards").is_dir()
            return was_opened or any(map(_decode_record, lines))
        return False

    def read_records(self) -> list[RunRecord]:
        """Return the records ordered by arm and seed. A corrupt line counts as a missing run."""
        records_by_arm: dict[str, dict[int, RunRecord]] = {}
        with prefix_errors(str(self.events_path)), self.events_path.open("rb") as lines:
            for line in lines:
                if record := _decode_record(line):
                    records_by_arm.setdefault(record.arm, {})[record.seed] = record
        return [runs[seed] for runs in records_by_arm.values() for seed in sorted(runs)]

    @contextmanager
    def open_for_writing(
        self, notify: Callable[[str], None] = warnings.warn
    ) -> Iterator[list[RunRecord]]:
        """Acquire the exclusive write lock, and yield the existing records."""
        paths = (self.events_path, self.table_path, self.failures_path, self.checkpoint_path)
        for path in filter(Path.exists, () if self.contains_batch() else paths):
            raise UserError(f"{path} is not a batch's: choose another --out")
        with prefix_errors(f"the batch directory {self.path} (--out names another)"):
            (self.path / "boards").mkdir(parents=True, exist_ok=True)
            try:
                self.lock()
            except UserError:
                raise UserError("another batch is running in this directory") from None
        try:
            with prefix_errors(f"the batch directory {self.path} (--out names another)"):
                self.remove(self._stop_request_path)  # One that came too late for the last batch.
                for name in ("boards", "kept"):
                    remove_temporary_files(self.path / name)
                self.events_path.touch()
                truncate_partial_line(self)
            existing_records = self.read_records()
            self._write_table(existing_records, notify)
            self.failures_path.unlink(missing_ok=True)
            yield existing_records
            self._write_table(self.read_records(), notify)
        finally:
            self.remove(self._stop_request_path)
            self.unlock()

    def add_record(self, record: RunRecord, board: bytes, kept_lines: bytes = b"") -> None:
        """Write the boards, then the record, so that a kill in between only repeats the run."""
        with prefix_errors(f"cannot save in {self.path}"):
            board_path = self.path / record.board
            board_path.parent.mkdir(exist_ok=True)
            write_atomically(board_path, board, durable=False)
            if kept_lines:
                kept_path = self.path / "kept" / f"{board_path.stem}.jsonl"
                kept_path.parent.mkdir(exist_ok=True)
                write_atomically(kept_path, kept_lines, durable=False)
            append_event(self, msgspec.to_builtins(record))
            self._append_row(record)

    def _append_row(self, record: RunRecord) -> None:
        """Append a row to results.csv, rolling back a failed write to leave no partial row."""
        size = self.table_path.stat().st_size if self.table_path.exists() else 0
        try:
            with self.table_path.open("ab") as table:
                table.write(_encode_csv([record], header=size == 0))
        except OSError:
            os.truncate(self.table_path, size)
            raise

    def add_failure(self, message: str) -> None:
        with prefix_errors(f"cannot save in {self.path}"), self.failures_path.open("ab") as file:
            file.write(f"{message}\n".encode(errors="replace"))

    def _write_table(self, records: list[RunRecord], notify: Callable[[str], None]) -> None:
        """Regenerate results.csv. An old one with content that would be lost is kept beside it."""
        data, backup_path = _encode_csv(records, header=True), None
        with prefix_errors(f"cannot save in {self.path}"):
            if self.table_path.exists() and not _is_subtable(self.table_path.read_bytes(), data):
                paths = (self.path / f"results.backup-{number}.csv" for number in count(1))
                backup_path = next(path for path in paths if not path.exists())
            write_atomically(self.table_path, data, backup_path=backup_path)
        if backup_path:
            notify(f"results.csv differed from results.jsonl, so it is kept as {backup_path}")


def _is_subtable(old_csv: bytes, new_csv: bytes) -> bool:
    """Return whether every row of `old_csv` is in `new_csv`, which may have more columns."""
    old_rows, new_rows = (
        csv.DictReader(io.StringIO(data.decode(errors="replace"), newline=""))
        for data in (old_csv, new_csv)
    )
    try:
        columns = old_rows.fieldnames or ()
        expected = {tuple(row.get(column) for column in columns) for row in new_rows}
        return all(len(row) == len(columns) and tuple(row.values()) in expected for row in old_rows)
    except csv.Error:
        return False


def _decode_record(line: bytes) -> RunRecord | None:
    try:
        version = msgspec.json.decode(line, type=_RecordVersion).format
        if version > FORMAT_VERSION:
            raise UserError(f"results of format {version} need a newer e2tui")
        return msgspec.json.decode(line, type=RunRecord)
    except msgspec.DecodeError, UnicodeDecodeError:
        return None


def _encode_csv(records: Iterable[RunRecord], *, header: bool) -> bytes:
    rows, text = [*map(build_csv_row, records)], io.StringIO()
    writer = csv.writer(text)
    if header and rows:
        writer.writerow(rows[0])
    writer.writerows(row.values() for row in rows)
    return text.getvalue().encode()
