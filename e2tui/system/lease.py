"""A lock for file systems that do not support `flock`, such as some NFS and Lustre mounts.

The holder records its host and process in a file and refreshes the file's modification time. On
the same host the process table tells whether it is alive; other hosts use that time.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
import psutil

REFRESH_INTERVAL_SECONDS = 5.0
LEASE_TIMEOUT_SECONDS = 90.0
"""This exceeds the 60 seconds for which an NFS client may cache a file's attributes."""
TAKEOVER_DELAY_SECONDS = 0.2
START_TIME_TOLERANCE_SECONDS = 60.0
"""The start time detects a reused pid, but shifts when the system clock is adjusted."""


class _Holder(msgspec.Struct):
    host: str
    pid: int
    start_time: float


def is_leased(path: Path) -> bool:
    """Return whether a live process holds the lease file `path`."""
    try:
        with path.open("rb") as file:
            record, modified_time = file.read(), os.fstat(file.fileno()).st_mtime
    except OSError:
        return False
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        holder = msgspec.json.decode(record, type=_Holder)
        if holder.host == socket.gethostname():
            return _is_alive(holder)
    return time.time() - modified_time < LEASE_TIMEOUT_SECONDS


@contextmanager
def hold_lease(path: Path, directory_fd: int) -> Iterator[None]:
    """Hold the lease `path` in `directory_fd`, or raise `FileExistsError` if it is taken."""
    is_takeover = path.exists() and not is_leased(path)
    if is_takeover:
        with suppress(FileNotFoundError):
            os.unlink(path.name, dir_fd=directory_fd)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(path.name, flags, 0o666, dir_fd=directory_fd)

    def is_owner() -> bool:
        with suppress(OSError):
            current = os.stat(path.name, dir_fd=directory_fd)
            return os.path.samestat(current, os.fstat(descriptor))
        return False

    stop_event = threading.Event()
    refresher = threading.Thread(target=_refresh_lease, args=(descriptor, stop_event), daemon=True)
    try:
        holder = _Holder(socket.gethostname(), os.getpid(), psutil.Process().create_time())
        with suppress(OSError):  # On a full disk the empty file is a lease that can only expire.
            os.write(descriptor, msgspec.json.encode(holder))
            os.fsync(descriptor)
        if is_takeover:  # Of two processes that remove a stale lease at once, the later one wins.
            time.sleep(TAKEOVER_DELAY_SECONDS)
            if not is_owner():
                raise FileExistsError(path.name)
        refresher.start()
        yield
    finally:
        stop_event.set()
        if refresher.is_alive():
            refresher.join()
        should_remove = is_owner()
        with suppress(OSError):
            os.close(descriptor)
            if should_remove:
                os.unlink(path.name, dir_fd=directory_fd)


def _is_alive(holder: _Holder) -> bool:
    try:
        process = psutil.Process(holder.pid)
        start_time_error = abs(process.create_time() - holder.start_time)
        is_zombie = process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)
    return not is_zombie and start_time_error < START_TIME_TOLERANCE_SECONDS


def _refresh_lease(descriptor: int, stop_event: threading.Event) -> None:
    while not stop_event.wait(REFRESH_INTERVAL_SECONDS):
        with suppress(OSError):
            os.utime(descriptor)
