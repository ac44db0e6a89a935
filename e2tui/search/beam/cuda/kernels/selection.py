"""The GPU kernels around the expansion: starting a stage, choosing thresholds and ending it."""

import math

import numpy as np

from e2tui.search.beam.cuda.kernels import layout
from e2tui.search.beam.cuda.kernels.expansion import (
    get_control,
    get_records,
    get_rows_address,
    get_sample_stride,
    get_state_count,
    get_values,
)
from e2tui.search.beam.cuda.kernels.layout import LaunchArguments, ThreadIndex
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.row import KernelTables
from e2tui.search.beam.kernels.tables import MAX_STAGE_LENGTH
from e2tui.search.kernels.jit import Pointer, as_int, portable
from e2tui.search.kernels.pointers import atomic_max, atomic_or, cast_pointer, offset

TIE_SLACK = 64
"""A bucket is admitted whole if it exceeds the allowance by no more than this."""
SKIPPED_BREAK_SHARE = 0.1
"""The expected share of a break mode's children that is lost by skipping weak parents."""
GAIN_BUCKET_RATIO = math.exp(-(1 << layout.GAIN_SHIFT) / rows.NAT)


@portable
def load_parents(arguments: LaunchArguments, tables: KernelTables, position: ThreadIndex) -> None:
    """Make the parents the states of layer 0, evaluated under this stage's tables."""
    control, parent_rows = (
        get_control(arguments, 0),
        cast_pointer(arguments.parent_rows, np.uint8(0)),
    )
    first = position.block * position.thread_count + position.thread
    for slot in range(first, arguments.parent_count, position.block_count * position.thread_count):
        value = as_int(cast_pointer(arguments.parent_values, np.int32(0))[slot])
        if value != rows.EMPTY_SLOT:
            value = rows.evaluate_row(tables, offset(parent_rows, slot * tables.row_bytes))
            if value > control[layout.MAX_VALUE]:
                atomic_max(control, layout.MAX_VALUE, value)
        get_records(arguments, 0)[slot] = slot << 32
        get_values(arguments, 0)[slot] = value


@portable
def _choose_cutoff(control: Pointer, limits: Pointer, stride: int) -> None:
    """Find the bucket, and the share of it, at which the sampled children fill the allowance."""
    quota, log_pressure = limits[layout.QUOTA], limits[layout.LOG_PRESSURE]
    top = as_int(control[layout.MAX_VALUE]) + rows.MAX_GAIN
    total, bucket, share = 0.0, as_int(0), 1.0
    while bucket < rows.BUCKET_COUNT - 1:
        count = stride * control[layout.VALUE_HISTOGRAM + bucket]
        if count:
            allowance = rows.get_allowance(quota, log_pressure, top - (bucket << rows.BUCKET_SHIFT))
            allowance = min(allowance, limits[layout.MAX_COUNT])
            if total + count >= allowance:
                share = min(max((allowance + TIE_SLACK - total) / count, 0.0), 1.0)
                break
            total += count
        bucket += 1
    min_value = rows.get_min_value(quota, log_pressure)
    control[layout.CUTOFF_KEY] = (bucket << 16) + int(share * 65536)
    control[layout.MIN_VALUE] = min_value
    control[layout.THRESHOLD] = max(top - (bucket + 1 << rows.BUCKET_SHIFT), min_value)


@portable
def _choose_min_gain(control: Pointer, break_mode: int) -> None:
    """Find the gain that few children exceed, so that weaker parents can skip this break mode.

    A parent is about e times rarer for each natural-log unit, so a gain g has the weight exp(g).
    """
    histogram = offset(control, layout.GAIN_HISTOGRAMS + break_mode * layout.GAIN_BUCKET_COUNT)
    total, weight = 0.0, 1.0
    for index in range(layout.GAIN_BUCKET_COUNT):
        total += weight * histogram[index]
        weight *= GAIN_BUCKET_RATIO
    bucket, partial, weight = as_int(0), float(histogram[0]), 1.0
    while partial < SKIPPED_BREAK_SHARE * total:
        bucket += 1
        weight *= GAIN_BUCKET_RATIO
        partial += weight * histogram[bucket]
    # Without any child in the sample, only parents far above the threshold try the mode.
    gain = rows.MAX_GAIN - (bucket << layout.GAIN_SHIFT) if total > 0 else -4 * rows.MAX_GAIN
    control[layout.MIN_GAINS + break_mode] = gain


@portable
def choose_thresholds(arguments: LaunchArguments, position: ThreadIndex, layer: int) -> None:
    """Turn the histograms of a layer's sample into its limits. Each block does one of four jobs."""
    control = get_control(arguments, layer)
    for break_mode in range(position.block, 4, position.block_count):
        if position.thread == 0 and break_mode:
            _choose_min_gain(control, break_mode)
        elif position.thread == 0:
            limits = offset(
                cast_pointer(arguments.limits, np.float64(0)), layer * layout.LIMITS_SIZE
            )
            _choose_cutoff(control, limits, get_sample_stride(get_state_count(arguments, layer)))


@portable
def store_children(arguments: LaunchArguments, tables: KernelTables, position: ThreadIndex) -> None:
    """Give each state of the last layer its value, its tiles and its parent slot."""
    layer_count, word_count = arguments.layer_count, tables.row_bytes >> 3
    words = cast_pointer(get_rows_address(arguments, layer_count), np.int64(0))
    union = cast_pointer(arguments.inventory_union, np.int64(0))
    first, count = (
        position.block * position.thread_count + position.thread,
        get_state_count(arguments, layer_count),
    )
    for slot in range(first, count, position.block_count * position.thread_count):
        tiles = offset(cast_pointer(arguments.child_tiles, np.int16(0)), slot * MAX_STAGE_LENGTH)
        ancestor = slot
        for layer in range(layer_count, 0, -1):
            record = get_records(arguments, layer)[ancestor]
            tiles[layer - 1] = tables.options[(record & 0xFFFFFFF0) + rows.TILE]
            ancestor = record >> 32
        cast_pointer(arguments.child_parent_slots, np.int32(0))[slot] = ancestor
        cast_pointer(arguments.has_child, np.uint8(0))[ancestor] = 1
        value = get_values(arguments, layer_count)[slot]
        cast_pointer(arguments.child_values, np.int32(0))[slot] = value
        for word in range(word_count):
            if words[slot * word_count + word] & ~union[word]:
                atomic_or(union, word, words[slot * word_count + word])
