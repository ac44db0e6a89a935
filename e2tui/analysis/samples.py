"""Reads the samples in a search's state, as arrays."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from e2tui.search.local.sample_state import BATCHES_PER_BLOCK, SampleState
from e2tui.search.state import NO_STATE

type Floats = NDArray[np.float64]


class _StoredIsland(msgspec.Struct):
    state: msgspec.Raw = NO_STATE


class _StoredSamples(msgspec.Struct):
    samples: SampleState | None = None
    islands: list[_StoredIsland] = []


def read_samples(search_state: msgspec.Raw) -> SampleState | None:
    """Return the samples in a checkpoint's `search_state`, or those of its first island."""
    try:
        stored = msgspec.json.decode(search_state, type=_StoredSamples)
    except msgspec.DecodeError:  # The state is null until the search has started once.
        return None
    return read_samples(stored.islands[0].state) if stored.islands else stored.samples


class SampleArrays:
    """The samples that estimates use: all of `state`, or about its second half."""

    def __init__(self, state: SampleState) -> None:
        self.state, self.temperatures = state, np.array(state.temperatures)
        first_block = len(state.histograms) // 2 * state.discards_first_half
        first_batch, blocks = first_block * BATCHES_PER_BLOCK, state.histograms[first_block:]
        self.discarded_count = first_batch * state.batch_size
        self.count = state.sample_count - self.discarded_count
        complete_batches = slice(first_batch, state.sample_count // state.batch_size)
        self.batch_means, self.batch_mean_squares = (
            np.reshape(sums[complete_batches], (-1, len(self.temperatures))) / state.batch_size
            for sums in (state.energy_sums, state.square_sums)
        )
        """The means of E and of E², by batch and rung."""
        self._blocks = blocks
        sampled = {energy for block in blocks for histogram in block for energy in histogram}
        self.energies = np.arange(min(sampled, default=0), max(sampled, default=0) + 1)
        self.histograms = self.group_histograms(1, self.energies)[0]
        """The sample counts, by rung and index in `energies`."""

    @property
    def block_count(self) -> int:
        return len(self._blocks)

    def group_histograms(self, group_count: int, energies: NDArray[np.int64]) -> Floats:
        """Return the counts by group of consecutive blocks, rung and index in `energies`."""
        counts = np.zeros((group_count, len(self.temperatures), len(energies)))
        for index, block in enumerate(self._blocks):
            for row, histogram in zip(
                counts[index * group_count // self.block_count], block, strict=True
            ):
                row[np.fromiter(histogram, int) - energies[0]] += list(histogram.values())
        return counts
