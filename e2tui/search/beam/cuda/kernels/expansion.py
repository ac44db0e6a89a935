"""The GPU kernel that expands a layer: each block works on a tile of rows in shared memory.

A block loads the rows of its states' parents, turns them into the states, lists the options whose
piece is unused, and evaluates that list with all threads busy. It runs twice for each layer: on a
sample, to fill the histograms that give the threshold, and on all states, to keep the children.
"""

from typing import NamedTuple

import numpy as np

from e2tui.search.beam.cuda.kernels import layout
from e2tui.search.beam.cuda.kernels.layout import LaunchArguments, ThreadIndex
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.row import OPTION_SIZE, KernelTables, Step
from e2tui.search.kernels.jit import Pointer, as_int, portable
from e2tui.search.kernels.pointers import atomic_add, atomic_max, cast_pointer, offset

SAMPLE_SIZE, SAMPLE_ROWS_PER_BLOCK = 16384, 16
DOUBLE_BREAK_SAMPLE_SIZE = 512
"""Releasing both sides lists every tile, so fewer states of the sample try it."""
LIST_LANE_SHIFT = 3
"""2 ** LIST_LANE_SHIFT threads share the long list of a released parent."""


def sync_threads() -> None:
    """Wait for all threads of the block."""
    raise NotImplementedError("sync_threads runs only inside a kernel")


class BlockContext(NamedTuple):
    """What the steps of the kernel share."""

    shared: Pointer
    control: Pointer
    child_records: Pointer
    child_values: Pointer
    capacity: int
    top: int
    min_value: int
    cutoff_key: int
    double_break_stride: int
    """The weight of a child that breaks both sides in the sample; 0 when not sampling."""


@portable
def get_device_tables(arguments: LaunchArguments, count_prototype: int) -> KernelTables:
    return KernelTables(
        cast_pointer(arguments.options, np.int16(0)),
        cast_pointer(arguments.list_bounds, np.int32(0)),
        cast_pointer(arguments.estimates, np.int32(0)),
        cast_pointer(arguments.merits, np.int32(0)),
        cast_pointer(arguments.potentials, np.int32(0)),
        arguments.potential_stride,
        cast_pointer(arguments.terms, np.int32(0)),
        arguments.term_count,
        count_prototype,
        arguments.wildcard,
        arguments.row_bytes,
        arguments.penalty,
        arguments.max_mismatches,
    )


@portable
def get_control(arguments: LaunchArguments, layer: int) -> Pointer:
    return offset(cast_pointer(arguments.controls, np.int32(0)), layer * layout.CONTROL_SIZE)


@portable
def get_state_count(arguments: LaunchArguments, layer: int) -> int:
    capacity = arguments.capacity if layer < arguments.layer_count else arguments.child_capacity
    return min(as_int(get_control(arguments, layer)[layout.STATE_COUNT]), capacity)


@portable
def get_sample_stride(state_count: int) -> int:
    return max((state_count + SAMPLE_SIZE - 1) // SAMPLE_SIZE, 1)


@portable
def get_records(arguments: LaunchArguments, layer: int) -> Pointer:
    return offset(cast_pointer(arguments.records, np.int64(0)), layer * arguments.capacity)


@portable
def get_values(arguments: LaunchArguments, layer: int) -> Pointer:
    return offset(cast_pointer(arguments.values, np.int32(0)), (layer & 1) * arguments.capacity)


@portable
def get_rows_address(arguments: LaunchArguments, layer: int) -> int:
    return arguments.odd_rows if layer & 1 else arguments.even_rows


@portable
def _get_shared_row(tables: KernelTables, shared: Pointer, index: int) -> Pointer:
    return offset(shared, layout.SHARED_ROWS + index * (tables.row_bytes + layout.ROW_PADDING))


@portable
def _load_option(tables: KernelTables, option_offset: int) -> tuple[int, ...]:
    """Return an option's fields from 64-bit loads. The compiler drops those that go unused."""
    words = cast_pointer(offset(tables.options, option_offset), np.int64(0))
    a, b, c, d = words[0], words[1], words[2], words[3]
    return (
        (a << 48 >> 48, a << 32 >> 48, a << 16 >> 48, a >> 48)  # noqa: RUF005
        + (b << 48 >> 48, b << 32 >> 48, b << 16 >> 48, b >> 48)
        + (c << 48 >> 48, c << 32 >> 48, c << 16 >> 48, c >> 48)
        + (d << 48 >> 48, d << 32 >> 48, d << 16 >> 48, d >> 48)
    )


@portable
def _load_rows(
    tables: KernelTables,
    position: ThreadIndex,
    shared: Pointer,
    source: Pointer,
    records: Pointer,
    stride: int,
    row_count: int,
) -> None:
    """Copy the parents' rows, 16 threads to a row and with four loads in flight for each."""
    word_count, last, gap = tables.row_bytes >> 3, 16 * row_count - 1, position.thread_count
    target = cast_pointer(offset(shared, layout.SHARED_ROWS), np.int64(0))
    for first_word in range(0, word_count, 16):
        for index in range(position.thread, last + 1, 4 * gap):
            units = (
                index,
                min(index + gap, last),
                min(index + 2 * gap, last),
                min(index + 3 * gap, last),
            )
            words = (
                _load_word(source, records, stride, word_count, first_word, units[0]),
                _load_word(source, records, stride, word_count, first_word, units[1]),
                _load_word(source, records, stride, word_count, first_word, units[2]),
                _load_word(source, records, stride, word_count, first_word, units[3]),
            )
            for slot in range(4):
                word = min(first_word + (units[slot] & 15), word_count - 1)
                target[(units[slot] >> 4) * (word_count + 1) + word] = words[slot]


@portable
def _load_word(
    source: Pointer, records: Pointer, stride: int, word_count: int, first_word: int, unit: int
) -> int:
    parent = records[(unit >> 4) * stride] >> 32
    return as_int(source[parent * word_count + min(first_word + (unit & 15), word_count - 1)])


@portable
def _store_rows(
    tables: KernelTables, position: ThreadIndex, shared: Pointer, target: Pointer, row_count: int
) -> None:
    word_count = tables.row_bytes >> 3
    source = cast_pointer(offset(shared, layout.SHARED_ROWS), np.int64(0))
    for first_word in range(0, word_count, 16):
        for unit in range(position.thread, 16 * row_count, position.thread_count):
            word = min(first_word + (unit & 15), word_count - 1)
            target[(unit >> 4) * word_count + word] = source[(unit >> 4) * (word_count + 1) + word]


@portable
def _offer_candidate(
    tables: KernelTables, step: Step, block: BlockContext, first_state: int, candidate: int
) -> None:
    """Evaluate `option index << 9 | row index << 2 | break mode`, and count or keep the child."""
    break_mode, index, option_offset = candidate & 3, candidate >> 2 & 127, candidate >> 9 << 4
    row, option = _get_shared_row(tables, block.shared, index), _load_option(tables, option_offset)
    release = rows.get_break_release(step, row, break_mode)
    pin_mismatches = rows.count_pin_mismatches(step, option)
    mismatches = rows.get_mismatches(row) + rows.count_breaks(break_mode) + pin_mismatches
    if rows.get_break_mode(option, release[0], release[2]) != break_mode:
        return
    if mismatches > tables.max_mismatches:
        return
    value = rows.get_int32_field(block.shared, layout.SHARED_BASE_VALUES)[candidate & 511]
    value += rows.evaluate_option(tables, step, row, option, release)
    value -= tables.penalty * pin_mismatches
    if (
        not block.double_break_stride
        and rows.get_bucket(block.top - value) > block.cutoff_key >> 16
    ):
        return
    can_continue = rows.has_unused(
        tables, row, rows.get_next_list_bounds(tables, step, row, option_offset)
    )
    priority = value - (0 if can_continue else as_int(step[rows.DEAD_END_PENALTY]))
    bucket = rows.get_bucket(block.top - priority)
    if block.double_break_stride:
        weight = block.double_break_stride if break_mode == rows.BREAK_BOTH else 1
        atomic_add(block.control, layout.VALUE_HISTOGRAM + bucket, weight)
        if break_mode:
            gain_lag = max(rows.MAX_GAIN + rows.get_value(row) - priority, 0) >> layout.GAIN_SHIFT
            gain_bucket = min(gain_lag, layout.GAIN_BUCKET_COUNT - 1)
            histogram = layout.GAIN_HISTOGRAMS + break_mode * layout.GAIN_BUCKET_COUNT
            atomic_add(block.control, histogram + gain_bucket, 1)
        return
    # The hash lets the cutoff admit any share of the children that tie in its bucket.
    tie_breaker = (first_state + candidate) * 40503 & 0xFFFF
    if priority > block.min_value and bucket << 16 | tie_breaker < block.cutoff_key:
        record = first_state + index << 32 | option_offset | break_mode
        counters = rows.get_int32_field(block.shared, layout.SHARED_COUNTERS)
        if value > counters[layout.CHILD_MAX_VALUE]:
            atomic_max(counters, layout.CHILD_MAX_VALUE, value)
        slot = as_int(atomic_add(counters, layout.CHILD_COUNT, 1))
        if slot < layout.CHILD_CAPACITY:
            _get_buffered_records(block.shared)[slot] = record
            rows.get_int32_field(block.shared, layout.SHARED_CHILD_VALUES)[slot] = value
        else:
            _write_child(block, _reserve_children(block, 1), record, value)


@portable
def _get_buffered_records(shared: Pointer) -> Pointer:
    return cast_pointer(offset(shared, layout.SHARED_CHILD_RECORDS), np.int64(0))


@portable
def _reserve_children(block: BlockContext, count: int) -> int:
    return as_int(atomic_add(block.control, layout.CONTROL_SIZE + layout.STATE_COUNT, count))


@portable
def _write_child(block: BlockContext, slot: int, record: int, value: int) -> None:
    if 0 <= slot < block.capacity:
        block.child_records[slot] = record
        block.child_values[slot] = value


@portable
def _list_candidates(
    tables: KernelTables,
    step: Step,
    block: BlockContext,
    first_state: int,
    break_unit: int,
    unit: int,
) -> None:
    """Queue the unused options of row `unit`, or, from `break_unit` 0 on, a share of a break's."""
    entry, lane, lane_count = unit << 2, as_int(0), as_int(1)
    if break_unit >= 0:
        queue = rows.get_uint16_field(block.shared, layout.SHARED_BREAK_QUEUE)
        entry, lane_count = as_int(queue[break_unit >> LIST_LANE_SHIFT]), 1 << LIST_LANE_SHIFT
        lane = break_unit & lane_count - 1
    row = _get_shared_row(tables, block.shared, entry >> 2)
    if rows.get_value(row) == rows.EMPTY_SLOT:
        return
    up = rows.get_required_colour(step, row, as_int(0))
    left = rows.get_required_colour(step, row, as_int(1))
    start, end = rows.get_list_bounds(tables, as_int(step[rows.KIND]), up, left, entry & 3)
    counters = rows.get_int32_field(block.shared, layout.SHARED_COUNTERS)
    option_offset = start + lane * OPTION_SIZE
    while option_offset < end:
        if rows.is_unused(row, _load_option(tables, option_offset)):
            candidate = option_offset >> 4 << 9 | entry
            slot = as_int(atomic_add(counters, layout.CANDIDATE_COUNT, 1))
            if slot < layout.CANDIDATE_CAPACITY:
                rows.get_int32_field(block.shared, layout.SHARED_CANDIDATES)[slot] = candidate
            else:
                _offer_candidate(tables, step, block, first_state, candidate)
        option_offset += lane_count * OPTION_SIZE


@portable
def _queue_breaks(
    tables: KernelTables, step: Step, block: BlockContext, first_state: int, index: int
) -> None:
    """Queue the break modes in which a row may have a child above the threshold."""
    row, breakable = _get_shared_row(tables, block.shared, index), rows.get_breakable_sides(step)
    counters = rows.get_int32_field(block.shared, layout.SHARED_COUNTERS)
    base_values = rows.get_int32_field(block.shared, layout.SHARED_BASE_VALUES)
    value = base_values[4 * index] = rows.get_value(row)
    for break_mode in range(rows.BREAK_UP, rows.BREAK_BOTH + 1):
        if block.double_break_stride:
            should_expand = break_mode != rows.BREAK_BOTH or (
                np.int32(first_state + index) % np.int32(block.double_break_stride) == 0
            )
        else:
            gain = block.control[layout.MIN_GAINS + break_mode]
            should_expand = value + gain > block.control[layout.THRESHOLD]
        if should_expand and break_mode & breakable == break_mode:
            change = rows.evaluate_release(
                tables, row, rows.get_break_release(step, row, break_mode)
            )
            penalty = tables.penalty * rows.count_breaks(break_mode)
            base_values[4 * index + break_mode] = value + change - penalty
            queue = rows.get_uint16_field(block.shared, layout.SHARED_BREAK_QUEUE)
            queue[as_int(atomic_add(counters, layout.BREAK_COUNT, 1))] = index << 2 | break_mode


@portable
def _flush_children(position: ThreadIndex, block: BlockContext) -> None:
    """Append the block's children to the next layer, with one reservation for all."""
    counters = rows.get_int32_field(block.shared, layout.SHARED_COUNTERS)
    count = min(as_int(counters[layout.CHILD_COUNT]), layout.CHILD_CAPACITY)
    if position.thread == 0 and count:
        counters[layout.CHILD_OFFSET] = _reserve_children(block, count)
        max_value = counters[layout.CHILD_MAX_VALUE]
        atomic_max(block.control, layout.CONTROL_SIZE + layout.MAX_VALUE, max_value)
    sync_threads()
    values = rows.get_int32_field(block.shared, layout.SHARED_CHILD_VALUES)
    for index in range(position.thread, count, position.thread_count):
        slot = counters[layout.CHILD_OFFSET] + index
        _write_child(block, slot, _get_buffered_records(block.shared)[index], values[index])


@portable
def expand_layer(
    arguments: LaunchArguments,
    tables: KernelTables,
    position: ThreadIndex,
    shared: Pointer,
    layer: int,
) -> None:
    """Build the rows of `layer` and offer their children. The layer after the last has none."""
    control, state_count = get_control(arguments, layer), get_state_count(arguments, layer)
    is_sample = arguments.is_sample != 0
    stride = get_sample_stride(state_count) if is_sample else 1
    state_count = (state_count + stride - 1) // stride
    tile_size = min(arguments.rows_per_block, SAMPLE_ROWS_PER_BLOCK if is_sample else 128)
    block = BlockContext(
        shared,
        control,
        get_records(arguments, layer + 1),
        get_values(arguments, layer + 1),
        arguments.capacity,
        as_int(control[layout.MAX_VALUE]) + rows.MAX_GAIN,
        as_int(control[layout.MIN_VALUE]),
        as_int(control[layout.CUTOFF_KEY]),
        max(state_count // DOUBLE_BREAK_SAMPLE_SIZE, 1) if is_sample else 0,
    )
    steps, has_step = cast_pointer(arguments.steps, np.int32(0)), layer < arguments.layer_count
    step = rows.load_step(steps, min(layer, arguments.layer_count - 1))
    source_address = get_rows_address(arguments, layer - 1) if layer else arguments.parent_rows
    source = cast_pointer(source_address, np.int64(0))
    target = cast_pointer(get_rows_address(arguments, layer), np.int64(0))
    counters = rows.get_int32_field(shared, layout.SHARED_COUNTERS)
    first_state = position.block * tile_size
    while first_state < state_count:
        row_count = min(tile_size, state_count - first_state)
        records = offset(get_records(arguments, layer), first_state * stride)
        _load_rows(tables, position, shared, source, records, stride, row_count)
        if position.thread == 0:
            counters[layout.BREAK_COUNT] = 0
            counters[layout.CANDIDATE_COUNT] = 0
            counters[layout.CHILD_COUNT] = 0
            counters[layout.CHILD_MAX_VALUE] = rows.EMPTY_SLOT
        sync_threads()
        for index in range(position.thread, row_count, position.thread_count):
            row, record = _get_shared_row(tables, shared, index), records[index * stride]
            if layer:
                option = _load_option(tables, record & 0xFFFFFFF0)
                rows.replay_option(
                    tables, rows.load_step(steps, layer - 1), row, option, record & 3
                )
            value = get_values(arguments, layer)[(first_state + index) * stride]
            rows.get_int32_field(row, rows.VALUE)[0] = value
            if has_step and value != rows.EMPTY_SLOT:
                rows.prepare_parent(tables, step, row)
                _queue_breaks(tables, step, block, first_state, index)
        sync_threads()
        if not is_sample:
            rows_target = offset(target, first_state * (tables.row_bytes >> 3))
            _store_rows(tables, position, shared, rows_target, row_count)
        unit_count = row_count + (as_int(counters[layout.BREAK_COUNT]) << LIST_LANE_SHIFT)
        for unit in range(position.thread, unit_count if has_step else 0, position.thread_count):
            _list_candidates(tables, step, block, first_state, unit - row_count, unit)
        sync_threads()
        candidate_count = min(as_int(counters[layout.CANDIDATE_COUNT]), layout.CANDIDATE_CAPACITY)
        for index in range(position.thread, candidate_count, position.thread_count):
            candidate = as_int(rows.get_int32_field(shared, layout.SHARED_CANDIDATES)[index])
            _offer_candidate(tables, step, block, first_state, candidate)
        sync_threads()
        _flush_children(position, block)
        first_state += position.block_count * tile_size
