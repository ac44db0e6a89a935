"""Runs a stage on a GPU: it queues the kernels of all layers at once, then reads the counts."""

import math
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.backend import (
    HEADROOM,
    MAX_KEPT_FACTOR,
    MAX_WIDTH_FACTOR,
    StageRequest,
    StageResult,
    get_work_per_width,
)
from e2tui.search.beam.cuda.kernels import layout
from e2tui.search.beam.cuda.kernels.expansion import SAMPLE_ROWS_PER_BLOCK, SAMPLE_SIZE
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.tables import MAX_STAGE_LENGTH, DeviceArray, Population

PASS_PLACEMENTS_PER_MULTIPROCESSOR = 2**25
"""The work of a pass at its nominal width, which takes about a second."""
SAMPLING_MARGIN, SPARE_SLOT_COUNT = 1.15, 4096
"""Thresholds come from a sample, so a layer has room for more children than it should get."""
CHILD_SHARE = MAX_KEPT_FACTOR / MAX_WIDTH_FACTOR
"""The slots for the last layer of a stage, as a share of those for the widest layer."""
ANCESTRY_BYTES_PER_CELL = 0.2
BLOCKS_PER_MULTIPROCESSOR = 32


class Device(Protocol):
    """What the back end needs of a GPU and its libraries."""

    array_module: ModuleType
    name: str
    free_bytes: int
    total_bytes: int
    multiprocessor_count: int

    def get_kernels(self, count_type: Any) -> layout.Kernels: ...

    def launch(self, kernel: Any, block_count: int, shared_bytes: int, *arguments: Any) -> None:
        """Queue a kernel with `layout.BLOCK_SIZE` threads in each block."""

    def wait_until_idle(self, deadline: float) -> bool:
        """Return whether all queued work ended before `time.perf_counter()` passed `deadline`."""

    def release_memory(self) -> None:
        """Return the memory of freed arrays to the driver."""

    def get_address(self, array: DeviceArray) -> int: ...

    def copy_to_host(self, array: DeviceArray) -> NDArray[Any]: ...


class CudaBackend:
    """Children are stored in the order of the GPU's atomics, so runs do not repeat exactly."""

    def __init__(self, device: Device, memory_bytes: float) -> None:
        self._device, self._memory_bytes = device, memory_bytes
        self.array_module, self.copy_to_host = device.array_module, device.copy_to_host
        self._buffers: dict[str, DeviceArray] = {}
        self._inputs: dict[str, DeviceArray] = {}
        self._slot_capacity = 0

    @property
    def allocated_bytes(self) -> int:
        return sum(buffer.nbytes for buffer in [*self._buffers.values()])

    def choose_max_width(self, inventory: PieceInventory, is_repeatable: bool) -> int:
        # A layer's slot has two rows, two values and a record for each layer of the stage.
        slot_bytes = 2 * (inventory.row_bytes + 4) + 8 * (MAX_STAGE_LENGTH + 1)
        population_bytes = 2 * (2 * MAX_STAGE_LENGTH + 8) + 32
        ancestry_bytes = ANCESTRY_BYTES_PER_CELL * len(inventory.free_pieces)
        slot_bytes += int(CHILD_SHARE * (inventory.row_bytes + population_bytes + ancestry_bytes))
        slots_per_width = HEADROOM * MAX_WIDTH_FACTOR * SAMPLING_MARGIN
        placements = self._device.multiprocessor_count * PASS_PLACEMENTS_PER_MULTIPROCESSOR
        width_in_memory = self._memory_bytes / slot_bytes / slots_per_width
        width = int(min(placements / get_work_per_width(inventory), width_in_memory))
        self._slot_capacity = int(slots_per_width * width) + SPARE_SLOT_COUNT
        return max(width, 1)

    def start_stage(self, request: StageRequest) -> None:
        arguments, device = self._prepare_arguments(request), self._device
        kernels = device.get_kernels(type(request.tables.count_prototype))
        row_bytes = arguments.row_bytes + layout.ROW_PADDING
        shared_bytes = layout.SHARED_ROWS + arguments.rows_per_block * row_bytes
        block_count = min(
            BLOCKS_PER_MULTIPROCESSOR * device.multiprocessor_count,
            math.ceil(arguments.capacity / arguments.rows_per_block),
        )
        sample_block_count = min(SAMPLE_SIZE // SAMPLE_ROWS_PER_BLOCK, 8 * block_count)
        sampling = arguments._replace(is_sample=1)
        device.launch(kernels.load_parents, block_count, 0, arguments, 0)
        for layer in range(arguments.layer_count):
            device.launch(kernels.expand_layer, sample_block_count, shared_bytes, sampling, layer)
            device.launch(kernels.choose_thresholds, 4, 0, arguments, layer)
            device.launch(kernels.expand_layer, block_count, shared_bytes, arguments, layer)
        last = arguments.layer_count
        device.launch(kernels.expand_layer, block_count, shared_bytes, arguments, last)
        device.launch(kernels.store_children, block_count, 0, arguments, last)
        self._arguments = arguments

    def poll_stage(self, deadline: float) -> StageResult | None:
        if not self._device.wait_until_idle(deadline):
            return None
        controls = self.copy_to_host(self._inputs["controls"]).astype(np.int64)
        counts = np.minimum(controls[1:, layout.STATE_COUNT], self._arguments.capacity)
        counts[-1] = min(counts[-1], self._arguments.child_capacity)
        log_weights = rows.DENSITY_SLOPE * controls[:-1, layout.THRESHOLD]
        return StageResult(
            children=Population(*(array[: counts[-1]] for array in self._children)),
            ancestor_slots=self.array_module.flatnonzero(self._has_child),
            counts=counts,
            log_pressures=np.log(np.maximum(counts, 1e-30)) + log_weights,
            inventory_union=self.copy_to_host(self._inputs["inventory_union"]),
        )

    def truncate_stage(self) -> None:
        """Queued kernels cannot be withdrawn, so the stage runs to its end."""

    def close(self) -> None:
        self._buffers, self._inputs = {}, {}
        self._children = Population(None, None, None, None)
        self._device.release_memory()

    def _get_buffer(
        self, name: str, slot_count: int, slot_size: int, dtype: Any, share: float = 1.0
    ) -> DeviceArray:
        """Return `slot_count` uninitialised slots of `slot_size` elements, from a reused buffer.

        A new buffer has room for `share` of the widest layer, so that it need not grow again.
        """
        if name not in self._buffers or len(self._buffers[name]) < slot_count * slot_size:
            self._buffers.pop(name, None)
            capacity = max(slot_count, int(share * self._slot_capacity) + SPARE_SLOT_COUNT)
            self._buffers[name] = self.array_module.empty(capacity * slot_size, dtype)
        return self._buffers[name][: slot_count * slot_size].reshape(slot_count, slot_size)

    def _prepare_arguments(self, request: StageRequest) -> layout.LaunchArguments:
        xp, tables, parents = self.array_module, request.tables, request.parents
        layer_count, parent_count = len(tables.steps), len(parents.values)
        capacity = int(SAMPLING_MARGIN * request.max_counts.max()) + SPARE_SLOT_COUNT
        capacity = max(capacity, parent_count)
        child_capacity = int(SAMPLING_MARGIN * request.max_counts[-1]) + SPARE_SLOT_COUNT
        controls = np.zeros((layer_count + 1, layout.CONTROL_SIZE), np.int32)
        controls[:, layout.MAX_VALUE] = rows.EMPTY_SLOT // 2
        controls[0, layout.STATE_COUNT] = parent_count
        limits = np.stack([request.quotas, request.log_pressures, request.max_counts], axis=1)
        names = ("steps", "options", "list_bounds", "estimates", "merits", "potentials", "terms")
        inputs = {name: getattr(tables, name) for name in names} | {
            "limits": limits,
            "controls": controls,
            "inventory_union": np.zeros(tables.row_bytes, np.uint8),
        }
        self._inputs = {name: xp.asarray(array) for name, array in inputs.items()}
        self._has_child = xp.zeros(parent_count, np.uint8)
        # Layer 0 must not write the buffer that it reads the parents from.
        row_names = ["rows 0", "rows 1"]
        if self._holds_parents(row_names[0], parents.rows):
            row_names.reverse()
        row_buffers = [
            self._get_buffer(name, capacity, tables.row_bytes, np.uint8) for name in row_names
        ]
        parity = int(self._holds_parents("values 0", parents.values))
        self._children = Population(
            row_buffers[layer_count % 2],
            self._get_buffer(f"values {parity}", child_capacity, 1, np.int32, CHILD_SHARE)[:, 0],
            self._get_buffer(f"parent slots {parity}", child_capacity, 1, np.int32, CHILD_SHARE)[
                :, 0
            ],
            self._get_buffer(
                f"tiles {parity}", child_capacity, MAX_STAGE_LENGTH, np.int16, CHILD_SHARE
            ),
        )
        arrays = self._inputs | {
            "records": self._get_buffer("records", capacity, MAX_STAGE_LENGTH + 1, np.int64),
            "values": self._get_buffer("layer values", capacity, 2, np.int32),
            "even_rows": row_buffers[0],
            "odd_rows": row_buffers[1],
            "parent_rows": parents.rows,
            "parent_values": parents.values,
            "has_child": self._has_child,
            "child_values": self._children.values,
            "child_parent_slots": self._children.parent_slots,
            "child_tiles": self._children.tiles,
        }
        shared_row_count = layout.MAX_SHARED_ROW_BYTES // (tables.row_bytes + layout.ROW_PADDING)
        return layout.LaunchArguments(
            **{name: self._device.get_address(array) for name, array in arrays.items()},
            wildcard=tables.wildcard,
            row_bytes=tables.row_bytes,
            potential_stride=tables.potential_stride,
            term_count=len(tables.terms),
            penalty=tables.penalty,
            max_mismatches=tables.max_mismatches,
            layer_count=layer_count,
            capacity=capacity,
            child_capacity=child_capacity,
            rows_per_block=min(shared_row_count, layout.BLOCK_SIZE),
            parent_count=parent_count,
        )

    def _holds_parents(self, name: str, array: DeviceArray) -> bool:
        get_address = self._device.get_address
        return name in self._buffers and get_address(self._buffers[name]) == get_address(array)
