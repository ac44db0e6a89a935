"""The progress of a batch, which its process writes for `runs`, `attach` and `stop`."""

from datetime import datetime

import msgspec

from e2tui.errors import UserError
from e2tui.rendering.text import format_duration
from e2tui.storage.run_directory import RunDirectory
from e2tui.system.atomic_write import write_atomically

BATCH_COMPLETE = "complete"
"""The stop reason of a batch whose runs have all finished or failed."""


class BatchStatus(msgspec.Struct, frozen=True, kw_only=True):
    """It describes the latest `batch` command in a directory. Fields may only be added."""

    created: datetime
    puzzles: tuple[str, ...]
    rules: tuple[str, ...]
    total: int
    finished: int
    """The runs that are stored or have failed."""
    running: int = 0
    failed: int = 0
    seconds: float = 0.0
    seconds_left: float | None = None
    score: int | None = None
    max_score: int | None = None
    """Both scores are None if the batch has several puzzles."""
    stopped: str | None = None

    @property
    def fraction(self) -> float:
        return min(self.finished / max(self.total, 1), 1.0)

    def describe_progress(self) -> str:
        text = f"{self.finished:,}/{self.total:,} done, {self.running} running"
        text += f", {self.failed} failed" if self.failed else ""
        text += f", {format_duration(self.seconds)} spent"
        if self.seconds_left is not None:
            text += f", {format_duration(self.seconds_left)} left"
        return text


def write_batch_status(directory: RunDirectory, status: BatchStatus) -> None:
    write_atomically(directory.batch_status_path, msgspec.json.encode(status), durable=False)


def read_batch_status(directory: RunDirectory) -> BatchStatus:
    path = directory.batch_status_path
    try:
        return msgspec.json.decode(path.read_bytes(), type=BatchStatus)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"cannot read {path}: {error}") from error
