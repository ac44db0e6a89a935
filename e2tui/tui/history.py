"""The recent history of a run, sampled from the snapshots that a viewer has received."""

from collections import deque
from typing import NamedTuple

from e2tui.runtime.snapshot import Snapshot

_SAMPLE_INTERVAL_SECONDS = 0.15
_MAX_SAMPLES, _SAMPLES_PER_SCROLL, _SPEED_WINDOW_SAMPLES = 600, 4, 12
_SMOOTHING_FACTOR = 0.3
"""A rung's energy jumps with every swap, so plots show a moving average over about a second."""


class HistorySample(NamedTuple):
    seconds: float
    moves: int
    placements: int
    energies: tuple[float, ...]
    """The smoothed energy of each chain, and then of the ghost."""
    acceptance: float
    """The acceptance rate of the first chain."""

    def compute_speeds_since(self, old: HistorySample) -> tuple[float, float]:
        """Return the moves and placements per second since the sample `old`."""
        seconds = self.seconds - old.seconds
        return (self.moves - old.moves) / seconds, (self.placements - old.placements) / seconds


class StatusHistory:
    def __init__(self) -> None:
        self._samples: deque[HistorySample] = deque(maxlen=_MAX_SAMPLES)
        self._sample_count = 0

    def add_snapshot(self, snapshot: Snapshot) -> None:
        status, previous = snapshot.status, self._samples[-1] if self._samples else None
        # The first sample is delayed, since the initial random boards would dominate the scale.
        due_time = (previous.seconds if previous else 0) + _SAMPLE_INTERVAL_SECONDS
        if status is None or snapshot.seconds < due_time:
            return
        ghost = status.ladder.ghost if status.ladder else None
        energies = [float(chain.energy) for chain in (*status.chains, ghost) if chain]
        if previous and len(previous.energies) == len(energies):
            pairs = zip(previous.energies, energies, strict=True)
            energies = [old + _SMOOTHING_FACTOR * (new - old) for old, new in pairs]
        else:
            self._samples.clear()  # A rung was added or removed.
        acceptance = status.chains[0].acceptance if status.chains else 0.0
        counts = (snapshot.seconds, status.moves, status.placements)
        self._samples.append(HistorySample(*counts, tuple(energies), acceptance))
        self._sample_count += 1

    def get_recent_samples(self, count: int) -> list[HistorySample]:
        """Return up to `count` samples. They advance in groups, since a scroll resends a plot."""
        end = max(len(self._samples) - self._sample_count % _SAMPLES_PER_SCROLL, 1)
        return list(self._samples)[:end][-count:]

    def compute_speeds(self) -> tuple[float, float]:
        """Return the moves and placements per second over the last few seconds."""
        samples = list(self._samples)[-_SPEED_WINDOW_SAMPLES:]
        return samples[-1].compute_speeds_since(samples[0]) if len(samples) > 1 else (0.0, 0.0)
