"""Standard output and error that are written by a thread, so that printing never blocks."""

import io
import os
import select
import sys
import threading
from collections import deque
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import TextIO

from e2tui.system.clock import get_active_time

CHUNK_BYTES = 4096
POLL_INTERVAL_SECONDS = 0.05
STALL_TIMEOUT_SECONDS = 3.0
"""A process that must exit waits this long for a stalled reader."""


class BackgroundWriter:
    """Writes queued data in order, and keeps it in memory for as long as the reader stalls."""

    def __init__(self, on_broken_pipe: Callable[[], None]) -> None:
        self.error: OSError | None = None
        """The error of the latest write, if that failed."""
        self._on_broken_pipe = on_broken_pipe
        self._chunks: deque[tuple[int, bytes]] = deque()
        self._changed = threading.Condition()
        self._progress_time = get_active_time()
        threading.Thread(target=self._write_chunks, name="e2tui-output", daemon=True).start()

    @property
    def is_idle(self) -> bool:
        return not self._chunks

    def enqueue(self, descriptor: int, data: bytes) -> None:
        with self._changed:
            self._progress_time = get_active_time()
            for offset in range(0, len(data), CHUNK_BYTES):
                self._chunks.append((descriptor, data[offset : offset + CHUNK_BYTES]))
            self._changed.notify_all()

    def drain(self, must_exit: Callable[[], bool]) -> bool:
        """Wait until everything is written, or until it stalls while `must_exit` is true."""
        with self._changed:
            while not self._changed.wait_for(lambda: self.is_idle, POLL_INTERVAL_SECONDS):
                if must_exit() and get_active_time() > self._progress_time + STALL_TIMEOUT_SECONDS:
                    return False
        return True

    def _write_chunks(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self.is_idle)
            try:
                _write_all(*self._chunks[0])
                self.error = None
            except OSError as error:  # A full disk under a log is no reason to stop searching.
                self.error = error
                if isinstance(error, BrokenPipeError):
                    self._on_broken_pipe()
            with self._changed:
                self._chunks.popleft()
                self._progress_time = get_active_time()
                self._changed.notify_all()


class _QueuedStream(io.RawIOBase):
    def __init__(self, descriptor: int, writer: BackgroundWriter) -> None:
        self._descriptor, self._writer = descriptor, writer

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def writable(self) -> bool:
        return True

    def write(self, buffer: Buffer, /) -> int:
        data = bytes(buffer)
        self._writer.enqueue(self._descriptor, data)
        return len(data)


@contextmanager
def write_in_background(
    on_broken_pipe: Callable[[], None], must_exit: Callable[[], bool]
) -> Iterator[BackgroundWriter]:
    """Queue `sys.stdout` and `sys.stderr`, and yield the writer of standard output.

    On exit it waits for the readers, and raises `OSError` if standard output could not be written.
    If a reader stalls while `must_exit` is true, the process exits with status 1.
    """
    output_writer = error_writer = BackgroundWriter(on_broken_pipe)
    # One queue keeps the order on a shared terminal. Otherwise neither may wait for the other.
    if not os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno()):
        error_writer = BackgroundWriter(lambda: None)
    try:
        with (
            redirect_stdout(_wrap_stream(sys.stdout, output_writer)),
            redirect_stderr(_wrap_stream(sys.stderr, error_writer)),
        ):
            yield output_writer
    finally:
        if not all([output_writer.drain(must_exit), error_writer.drain(must_exit)]):
            os._exit(1)  # An error message would block on the same reader.
    if output_writer.error is not None:
        raise output_writer.error


def _wrap_stream(stream: TextIO, writer: BackgroundWriter) -> TextIO:
    buffer = io.BufferedWriter(_QueuedStream(stream.fileno(), writer))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        with suppress(BlockingIOError):
            data = data[os.write(descriptor, data) :]
            continue
        select.select([], [descriptor], [])  # The descriptor was inherited as non-blocking.
