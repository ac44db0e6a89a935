"""One task of a stage: extend an even sample of the population by several cells, inside the cache.

Task `t` of `n` takes the population slots `t, t + n, t + 2n, ...` and writes its own range of the
next population. Tasks never read each other's output, so neither the number of threads
nor their timing changes the result.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.layer import copy_row, expand_layer
from e2tui.search.beam.kernels.probing import Probes
from e2tui.search.beam.kernels.row import EMPTY_SLOT, KernelTables
from e2tui.search.beam.kernels.selection import (
    LayerBuffers,
    LayerQuota,
    finish_selection,
    select_candidates,
    start_selection,
)
from e2tui.search.beam.kernels.tables import Population, StageTables, get_kernel_tables
from e2tui.search.kernels.jit import Pointer, as_int, inline, kernel, routine
from e2tui.search.kernels.pointers import atomic_add, offset
from e2tui.search.kernels.simd import LANES, load_lanes, pointer, store


class TaskSet(NamedTuple):
    """The tasks of one stage. Arrays by layer have a column for each step of the stage."""

    parents: Population
    children: Population
    quotas: NDArray[np.float64]
    log_pressures: NDArray[np.float64]
    max_counts: NDArray[np.int64]
    """Each task's limits for each layer. The last is also its number of slots in `children`."""
    max_parent_count: int
    counts: NDArray[np.int64]
    thresholds: NDArray[np.int64]
    """The output of each task for each layer."""
    has_child: NDArray[np.bool_]
    """Set for each slot of `parents` that has a descendant in `children`."""
    next_task: NDArray[np.int64]
    """The index of the first task that no thread has claimed."""
    is_truncated: NDArray[np.bool_]
    """Once it is set, tasks leave their slots empty."""


class ThreadScratch(NamedTuple):
    layers: NDArray[np.uint8]
    """Two layers of rows, which alternate as parents and children."""
    links: NDArray[np.uint32]
    groups: NDArray[np.int64]
    candidates: NDArray[np.int64]
    children: NDArray[np.int64]
    lags: NDArray[np.int32]
    histogram: NDArray[np.int32]
    parent_values: NDArray[np.int32]
    batch: NDArray[np.int32]
    credits: NDArray[np.int64]
    parent_slots: NDArray[np.int32]
    inventory_union: NDArray[np.uint8]
    """The bitwise OR of every row written to the next population."""


@inline
def _get_layer(scratch: ThreadScratch, layer_index: int) -> Pointer:
    return offset(pointer(scratch.layers), layer_index % 2 * scratch.layers.shape[1])


@routine
def _load_parents(
    tables: KernelTables, buffers: LayerBuffers, tasks: TaskSet, scratch: ThreadScratch, task: int
) -> int:
    """Evaluate a task's share of the parents, and copy them into the first layer."""
    count, top, source = as_int(0), EMPTY_SLOT, pointer(tasks.parents.rows)
    for slot in range(task, len(tasks.parents.values), len(tasks.counts)):
        if tasks.parents.values[slot] != EMPTY_SLOT:
            value = rows.evaluate_row(tables, offset(source, slot * tables.row_bytes))
            buffers.candidates[count], buffers.lags[count] = slot, value
            count, top = count + 1, max(top, value)
    if not count:
        return count
    for index in range(count):
        buffers.lags[index] = top - buffers.lags[index]
    quota = LayerQuota(float(tasks.max_parent_count), -np.inf, tasks.max_parent_count)
    selection = select_candidates(buffers, quota, count, start_selection(quota, top))
    count = finish_selection(buffers, selection)
    for rank in range(count):
        slot = scratch.parent_slots[rank] = buffers.children[rank]
        row = offset(_get_layer(scratch, as_int(0)), rank * tables.row_bytes)
        copy_row(offset(source, slot * tables.row_bytes), row, tables.row_bytes)
        rows.get_int32_field(row, rows.VALUE)[0] = top - buffers.lags[rank]
        rows.get_uint16_field(row, rows.RANK)[0] = rank
    return count


@routine
def _store_children(
    tables: KernelTables, tasks: TaskSet, scratch: ThreadScratch, task: int, count: int
) -> None:
    """Write the last layer to the task's slots, each state with its parent slot and tiles."""
    children, layer_count, slot_count = tasks.children, len(tasks.quotas), tasks.max_counts[-1]
    first_slot, tile_stride = task * slot_count, children.tiles.shape[1]
    ancestors = offset(pointer(children.parent_slots), first_slot)
    tiles = offset(pointer(children.tiles), first_slot * tile_stride)
    for rank in range(count):
        ancestors[rank] = rank
    # Tracing all states one layer at a time lets the loads overlap.
    for layer_index in range(layer_count - 1, -1, -1):
        links = offset(pointer(scratch.links), layer_index * scratch.links.shape[1])
        for rank in range(count):
            link = links[as_int(ancestors[rank])]
            ancestors[rank], tiles[rank * tile_stride + layer_index] = link >> 16, link & 0xFFFF
    layer, union = _get_layer(scratch, layer_count), pointer(scratch.inventory_union)
    for rank in range(count):
        ancestors[rank] = scratch.parent_slots[ancestors[rank]]
        tasks.has_child[ancestors[rank]] = True
        row = offset(layer, rank * tables.row_bytes)
        target = offset(pointer(children.rows), (first_slot + rank) * tables.row_bytes)
        copy_row(row, target, tables.row_bytes)
        children.values[first_slot + rank] = rows.get_value(row)
        for position in range(0, tables.row_bytes, LANES):
            store(union, position, load_lanes(union, position) | load_lanes(row, position))
    for rank in range(count, slot_count):
        children.values[first_slot + rank] = EMPTY_SLOT


@kernel
def run_tasks(
    stage_tables: StageTables, tasks: TaskSet, scratch: ThreadScratch, max_task_count: int
) -> bool:
    """Claim and run up to `max_task_count` tasks. Return whether unclaimed tasks may remain."""
    tables, probes = get_kernel_tables(stage_tables), stage_tables.probes
    buffers = LayerBuffers(
        len(scratch.children),
        Probes(pointer(probes.words), pointer(probes.masks), probes.first_byte, probes.word_count),
        pointer(scratch.groups),
        pointer(scratch.candidates),
        pointer(scratch.children),
        pointer(scratch.lags),
        pointer(scratch.histogram),
        pointer(scratch.parent_values),
        pointer(scratch.batch),
        pointer(scratch.credits),
    )
    for _ in range(max_task_count):
        task = atomic_add(pointer(tasks.next_task), 0, 1)
        if task >= len(tasks.counts):
            return False
        count = as_int(0)
        if not tasks.is_truncated[0]:
            count = _load_parents(tables, buffers, tasks, scratch, task)
        for index in range(len(tasks.quotas)):
            if count:
                count, tasks.thresholds[task, index] = expand_layer(
                    tables,
                    buffers,
                    LayerQuota(
                        tasks.quotas[index], tasks.log_pressures[index], tasks.max_counts[index]
                    ),
                    rows.load_step(pointer(stage_tables.steps), index),
                    _get_layer(scratch, index),
                    count,
                    _get_layer(scratch, index + 1),
                    offset(pointer(scratch.links), index * scratch.links.shape[1]),
                )
                tasks.counts[task, index] = count
        _store_children(tables, tasks, scratch, task, count)
    return True
