"""The checkpoint section that summarises a ladder's samples in bounded memory.

This is a stored format: only add fields to it.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import msgspec

MAX_BATCHES, BATCHES_PER_BLOCK = 512, 8
"""At `MAX_BATCHES`, neighbouring batches merge in pairs, and so do blocks."""
PATH_ROUNDS = 200
TRACE_COLUMNS = ("round", "rung", "temperature", "energy", "replica")


class TraceSample(NamedTuple):
    """The ladder after one round's swaps. The lists start at the coldest rung."""

    round: int
    temperatures: list[float]
    energies: list[int]
    replicas: list[int]

    def list_rows(self) -> list[tuple[int, int, float, int, int]]:
        """Return a row of `TRACE_COLUMNS` for each rung. Rungs and replicas count from 1."""
        return [
            (self.round, rung + 1, temperature, self.energies[rung], self.replicas[rung] + 1)
            for rung, temperature in enumerate(self.temperatures)
        ]


class RoundTripState(msgspec.Struct):
    start_rounds: list[int | None]
    """For each replica, the round in which its current trip left the coldest rung."""
    count: int = 0
    total_rounds: int = 0
    min_rounds: int | None = None
    max_rounds: int | None = None

    def record_coldest_replica(self, replica: int, round_number: int, is_complete: bool) -> None:
        """Record that `replica` is on the coldest rung, which ends a trip if `is_complete`."""
        start_round = self.start_rounds[replica]
        if start_round is not None and is_complete:
            duration = round_number - start_round
            self.count, self.total_rounds = self.count + 1, self.total_rounds + duration
            self.min_rounds = min(self.min_rounds or duration, duration)
            self.max_rounds = max(self.max_rounds or duration, duration)
        if start_round is None or is_complete:
            self.start_rounds[replica] = round_number


class SampleState(msgspec.Struct):
    """The samples since the temperatures last changed. Inner lists start at the coldest rung."""

    temperatures: list[float]
    replicas: list[int]
    """The index of the replica on each rung."""
    round_trips: RoundTripState
    thin: int
    discards_first_half: bool
    """Whether estimates omit the first half of the samples, in place of a burn-in."""
    start_round: int | None
    """The last round before sampling began, or None until the burn-in has ended."""
    sample_count: int = 0
    batch_size: int = 1
    energy_sums: list[list[int]] = []
    square_sums: list[list[int]] = []
    """The sums of E and of E² over each batch of consecutive samples."""
    histograms: list[list[dict[int, int]]] = []
    """The number of samples at each energy, for each block of consecutive batches."""
    paths: list[list[int]] = []
    """The value of `replicas` in each of the last `PATH_ROUNDS` rounds."""
    burn_in_progress: float = 0.0
    """The fraction of the burn-in that has passed."""

    @property
    def last_sample_round(self) -> int:
        """The round of the latest sample, or 0 if there is none."""
        return self.sample_count and (self.start_round or 0) + self.sample_count * self.thin

    def add_path_step(self) -> None:
        self.paths.append(self.replicas)
        del self.paths[:-PATH_ROUNDS]

    def add_sample(self, energies: Sequence[int]) -> None:
        if self.sample_count % self.batch_size == 0:
            self._start_batch()
        sums, squares, histograms = self.energy_sums[-1], self.square_sums[-1], self.histograms[-1]
        for rung, energy in enumerate(energies):
            sums[rung] += energy
            squares[rung] += energy * energy
            histograms[rung][energy] = histograms[rung].get(energy, 0) + 1
        self.sample_count += 1

    def _start_batch(self) -> None:
        if len(self.energy_sums) == MAX_BATCHES:
            self.batch_size *= 2
            self.energy_sums = _merge_sums(self.energy_sums)
            self.square_sums = _merge_sums(self.square_sums)
            self.histograms = [
                [
                    dict(Counter(first) + Counter(second))
                    for first, second in zip(*pair, strict=True)
                ]
                for pair in batched(self.histograms, 2, strict=True)
            ]
        if len(self.energy_sums) % BATCHES_PER_BLOCK == 0:
            self.histograms.append([{} for _ in self.temperatures])
        self.energy_sums.append([0] * len(self.temperatures))
        self.square_sums.append([0] * len(self.temperatures))


def _merge_sums(sums: list[list[int]]) -> list[list[int]]:
    return [list(map(sum, zip(*pair, strict=True))) for pair in batched(sums, 2, strict=True)]
