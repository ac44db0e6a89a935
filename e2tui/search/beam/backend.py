"""The interface between the beam search and its back ends: one stage in, one population out."""

import math
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels.tables import MAX_STAGE_LENGTH, DeviceArray, Population, StageTables

KEPT_SHARE = 0.5
"""The share of its width that a stage's last layer keeps. The rest seldom has descendants."""
MAX_WIDTH_FACTOR, MAX_KEPT_FACTOR = 4.0, 1.0
"""The widest layer, and the widest last layer of a stage, as multiples of the nominal width."""
HEADROOM = 2.0
"""How many times its nominal width a pass may hold while its high-valued states multiply."""


def get_work_per_width(inventory: PieceInventory) -> float:
    """Return the cost of a unit of width in 16×16 placements. Large boards have more options."""
    return max(len(inventory.free_pieces), 256) * math.sqrt(inventory.row_bytes / 128)


class StageRequest(NamedTuple):
    """A stage to run. Each array has one entry for each layer."""

    tables: StageTables
    parents: Population
    quotas: NDArray[np.float64]
    """How many children the whole beam may keep, this pass and the earlier ones together."""
    log_pressures: NDArray[np.float64]
    """The logarithm of the earlier passes' pressure: see `row.DENSITY_SLOPE`."""
    max_counts: NDArray[np.float64]
    """How many children this pass may keep."""


class StageResult(NamedTuple):
    children: Population
    ancestor_slots: DeviceArray
    """The slots of the request's parents that have a descendant in `children`, ascending."""
    counts: NDArray[np.int64]
    """The number of children kept in each layer."""
    log_pressures: NDArray[np.float64]
    """The logarithm of the pressure that this stage adds to each layer."""
    inventory_union: NDArray[np.uint8]
    """The bitwise OR of all rows, which shows the pieces that any state has left."""


class BeamBackend(Protocol):
    """Runs one stage at a time, in the background where it can. It owns the populations' memory."""

    @property
    def array_module(self) -> ModuleType:
        """NumPy, or a library with the same interface."""

    def choose_max_width(self, inventory: PieceInventory, is_repeatable: bool) -> int:
        """Return the nominal width of a pass that fits the memory and takes a few seconds.

        Later allocations make room for it. With `is_repeatable`, it is the same on every CPU.
        """

    def start_stage(self, request: StageRequest) -> None:
        """Begin a stage. Only the population in `request` stays valid."""

    def poll_stage(self, deadline: float) -> StageResult | None:
        """Work until the stage is done or `time.perf_counter()` passes `deadline`."""

    def truncate_stage(self) -> None:
        """Let the stage end early, without the descendants of the parents not yet begun."""

    def copy_to_host(self, array: DeviceArray) -> NDArray[Any]: ...

    def close(self) -> None: ...


def build_root_population(backend: BeamBackend, root_rows: NDArray[np.uint8]) -> Population:
    """Return a population of states that have no ancestors in the pass."""
    values, parent_slots = np.zeros((2, len(root_rows)), np.int32)
    arrays = root_rows, values, parent_slots, np.zeros((0, MAX_STAGE_LENGTH), np.int16)
    return Population(*map(backend.array_module.asarray, arrays))
