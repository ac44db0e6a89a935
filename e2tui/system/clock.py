"""The clock for search time: monotonic, and stopped while the process is suspended.

SIGSTOP, a frozen cgroup and a paused virtual machine give no signal that a thread can rely on.
They do stop every thread, so a heartbeat that misses its interval reveals all of them.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

HEARTBEAT_INTERVAL_SECONDS = 0.05
MIN_SUSPENSION_SECONDS = 0.3
"""A longer gap between two readings of the clock is a suspension."""


class _ActiveClock:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._heartbeat_count = 0
        self._last_reading = time.perf_counter()
        self._suspended_seconds = 0.0

    def get_time(self) -> float:
        """Return seconds since an arbitrary origin, less suspensions in `exclude_suspensions`."""
        with self._lock:
            now = time.perf_counter()
            gap, self._last_reading = now - self._last_reading, now
            if self._heartbeat_count and gap > MIN_SUSPENSION_SECONDS:
                self._suspended_seconds += gap - HEARTBEAT_INTERVAL_SECONDS
            return now - self._suspended_seconds

    def run_heartbeat(self, stop_event: threading.Event) -> None:
        with self._lock:
            self.get_time()
            self._heartbeat_count += 1
        while not stop_event.wait(HEARTBEAT_INTERVAL_SECONDS):
            self.get_time()
        with self._lock:
            self._heartbeat_count -= 1


_clock = _ActiveClock()
get_active_time = _clock.get_time


@contextmanager
def exclude_suspensions() -> Iterator[None]:
    """Run the heartbeat thread that lets `get_active_time` detect suspensions. Reentrant."""
    stop_event = threading.Event()
    heartbeat = threading.Thread(
        target=_clock.run_heartbeat, args=(stop_event,), name="e2tui-clock", daemon=True
    )
    heartbeat.start()
    try:
        yield
    finally:
        stop_event.set()
        heartbeat.join()
