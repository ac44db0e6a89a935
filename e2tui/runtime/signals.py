"""Converts termination signals into a clean stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from e2tui.search.status import StopReason

STOP_REASONS = {
    signal.SIGINT: StopReason.INTERRUPTED,
    signal.SIGTERM: StopReason.TERMINATED,
    signal.SIGHUP: StopReason.HANG_UP,
}


@contextmanager
def stop_on_signals(stop: Callable[[str], None]) -> Iterator[list[signal.Signals]]:
    """Call `stop` with the reason for each signal, and yield the list of signals received."""
    received: list[signal.Signals] = []

    def handle_signal(signal_number: int, _: object) -> None:
        received.append(signal.Signals(signal_number))
        stop(STOP_REASONS[received[-1]])

    # Python lets only the main thread handle signals.
    handled = set(STOP_REASONS) if threading.current_thread() is threading.main_thread() else set()
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # As under nohup.
        handled.discard(signal.SIGHUP)
    previous_handlers = {number: signal.signal(number, handle_signal) for number in handled}
    try:
        yield received
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
