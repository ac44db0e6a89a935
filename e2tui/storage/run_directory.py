"""A run directory: its file paths, its lock and its atomic writes."""

import errno
import fcntl
import os
import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from e2tui.errors import UserError
from e2tui.storage import checkpoint as checkpoint_format
from e2tui.storage.checkpoint import Checkpoint, CorruptCheckpointError
from e2tui.system.atomic_write import remove_temporary_files, write_atomically
lazy from e2tui.system.lease import hold_lease, is_leased

LOCK_TIMEOUT_SECONDS = 1.0
"""This outlasts a listing that probes the lock, and a solver process that is exiting."""
FLOCK_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint_path = path / "checkpoint.json"
        self.previous_checkpoint_path = path / "checkpoint.previous.json"
        self.best_path = path / "best.json"
        self.boards_path = path / "boards.jsonl"
        self.damaged_boards_path = path / "boards.damaged.jsonl"
        self.events_path = path / "events.jsonl"
        self.trace_path = path / "trace.csv"
        self.batch_status_path = path / "batch-status.json"
        self.errors_path = path / "errors.log"
        self.socket_path = path / "socket"
        self.lock_path = path / "lock"
        self.lease_path = path / ".e2tui-lease"
        self.unsaved_marker_path = path / "unsaved"
        """This file marks that the latest save failed. It is empty, so it needs no disk block."""
        self.before_checkpoint: Callable[[], None] = lambda: None
        """Makes durable the other data that a checkpoint counts on, or raises `OSError`."""
        self._lock_resources = ExitStack()
        self._descriptor = self._lock_descriptor = -1
        self._checkpoint_is_valid = False

    def contains_run(self) -> bool:
        # Unlike Path.exists, this returns False for a directory that cannot be read.
        paths = self.checkpoint_path, self.previous_checkpoint_path
        return any(os.access(path, os.F_OK) for path in paths)

    def has_batch_status(self) -> bool:
        return os.access(self.batch_status_path, os.F_OK) and not self.contains_run()

    def is_listable(self) -> bool:
        """Return whether `e2tui runs` can describe the directory, as a run or as a batch."""
        return self.contains_run() or self.has_batch_status()

    def lock(self) -> None:
        """Acquire the exclusive write lock. The kernel releases it however this process ends."""
        with ExitStack() as resources:
            self._descriptor = os.open(self.path, os.O_RDONLY)
            resources.callback(os.close, self._descriptor)
            file = resources.enter_context(self.open(self.lock_path, "ab"))
            deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
            while not self._try_acquire(file, resources):
                if time.monotonic() > deadline:
                    raise UserError(f"{self.path} is in use by a live run: attach to it or stop it")
                time.sleep(0.02)
            self._lock_descriptor = file.fileno()
            os.utime(self._lock_descriptor)  # The mtime orders runs by their last start.
            remove_temporary_files(self.path)
            self._lock_resources = resources.pop_all()

    def _try_acquire(self, file: BinaryIO, resources: ExitStack) -> bool:
        try:
            return _try_lock(file, fcntl.LOCK_EX) and not self._has_live_lease()
        except OSError as error:
            if error.errno not in FLOCK_UNSUPPORTED:
                raise
        try:
            resources.enter_context(hold_lease(self.lease_path, self._descriptor))
        except FileExistsError:
            return False
        return True

    def _has_live_lease(self) -> bool:
        """Return whether a lease is held, as by a host whose mount lacks `flock`."""
        return os.access(self.lease_path, os.F_OK) and is_leased(self.lease_path)

    def unlock(self) -> None:
        with suppress(OSError):  # Closing a deleted NFS file gives ESTALE.
            self._lock_resources.close()
        self._descriptor = self._lock_descriptor = -1

    def open(self, path: Path, mode: Literal["ab", "rb", "wb", "r+b"]) -> BinaryIO:
        """Open a file in the directory that was locked, even if that has since been moved."""

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NOFOLLOW, 0o666, dir_fd=self._descriptor)

        return open(path.name, mode, opener=opener)

    def append_lines(self, path: Path, data: bytes) -> None:
        """Append complete lines. On a full disk, append nothing and raise `OSError`."""
        with self.open(path, "ab") as file:
            end = file.tell()
            if os.write(file.fileno(), data) < len(data):
                file.truncate(end)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def remove(self, path: Path) -> None:
        with suppress(OSError):
            os.unlink(path.name, dir_fd=self._descriptor)

    def was_deleted(self) -> bool:
        """Check for deletion by name, since NFS renames a deleted file that is still open."""
        try:
            current = os.stat(self.lock_path.name, dir_fd=self._descriptor)
            return not os.path.samestat(current, os.fstat(self._lock_descriptor))
        except OSError as error:  # After any other error, a network mount may recover.
            return error.errno in (errno.ENOENT, errno.ESTALE)

    def is_live(self) -> bool:
        if self._has_live_lease():
            return True
        try:
            with self.lock_path.open("rb") as file:
                return not _try_lock(file, fcntl.LOCK_SH)
        except OSError:
            return False

    def read_checkpoint(self) -> tuple[Checkpoint, str | None]:
        """Return the newest valid checkpoint, with a notice if a newer one is damaged."""
        try:
            checkpoint = _read_checkpoint_file(self.checkpoint_path)
        except CorruptCheckpointError as error:
            notice = f"{self.checkpoint_path} is damaged ({error})"
            # A process that is killed between the two renames of a save leaves only the backup.
            is_missing = isinstance(error.__cause__, FileNotFoundError)
        else:
            self._checkpoint_is_valid = True
            return checkpoint, None
        try:
            previous = _read_checkpoint_file(self.previous_checkpoint_path)
            fallback_notice = f"{notice}: falling back to the previous checkpoint"
            return previous, None if is_missing else fallback_notice
        except CorruptCheckpointError as error:
            message = f"{notice}, and so is the previous one"
            if self.best_path.exists():
                message += f"; continue with: {self.format_restart_command()}"
            raise UserError(message) from error

    def format_restart_command(self) -> str:
        """Return the command that starts a new run from this run's best board, puzzle and pins."""
        best = shlex.quote(str(self.best_path))
        return f"e2tui run {best} --start {best}"

    def write_checkpoint(self, checkpoint: Checkpoint) -> None:
        self.before_checkpoint()
        # A corrupt checkpoint must not replace the valid backup.
        backup = Path(self.previous_checkpoint_path.name) if self._checkpoint_is_valid else None
        path, data = (
            Path(self.checkpoint_path.name),
            checkpoint_format.encode_checkpoint(checkpoint),
        )
        write_atomically(path, data, backup_path=backup, directory_fd=self._descriptor)
        self._checkpoint_is_valid = True

    def write_boards(self, data: bytes, *, durable: bool, is_damaged: bool = False) -> None:
        """Replace the kept boards. A file that `is_damaged` is renamed, not overwritten."""
        path = Path(self.boards_path.name)
        backup = Path(self.damaged_boards_path.name) if is_damaged else None
        write_atomically(
            path, data, durable=durable, backup_path=backup, directory_fd=self._descriptor
        )

    def write_best(self, data: bytes) -> None:
        # Improvements come in bursts, so this skips fsync. The next checkpoint is durable.
        path = Path(self.best_path.name)
        write_atomically(path, data, durable=False, directory_fd=self._descriptor)


def _try_lock(file: BinaryIO, operation: int) -> bool:
    try:
        fcntl.flock(file, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read_checkpoint_file(path: Path) -> Checkpoint:
    try:
        return checkpoint_format.decode_checkpoint(path.read_bytes())
    except OSError as error:
        raise CorruptCheckpointError(error.strerror) from error
