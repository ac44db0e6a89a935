"""The paths of a pass's states, stored as a tree: most states share nearly all their ancestors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.backend import BeamBackend
from e2tui.search.beam.kernels.tables import DeviceArray, Population


class _Generation(NamedTuple):
    """The states of one population that had descendants in the next."""

    slots: DeviceArray
    parent_slots: DeviceArray
    tiles: DeviceArray


class Ancestry:
    def __init__(self, backend: BeamBackend, root_paths: NDArray[np.int16]) -> None:
        """`root_paths` has the path of each slot of the pass's first population."""
        self._backend, self._root_paths = backend, root_paths
        self._generations: list[_Generation] = []

    def add_generation(self, population: Population, slots: DeviceArray, length: int) -> None:
        """Record `slots` of a population whose stage had `length` cells, before it is reused."""
        tiles = population.tiles.take(slots, axis=0)[:, :length]
        self._generations.append(_Generation(slots, population.parent_slots[slots], tiles))

    def trace_paths(
        self, population: Population, slots: DeviceArray, length: int
    ) -> NDArray[np.int16]:
        """Return the paths of `slots` in the newest population, whose stage had `length` cells."""
        segments, slots = [population.tiles[slots, :length]], population.parent_slots[slots]
        for generation in reversed(self._generations):
            indices = generation.slots.searchsorted(slots)
            segments.append(generation.tiles[indices])
            slots = generation.parent_slots[indices]
        backend = self._backend
        tiles = backend.copy_to_host(backend.array_module.concatenate(segments[::-1], axis=1))
        return np.hstack([self._root_paths[backend.copy_to_host(slots)], tiles])
