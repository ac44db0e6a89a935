"""Writes a run's trace, and computes its diagnostics for viewers and for the result."""

import time
from collections.abc import Callable

import msgspec

from e2tui.analysis.estimates import Diagnostics
from e2tui.runtime.searcher import Searcher
from e2tui.search.registry import METHODS
from e2tui.search.status import StopReason
from e2tui.storage.checkpoint import Checkpoint
from e2tui.storage.run_directory import RunDirectory
lazy from e2tui.analysis.diagnostics import compute_diagnostics
lazy from e2tui.analysis.landscape import analyse_samples
lazy from e2tui.analysis.samples import read_samples
lazy from e2tui.storage.trace import TraceWriter

MIN_REFRESH_SECONDS, MAX_REFRESH_SECONDS, MAX_REFRESH_TIME_FRACTION = 0.5, 10.0, 0.005
_URGENT_STOP_REASONS = {StopReason.TERMINATED, StopReason.HANG_UP, StopReason.OUT_OF_MEMORY}
"""After these, the process must exit without the seconds that the landscape can take."""


class SampleMonitor:
    """It does nothing for a method that records no samples."""

    def __init__(
        self, origin: Checkpoint, directory: RunDirectory | None, notify: Callable[[str], None]
    ) -> None:
        method = METHODS[origin.settings.method]
        self._origin, self._records_samples = origin, "samples" in method.state
        self._is_sampler = self._records_samples and not method.is_optimiser
        self.diagnostics: Diagnostics | None = None
        self._refresh_time = self._refresh_cpu_seconds = 0.0
        self._trace: TraceWriter | None = None
        if self._is_sampler and directory is not None:
            samples = read_samples(origin.search)
            self._trace = TraceWriter(
                directory, samples.last_sample_round if samples else 0, notify
            )

    def write_trace(self, search: Searcher) -> None:
        samples = search.take_samples()
        if self._trace is not None:
            self._trace.append_samples(samples)

    def refresh_diagnostics(self, search: Searcher | None) -> None:
        """Update `diagnostics` for a viewer, unless that would exceed its share of the time."""
        start_time = time.monotonic()
        if search and self._records_samples and start_time >= self._refresh_time:
            start_cpu_time = time.thread_time()
            samples = read_samples(search.get_state())
            self.diagnostics = compute_diagnostics(samples) if samples else None
            # One slow refresh, such as the one that imports emcee, does not delay the next.
            cpu_seconds = time.thread_time() - start_cpu_time
            interval = min(cpu_seconds, self._refresh_cpu_seconds) / MAX_REFRESH_TIME_FRACTION
            self._refresh_cpu_seconds = cpu_seconds
            self._refresh_time = start_time + min(
                max(interval, MIN_REFRESH_SECONDS), MAX_REFRESH_SECONDS
            )

    def finish_diagnostics(
        self, search: Searcher | None, stored_state: msgspec.Raw, stop_reason: str | None
    ) -> None:
        """Set the final `diagnostics`. Without `search`, they come from `stored_state`."""
        if not self._records_samples:
            return
        samples = read_samples(search.get_state() if search else stored_state)
        if samples and self._is_sampler and stop_reason not in _URGENT_STOP_REASONS:
            puzzle = self._origin.build_search_puzzle()
            self.diagnostics = analyse_samples(puzzle, samples, self._origin.seed)
        else:
            self.diagnostics = compute_diagnostics(samples) if samples else None
