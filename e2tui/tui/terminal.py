"""Exit signals, hang-ups and job control, which Textual does not handle."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

EXIT_TIMEOUT_SECONDS = 1.0
_FOREGROUND_POLL_SECONDS = 0.05
_EXIT_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT)


@contextmanager
def handle_exit_signals(on_signal: Callable[[int], object]) -> Iterator[None]:
    """Call `on_signal`, from another thread, on a signal or a hang-up.

    A stalled terminal blocks Textual's event loop, so the process exits if the `with` block has
    not ended after `EXIT_TIMEOUT_SECONDS`. A solver saves and stops when that closes its socket.
    """
    read_fd, write_fd = os.pipe()
    ended = threading.Event()

    def watch_signals() -> None:
        signal_number = _wait_for_signal(read_fd)
        if not ended.is_set():
            on_signal(signal_number)
        if not ended.wait(EXIT_TIMEOUT_SECONDS):
            os._exit(128 + signal_number)

    def write_signal(signal_number: int, _: object) -> None:
        os.write(write_fd, bytes([signal_number]))

    previous_handlers = {number: signal.signal(number, write_signal) for number in _EXIT_SIGNALS}
    watcher = threading.Thread(target=watch_signals, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        os.write(write_fd, b"\0")
        watcher.join()
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
        os.close(read_fd)
        os.close(write_fd)


def stop_process(pid: int) -> None:
    """Send SIGTSTP to `pid`, this process or its group, and return once it is continued.

    The kernel discards the signal where no shell could continue it, as under `ssh -t`.
    """
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(pid, signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, handler)


def wait_for_foreground() -> None:
    """Wait for `fg` after `bg`. Polling, unlike stopping again, lets `kill %1` take effect."""
    with suppress(OSError):  # There is no controlling terminal.
        while os.tcgetpgrp(0) != os.getpgrp():
            time.sleep(_FOREGROUND_POLL_SECONDS)


def _wait_for_signal(read_fd: int) -> int:
    """Return the next signal. `poll` also detects a hang-up that sends none, as under nohup."""
    poller = select.poll()
    poller.register(read_fd, select.POLLIN)
    poller.register(0, 0)
    poller.poll()
    if os.isatty(0):
        return os.read(read_fd, 1)[0]
    _redirect_to_null()
    return signal.SIGHUP


def _redirect_to_null() -> None:
    """Redirect the standard streams to /dev/null, since writes to a closed terminal fail."""
    null_fd = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null_fd, descriptor)
    os.close(null_fd)
