"""Runs a stage as independent tasks on a pool of threads."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.backend import (
    HEADROOM,
    MAX_KEPT_FACTOR,
    StageRequest,
    StageResult,
    get_work_per_width,
)
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.layer import GROUPS_PER_BLOCK
from e2tui.search.beam.kernels.tables import MAX_STAGE_LENGTH, Population
from e2tui.search.beam.kernels.task import TaskSet, ThreadScratch, run_tasks
from e2tui.search.beam.placement_tables import allocate_aligned
from e2tui.search.kernels.simd import GROUP_LANES, LANES

PASS_PLACEMENTS_PER_THREAD = 2**26
"""The work of a pass at its nominal width, which takes 2 to 4 s on 16×16 and is lost on a stop."""
MIN_TASK_COUNT, MIN_TASK_WIDTH = 48, 512
MAX_TASK_BYTES = 1 << 20
"""The size of a task's layer when it is full. About half is in use, which stays in the cache."""
POPULATION_SHARE = 0.8
"""The share of the memory for the populations. The threads' scratch space takes the rest."""
ANCESTRY_BYTES_PER_CELL = 0.3
"""The memory for a pass's ancestry records, for each slot and each cell of the board."""
SLOT_ROUNDING_MARGIN = 1.02
REPEATABLE_MEMORY_BYTES = 120e6
"""What the lowest --memory leaves, so that a repeatable run does not depend on that option."""
CALL_SECONDS = 0.001
"""How long the calling thread runs tasks between two checks of the deadline."""


class CpuBackend:
    """Other threads work on in the background while the calling thread does something else."""

    array_module = np

    def __init__(self, thread_count: int, memory_bytes: float) -> None:
        self._thread_count, self._memory_bytes = thread_count, memory_bytes
        self._slot_capacity = 0
        self._executor = ThreadPoolExecutor(max(thread_count - 1, 1), "beam")
        self._workers: list[Future[bool]] = []
        self._scratches: list[ThreadScratch] = []
        self._buffers: list[Population | None] = [None, None]
        self._tasks: TaskSet | None = None
        self._task_seconds = CALL_SECONDS

    def choose_max_width(self, inventory: PieceInventory, is_repeatable: bool) -> int:
        thread_count, memory_bytes = self._thread_count, self._memory_bytes
        if is_repeatable:
            thread_count, memory_bytes = 1, min(memory_bytes, REPEATABLE_MEMORY_BYTES)
        slot_bytes = 2 * (inventory.row_bytes + 2 * MAX_STAGE_LENGTH + 9)
        slot_bytes += int(ANCESTRY_BYTES_PER_CELL * len(inventory.free_pieces))
        slots_per_width = HEADROOM * MAX_KEPT_FACTOR
        width = min(
            thread_count * PASS_PLACEMENTS_PER_THREAD / get_work_per_width(inventory),
            POPULATION_SHARE * memory_bytes / slot_bytes / slots_per_width,
        )
        self._slot_capacity = int(SLOT_ROUNDING_MARGIN * slots_per_width * width)
        return int(width)

    def start_stage(self, request: StageRequest) -> None:
        self._tables, parents = request.tables, request.parents
        max_task_width = max(MAX_TASK_BYTES // request.tables.row_bytes, MIN_TASK_WIDTH)
        task_count = self._choose_task_count(request, max_task_width)
        max_counts = np.minimum(np.ceil(request.max_counts / task_count), max_task_width)
        max_counts = max_counts.astype(np.int64)
        self._prepare_scratches(request, max_task_width, task_count)
        shape = task_count, len(max_counts)
        self._tasks = TaskSet(
            parents=parents,
            children=self._get_free_population(request, task_count * int(max_counts[-1])),
            quotas=request.quotas / task_count,
            log_pressures=request.log_pressures - math.log(task_count),
            max_counts=max_counts,
            max_parent_count=int(max_counts.max()),
            counts=np.zeros(shape, np.int64),
            thresholds=np.full(shape, rows.EMPTY_SLOT, np.int64),
            has_child=np.zeros(len(parents.values), np.bool_),
            next_task=np.zeros(1, np.int64),
            is_truncated=np.zeros(1, np.bool_),
        )
        self._workers = []
        # Where a limit on address space refuses another thread, those that exist do the work.
        try:
            for scratch in self._scratches[1 : min(task_count, self._thread_count)]:
                arguments = self._tables, self._tasks, scratch, task_count
                self._workers.append(self._executor.submit(run_tasks, *arguments))
        except RuntimeError:
            self._thread_count = len(self._workers) + 1

    def poll_stage(self, deadline: float) -> StageResult | None:
        tasks, has_tasks = self._tasks, True
        assert tasks is not None
        while has_tasks:
            batch_size = max(int(CALL_SECONDS / self._task_seconds), 1)
            start_time = time.perf_counter()
            has_tasks = run_tasks(self._tables, tasks, self._scratches[0], batch_size)
            now = time.perf_counter()
            if has_tasks:
                self._task_seconds = max(now - start_time, CALL_SECONDS / 4) / batch_size
                if now > deadline:
                    return None
        for worker in self._workers:
            worker.result()
        weights = rows.DENSITY_SLOPE * tasks.thresholds
        offsets = weights.max(0)
        pressures = (tasks.counts * np.exp(weights - offsets)).sum(0)
        return StageResult(
            children=tasks.children,
            ancestor_slots=np.flatnonzero(tasks.has_child),
            counts=tasks.counts.sum(0),
            log_pressures=offsets + np.log(np.maximum(pressures, 1e-30)),
            inventory_union=np.bitwise_or.reduce([s.inventory_union for s in self._scratches]),
        )

    def truncate_stage(self) -> None:
        assert self._tasks is not None
        self._tasks.is_truncated[0] = True

    def copy_to_host(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def close(self) -> None:
        if self._tasks is not None:
            self._tasks.next_task[0] = len(self._tasks.counts)
        self._executor.shutdown()

    def _choose_task_count(self, request: StageRequest, max_task_width: int) -> int:
        width, slot_count = float(request.max_counts.max()), len(request.parents.values)
        # More tasks keep more threads busy, but small ones lose descendants of the best states.
        min_task_width = max(max_task_width // 2, MIN_TASK_WIDTH)
        task_count = max(width / max_task_width, min(width // min_task_width, MIN_TASK_COUNT))
        return math.ceil(max(min(task_count, slot_count), slot_count / max_task_width))

    def _get_free_population(self, request: StageRequest, slot_count: int) -> Population:
        """Return `slot_count` slots of the buffer that does not hold the request's parents."""
        first = self._buffers[0]
        index = int(first is not None and np.may_share_memory(first.rows, request.parents.rows))
        buffer, row_bytes = self._buffers[index], request.tables.row_bytes
        if buffer is None or len(buffer.values) < slot_count or buffer.rows.shape[1] != row_bytes:
            # Pages that are never written take no memory, so the spare slots are free.
            capacity, buffer, self._buffers[index] = (
                max(slot_count, self._slot_capacity),
                None,
                None,
            )
            buffer = self._buffers[index] = Population(
                allocate_aligned((capacity, row_bytes), np.uint8),
                np.empty(capacity, np.int32),
                np.empty(capacity, np.int32),
                np.empty((capacity, MAX_STAGE_LENGTH), np.int16),
            )
        return Population(*(array[:slot_count] for array in buffer))

    def _prepare_scratches(self, request: StageRequest, task_width: int, task_count: int) -> None:
        """Provide scratch space for as many threads as have a task and fit in the memory."""
        tables = request.tables
        # A block ends only between two parents, and a list holds at most every tile.
        group_count = GROUPS_PER_BLOCK + math.ceil(len(tables.merits) / GROUP_LANES)
        candidate_count = max(GROUP_LANES * group_count, task_width)
        child_count = 4 * task_width + 3 * candidate_count
        self._scratches = [
            scratch
            for scratch in self._scratches
            if (len(scratch.inventory_union), len(scratch.groups))
            == (tables.row_bytes, group_count)
        ]
        while len(self._scratches) < min(self._thread_count, task_count):
            scratch = ThreadScratch(
                layers=allocate_aligned((2, 4 * task_width * tables.row_bytes), np.uint8),
                links=allocate_aligned((MAX_STAGE_LENGTH, task_width), np.uint32),
                groups=allocate_aligned((group_count,), np.int64),
                candidates=allocate_aligned((candidate_count,), np.int64),
                children=allocate_aligned((child_count,), np.int64),
                lags=allocate_aligned((child_count,), np.int32),
                histogram=allocate_aligned((rows.BUCKET_COUNT + 1,), np.int32),
                parent_values=allocate_aligned((task_width + LANES,), np.int32),
                batch=allocate_aligned((task_width + 1,), np.int32),
                credits=allocate_aligned((rows.BREAK_BOTH + 1,), np.int64),
                parent_slots=allocate_aligned((task_width,), np.int32),
                inventory_union=allocate_aligned((tables.row_bytes,), np.uint8),
            )
            # Most of the room for released copies is never written, and so takes no memory.
            resident_bytes = sum(array.nbytes for array in scratch) - scratch.layers.nbytes // 2
            budget = (1 - POPULATION_SHARE) * self._memory_bytes
            if self._scratches and (len(self._scratches) + 1) * resident_bytes > budget:
                break
            self._scratches.append(scratch)
        for scratch in self._scratches:
            scratch.inventory_union[:] = 0
