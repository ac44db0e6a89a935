"""One layer of a CPU task: give every partial board one more tile, and keep the best children.

The work runs in short loops that each do one thing without branching: list the options whose piece
is unused, evaluate them, look for dead ends, select and copy.
"""

from typing import NamedTuple

from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.probing import (
    GROUP_MASK_SHIFT,
    GROUP_SIZE,
    find_unused,
    unpack_groups,
)
from e2tui.search.beam.kernels.row import (
    BREAK_BOTH,
    BREAK_UP,
    BUCKET_SHIFT,
    OPTION_SIZE,
    KernelTables,
    Step,
)
from e2tui.search.beam.kernels.selection import (
    SAMPLE_PERIOD,
    SAMPLE_RUN,
    LayerBuffers,
    LayerQuota,
    Selection,
    compact_children,
    finish_selection,
    get_lag_limit,
    predict_limit,
    select_candidates,
    start_selection,
)
from e2tui.search.kernels.jit import Pointer, as_int, inline, routine
from e2tui.search.kernels.pointers import offset
from e2tui.search.kernels.simd import (
    LANES,
    above,
    lane_bits,
    load_lanes,
    lowest_bit,
    splat32,
    store,
)

GROUPS_PER_BLOCK = 256
"""The children of about this many groups of options are evaluated at a time."""
BAND_WIDTH, BAND_GROWTH_SHIFT, MAX_PARENT_LAG = rows.NAT // 2, 4, 24 * rows.NAT
"""Parents are released in bands of value, which widen with their distance from the best."""
DOUBLE_BREAK_ADVANCE, FIRST_CHUNK_SIZE = rows.NAT, 8
OPTIONS_PER_CHILD, FIRST_CREDIT, MAX_CREDIT = 60, 100, 800
"""A break mode pays for each option that it scans, earns this many for each child that it gets
stored, and is abandoned when it is out of credit."""


class ParentRange(NamedTuple):
    start: int
    end: int
    skip_count: int
    """How many parents to skip at the end of each `SAMPLE_PERIOD` from `start`."""


@inline
def copy_row(source: Pointer, target: Pointer, row_bytes: int) -> None:
    store(target, 0, load_lanes(source, 0))
    store(target, LANES, load_lanes(source, LANES))
    for position in range(2 * LANES, row_bytes, LANES):
        store(target, position, load_lanes(source, position))


@routine
def _list_candidates(
    tables: KernelTables,
    buffers: LayerBuffers,
    step: Step,
    parents: Pointer,
    parent_range: ParentRange,
    index: int,
    break_mode: int,
) -> tuple[int, int, int]:
    """List about one block. Return the next parent's index and the candidate and option counts."""
    kind, count, option_count = as_int(step[rows.KIND]), 0, 0
    start, end, skip_count = parent_range
    while index < end and count < GROUPS_PER_BLOCK:
        position = index * tables.row_bytes
        row = offset(parents, position)
        up = rows.get_required_colour(step, row, as_int(0))
        left = rows.get_required_colour(step, row, as_int(1))
        option_offset, list_end = rows.get_list_bounds(tables, kind, up, left, break_mode)
        option_count += list_end - option_offset
        while True:
            mask = find_unused(buffers.probes, row, option_offset, list_end)
            buffers.groups[count] = (mask << GROUP_MASK_SHIFT) + (position << 32) + option_offset
            count, option_offset = count + 1, option_offset + GROUP_SIZE
            if option_offset >= list_end:
                break
        index += 1
        if not index + skip_count - start & SAMPLE_PERIOD - 1:
            index += skip_count
    candidate_count = unpack_groups(buffers.groups, count, buffers.candidates)
    return index, candidate_count, option_count // OPTION_SIZE


@routine
def _drop_matches(
    tables: KernelTables,
    candidates: Pointer,
    step: Step,
    parents: Pointer,
    count: int,
    break_mode: int,
) -> int:
    """Drop the tiles that match a released side, which another break mode covers."""
    for side in range(2):
        if break_mode >> side & 1:
            kept_count = 0
            for index in range(count):
                child = candidates[kept_count] = candidates[index]
                required = rows.get_required_colour(step, offset(parents, child >> 32), side)
                kept_count += (
                    tables.options[(child & 0xFFFFFFFF) + rows.UP_COLOUR + side] != required
                )
            count = kept_count
    return count


@routine
def _evaluate_candidates(
    tables: KernelTables,
    candidates: Pointer,
    step: Step,
    parents: Pointer,
    count: int,
    selection: Selection,
    lags: Pointer,
) -> int:
    """Write the lags of the candidates within the limit, and return how many those are."""
    kept_count, limit = 0, get_lag_limit(selection)
    for index in range(count):
        child = candidates[index]
        row, option = offset(parents, child >> 32), offset(tables.options, child & 0xFFFFFFFF)
        gain = rows.evaluate_option(tables, step, row, option, rows.NO_RELEASE)
        lags[index] = selection.top - rows.get_value(row) - gain
    for index in range(count):
        lag = lags[index]
        candidates[kept_count], lags[kept_count] = candidates[index], lag
        kept_count += lag < limit
    return kept_count


@routine
def _penalise_dead_ends(
    tables: KernelTables,
    buffers: LayerBuffers,
    step: Step,
    parents: Pointer,
    count: int,
    lags: Pointer,
) -> None:
    """A list of more than one group is taken to have an unused option."""
    for index in range(count):
        child = buffers.candidates[index]
        row = offset(parents, child >> 32)
        start, end = rows.get_next_list_bounds(tables, step, row, child & 0xFFFFFFFF)
        mask = find_unused(buffers.probes, row, start, end)
        flag = as_int((mask == 0) & (end - start <= GROUP_SIZE))
        buffers.candidates[index] = child + flag
        lags[index] += -flag & step[rows.DEAD_END_PENALTY]


@routine
def _penalise_pin_mismatches(
    tables: KernelTables,
    candidates: Pointer,
    step: Step,
    parents: Pointer,
    count: int,
    lags: Pointer,
) -> int:
    """Add the mismatches with pins to the right and below. Return how many candidates remain."""
    kept_count = 0
    for index in range(count):
        child = candidates[index]
        mismatches = rows.count_pin_mismatches(step, offset(tables.options, child & 0xFFFFFFFF))
        candidates[kept_count], lags[kept_count] = child, lags[index] + tables.penalty * mismatches
        mismatches += rows.get_mismatches(offset(parents, child >> 32))
        kept_count += mismatches <= tables.max_mismatches
    return kept_count


@routine
def _expand_parents(
    tables: KernelTables,
    buffers: LayerBuffers,
    quota: LayerQuota,
    step: Step,
    parents: Pointer,
    parent_range: ParentRange,
    break_mode: int,
    selection: Selection,
) -> Selection:
    """Offer all children of some parents, and update the credit of their break mode."""
    option_count = offered_count = accepted_count = 0
    candidates, index = buffers.candidates, parent_range.start
    while index < parent_range.end:
        index, count, scanned_count = _list_candidates(
            tables, buffers, step, parents, parent_range, index, break_mode
        )
        count = _drop_matches(tables, candidates, step, parents, count, break_mode)
        if selection.stored_count + count >= buffers.capacity:
            selection = compact_children(buffers, selection)
        stored_count = selection.stored_count
        lags = offset(buffers.lags, stored_count)
        option_count, offered_count = option_count + scanned_count, offered_count + count
        count = _evaluate_candidates(tables, candidates, step, parents, count, selection, lags)
        if step[rows.PIN] | step[rows.PIN + 1]:
            count = _penalise_pin_mismatches(tables, candidates, step, parents, count, lags)
        _penalise_dead_ends(tables, buffers, step, parents, count, lags)
        selection = select_candidates(buffers, quota, count, selection)
        accepted_count += selection.stored_count - stored_count
    if selection.selected_count >= selection.allowance or 2 * accepted_count < offered_count:
        credit = buffers.credits[break_mode] + OPTIONS_PER_CHILD * accepted_count - option_count
        buffers.credits[break_mode] = min(credit, MAX_CREDIT)
    return selection


@routine
def _append_released_copies(
    tables: KernelTables,
    step: Step,
    parents: Pointer,
    indices: Pointer,
    count: int,
    break_mode: int,
    free_index: int,
) -> int:
    """Append a released copy of each parent at `free_index`, and return the next free index."""
    break_count = rows.count_breaks(break_mode)
    for position in range(count):
        source = offset(parents, indices[position] * tables.row_bytes)
        if rows.get_mismatches(source) + break_count <= tables.max_mismatches:
            row = offset(parents, free_index * tables.row_bytes)
            copy_row(source, row, tables.row_bytes)
            release = rows.get_break_release(step, source, break_mode)
            rows.apply_release(tables, row, release, break_count)
            free_index += 1
    return free_index


@routine
def _list_parents(buffers: LayerBuffers, count: int, low: int, high: int) -> int:
    """Put the parents with a value above `low`, up to `high`, in `batch`. Return their count."""
    listed_count = 0
    for start in range(0, count, LANES):
        values = load_lanes(buffers.parent_values, start)
        bits = lane_bits(above(values, splat32(low))) & ~lane_bits(above(values, splat32(high)))
        while bits:
            buffers.batch[listed_count] = index = start + lowest_bit(bits)
            listed_count, bits = listed_count + (index < count), bits & bits - 1
    return listed_count


@routine
def _expand_batch(
    tables: KernelTables,
    buffers: LayerBuffers,
    quota: LayerQuota,
    step: Step,
    parents: Pointer,
    batch_count: int,
    break_mode: int,
    free_index: int,
    selection: Selection,
) -> tuple[Selection, int]:
    """Expand released copies of the batch while credit lasts. Return also the next free index."""
    start = 0
    while start < batch_count and buffers.credits[break_mode] >= 0:
        count, first_copy = min(batch_count - start, FIRST_CHUNK_SIZE + start), free_index
        indices = offset(buffers.batch, start)
        free_index = _append_released_copies(
            tables, step, parents, indices, count, break_mode, free_index
        )
        copies = ParentRange(first_copy, free_index, as_int(0))
        selection = _expand_parents(
            tables, buffers, quota, step, parents, copies, break_mode, selection
        )
        start += count
    return selection, free_index


@routine
def _expand_with_mismatches(
    tables: KernelTables,
    buffers: LayerBuffers,
    quota: LayerQuota,
    step: Step,
    parents: Pointer,
    count: int,
    selection: Selection,
) -> Selection:
    """Release parents in bands of falling value, while each break mode yields children."""
    active_modes, breakable = 0, rows.get_breakable_sides(step) * (tables.max_mismatches > 0)
    for break_mode in range(BREAK_UP, BREAK_BOTH + 1):
        active_modes |= (break_mode & breakable == break_mode) << break_mode
        buffers.credits[break_mode] = FIRST_CREDIT
    free_index, best, high = count, selection.top - rows.MAX_GAIN, selection.top - rows.MAX_GAIN
    # Releasing both sides is costly and seldom yields a child, so it trails behind.
    double_lag = max(tables.penalty - DOUBLE_BREAK_ADVANCE, 0)
    while active_modes:
        is_last = best - high >= MAX_PARENT_LAG
        low = rows.EMPTY_SLOT if is_last else high - BAND_WIDTH - (best - high >> BAND_GROWTH_SHIFT)
        batch_count = _list_parents(buffers, count, low, high)
        for break_mode in range(BREAK_UP, BREAK_BOTH + 1):
            if active_modes >> break_mode & 1:
                if break_mode == BREAK_BOTH:
                    shifted_low = low if is_last else low + double_lag
                    batch_count = _list_parents(buffers, count, shifted_low, high + double_lag)
                selection, free_index = _expand_batch(
                    tables,
                    buffers,
                    quota,
                    step,
                    parents,
                    batch_count,
                    break_mode,
                    free_index,
                    selection,
                )
                active_modes ^= (buffers.credits[break_mode] < 0) << break_mode
        high = low
        if is_last or active_modes == 1 << BREAK_BOTH:
            break
    return selection


@routine
def _prepare_parents(
    tables: KernelTables, buffers: LayerBuffers, step: Step, parents: Pointer, count: int
) -> int:
    """Prepare the parents for this step, note their values, and return the best."""
    best = rows.EMPTY_SLOT
    for index in range(count):
        row = offset(parents, index * tables.row_bytes)
        rows.prepare_parent(tables, step, row)
        buffers.parent_values[index] = rows.get_value(row)
        best = max(best, rows.get_value(row))
    return best


@routine
def expand_layer(
    tables: KernelTables,
    buffers: LayerBuffers,
    quota: LayerQuota,
    step: Step,
    parents: Pointer,
    count: int,
    children: Pointer,
    links: Pointer,
) -> tuple[int, int]:
    """Write the selected children's rows. Return their count and threshold.

    `parents` has room for three released copies of each. `links` gets `parent rank << 16 | tile`.
    """
    zero = as_int(0)
    top = _prepare_parents(tables, buffers, step, parents, count) + rows.MAX_GAIN
    selection = start_selection(quota, top)
    sample = ParentRange(zero, count, as_int(SAMPLE_PERIOD - SAMPLE_RUN))
    selection = _expand_parents(tables, buffers, quota, step, parents, sample, zero, selection)
    selection = predict_limit(buffers, quota, selection)
    others = ParentRange(as_int(SAMPLE_RUN), count, as_int(SAMPLE_RUN))
    selection = _expand_parents(tables, buffers, quota, step, parents, others, zero, selection)
    selection = _expand_with_mismatches(tables, buffers, quota, step, parents, count, selection)
    child_count = finish_selection(buffers, selection)
    has_pin = step[rows.PIN] | step[rows.PIN + 1]
    for rank in range(child_count):
        child = buffers.children[rank]
        source, option = offset(parents, child >> 32), offset(tables.options, child & 0xFFFFFFFE)
        row = offset(children, rank * tables.row_bytes)
        copy_row(source, row, tables.row_bytes)
        rows.place_option(tables, step, source, row, option)
        if has_pin:
            mismatches = rows.get_mismatches(source) + rows.count_pin_mismatches(step, option)
            rows.get_uint16_field(row, rows.MISMATCHES)[0] = mismatches
        rows.get_int32_field(row, rows.VALUE)[0] = (
            top - buffers.lags[rank] + (-(child & 1) & step[rows.DEAD_END_PENALTY])
        )
        rows.get_uint16_field(row, rows.RANK)[0] = rank
        links[rank] = as_int(rows.get_uint16_field(source, rows.RANK)[0]) << 16 | option[rows.TILE]
    lag = min(selection.bucket_limit << BUCKET_SHIFT, selection.lag_limit)
    return child_count, selection.top - lag
