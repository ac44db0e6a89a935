"""The per-state logic of the beam search, compiled for both the CPU and the GPU.

A partial board is a row of bytes: a few totals, a count for each colour, the colours along its
frontier, and the inventory of unused pieces. A colour's count is `supply * span + demand`, which
indexes the table of estimates directly. A step describes one cell, and an option is one tile for
one kind of step. A child with a mismatch is a matching child of a parent whose demand for the
colour above, the colour to the left or both has been released: that is its break mode.

A potential is a table of values for up to three neighbouring open seams: see `frontier.py`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from e2tui.search.kernels.jit import Pointer, as_int, portable
from e2tui.search.kernels.pointers import cast_pointer, offset

NAT = 256
"""Values are integers, with this many units to a natural-log unit."""
EMPTY_SLOT = -(2**31)
"""The value of a population slot that holds no state."""
BREAK_UP, BREAK_LEFT, BREAK_BOTH = 1, 2, 3

BUCKET_SHIFT, BUCKET_COUNT = 4, 1024
"""Selection sorts children into a histogram by their lag, the distance below its top value."""
MAX_LAG = (BUCKET_COUNT << BUCKET_SHIFT) - 1
MAX_GAIN = 8 * NAT
"""The top of a layer's histogram is this far above the best parent."""
DENSITY_SLOPE = 0.7 / NAT
"""The number of children above a threshold is modelled as pressure * exp(-slope * threshold)."""

# Byte offsets in a row. RANK is its index in its layer, which a released copy inherits.
VALUE, MISMATCHES, RANK, COUNTS = 0, 4, 6, 8
# The int16 fields of an option. COLOURS and CHANGES have one entry for each side.
INVENTORY_OFFSET, INVENTORY_MASK, TILE = range(3)
UP_COLOUR, LEFT_COLOUR, RIGHT_COLOUR, DOWN_COLOUR = range(4, 8)
COLOURS, CHANGES, OPTION_SHIFT = 8, 12, 4
OPTION_SIZE = 1 << OPTION_SHIFT
# The int32 fields of a step. All but KIND are pairs: up and left, or for pins right and down.
KIND, FRONTIER, KEEP_MASK, FIXED_COLOUR, RELEASE, PIN, PIN_RELEASE = 0, 1, 3, 5, 7, 9, 11
# The potentials that a tile adds below and to its right each have two partner seams. With the same
# partners, it ends those that begin at its left and upper seam: ENDED_LINE has that seam and both
# partners, and ENDED_BEND the cell's own two seams and the near partner.
NEAR_PARTNER, FAR_PARTNER, ADDED, ENDED_LINE, ENDED_BEND, ENDED_CORNER = 13, 15, 17, 19, 21, 23
# The key of the next cell's list is NEXT_KEY plus multiples of two frontier bytes and one field
# of the option.
NEXT_KEY, NEXT_FRONTIER, NEXT_FACTOR, NEXT_FIELD, NEXT_FIELD_FACTOR = 24, 25, 27, 29, 30
DEAD_END_PENALTY, STEP_SIZE = 31, 32
TERM_SIZE = 4
"""A term of a row's value is a potential's offset, and the offsets of the bytes that index it."""

type Step = tuple[int, ...]
type Release = tuple[int, int, int, int]
"""A colour and the amount by which its count falls, then the same for a second colour."""
NO_RELEASE = (0, 0, 0, 0)


class KernelTables(NamedTuple):
    """What every kernel reads and none changes during a stage."""

    options: Pointer
    list_bounds: Pointer
    """The start and end of the options for each kind of step, colour above and colour left."""
    estimates: Pointer
    merits: Pointer
    """The reward for using each tile."""
    potentials: Pointer
    potential_stride: int
    terms: Pointer
    term_count: int
    """The terms that add up to the merits and potentials of a row at the start of the stage."""
    count_prototype: Any
    """A scalar of the type of a row's counts."""
    wildcard: int
    """The colour that stands for a released side. It is one more than the highest real colour."""
    row_bytes: int
    penalty: int
    """The cost of one mismatch."""
    max_mismatches: int


@portable
def get_int32_field(row: Pointer, byte_offset: int) -> Pointer:
    return cast_pointer(offset(row, byte_offset), np.int32(0))


@portable
def get_uint16_field(row: Pointer, byte_offset: int) -> Pointer:
    return cast_pointer(offset(row, byte_offset), np.uint16(0))


@portable
def get_counts(tables: KernelTables, row: Pointer) -> Pointer:
    return cast_pointer(offset(row, COUNTS), tables.count_prototype)


@portable
def get_value(row: Pointer) -> int:
    return as_int(get_int32_field(row, VALUE)[0])


@portable
def get_mismatches(row: Pointer) -> int:
    return as_int(get_uint16_field(row, MISMATCHES)[0])


@portable
def count_breaks(break_mode: int) -> int:
    return (break_mode + 1) >> 1


@portable
def get_breakable_sides(step: Step) -> int:
    """Return the break mode of the sides that have a neighbour; a side on the rim has none."""
    up = (step[KEEP_MASK] | step[FIXED_COLOUR]) != 0
    left = (step[KEEP_MASK + 1] | step[FIXED_COLOUR + 1]) != 0
    return (BREAK_UP if up else 0) | (BREAK_LEFT if left else 0)


@portable
def _load_eight_fields(at: Pointer) -> Step:
    return (at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7])


@portable
def load_step(steps: Pointer, index: int) -> Step:
    """Return a step as a tuple, so that loops keep its fields in registers."""
    at = offset(steps, index * STEP_SIZE)
    first_half = _load_eight_fields(at) + _load_eight_fields(offset(at, 8))
    return first_half + _load_eight_fields(offset(at, 16)) + _load_eight_fields(offset(at, 24))


@portable
def get_required_colour(step: Step, row: Pointer, side: int) -> int:
    """Return the colour that the cell must show upwards (`side` 0) or leftwards (`side` 1)."""
    frontier_colour = as_int(row[step[FRONTIER + side]])
    return as_int(frontier_colour & step[KEEP_MASK + side] | step[FIXED_COLOUR + side])


@portable
def get_list_bounds(
    tables: KernelTables, kind: int, up: int, left: int, break_mode: int
) -> tuple[int, int]:
    """Return the offsets of the first option and the end of the list for these colours."""
    up_key = tables.wildcard if break_mode & BREAK_UP else up
    left_key = tables.wildcard if break_mode & BREAK_LEFT else left
    key = (kind * (tables.wildcard + 1) + up_key) * (tables.wildcard + 1) + left_key
    return as_int(tables.list_bounds[2 * key]), as_int(tables.list_bounds[2 * key + 1])


@portable
def is_unused(row: Pointer, option: Pointer) -> bool:
    word = as_int(get_uint16_field(row, as_int(option[INVENTORY_OFFSET]))[0])
    return bool(word & option[INVENTORY_MASK] != 0)


@portable
def change_inventory(source: Pointer, row: Pointer, option: Pointer, amount: int) -> None:
    """Set the count of the option's piece in `row` to that in `source` plus `amount`."""
    position, mask = as_int(option[INVENTORY_OFFSET]), as_int(option[INVENTORY_MASK])
    word = as_int(get_uint16_field(source, position)[0])
    get_uint16_field(row, position)[0] = word + amount * (mask & -mask)


@portable
def get_break_mode(option: Pointer, up: int, left: int) -> int:
    """Return the sides on which the option differs from the required colours."""
    return (BREAK_UP if option[UP_COLOUR] != up else 0) | (
        BREAK_LEFT if option[LEFT_COLOUR] != left else 0
    )


@portable
def count_pin_mismatches(step: Step, option: Pointer) -> int:
    right = (step[PIN] > 0) & (option[RIGHT_COLOUR] != step[PIN])
    down = (step[PIN + 1] > 0) & (option[DOWN_COLOUR] != step[PIN + 1])
    return (1 if right else 0) + (1 if down else 0)


@portable
def get_break_release(step: Step, row: Pointer, break_mode: int) -> Release:
    return (
        get_required_colour(step, row, as_int(0)),
        as_int(step[RELEASE]) * (break_mode & 1),
        get_required_colour(step, row, as_int(1)),
        as_int(step[RELEASE + 1]) * (break_mode >> 1),
    )


@portable
def get_pin_release(step: Step) -> Release:
    """Return the demand of the pins to the right and below, which any tile in this cell ends."""
    return (
        as_int(step[PIN]),
        as_int(step[PIN_RELEASE]),
        as_int(step[PIN + 1]),
        as_int(step[PIN_RELEASE + 1]),
    )


@portable
def evaluate_release(tables: KernelTables, row: Pointer, release: Release) -> int:
    """Return the change of the estimate that `apply_release` would cause."""
    counts, estimates = get_counts(tables, row), tables.estimates
    first = as_int(counts[release[0]])
    second = as_int(counts[release[2]]) - (release[1] if release[0] == release[2] else 0)
    first_change = estimates[first - release[1]] - estimates[first]
    return as_int(first_change + estimates[second - release[3]] - estimates[second])


@portable
def apply_release(tables: KernelTables, row: Pointer, release: Release, break_count: int) -> None:
    """Lower the counts, add `break_count` mismatches and update the row's value."""
    change = evaluate_release(tables, row, release) - tables.penalty * break_count
    get_int32_field(row, VALUE)[0] = get_value(row) + change
    get_uint16_field(row, MISMATCHES)[0] = get_mismatches(row) + break_count
    counts = get_counts(tables, row)
    counts[release[0]] = as_int(counts[release[0]]) - release[1]
    counts[release[2]] = as_int(counts[release[2]]) - release[3]


@portable
def _get_potential(tables: KernelTables, start: int, far: int, near: int, colour: int) -> int:
    stride = tables.potential_stride
    index = as_int(start) + (as_int(far) * stride + as_int(near)) * stride + as_int(colour)
    return as_int(tables.potentials[index])


@portable
def _get_added_potential(
    tables: KernelTables, step: Step, row: Pointer, side: int, colour: int
) -> int:
    far, near = row[step[FAR_PARTNER + side]], row[step[NEAR_PARTNER + side]]
    return _get_potential(tables, step[ADDED + side], far, near, colour)


@portable
def _sum_ended_potentials(
    tables: KernelTables, step: Step, row: Pointer, side: int, up: int, left: int
) -> int:
    if not step[ENDED_LINE + side]:
        return as_int(0)
    far, near = row[step[FAR_PARTNER + side]], row[step[NEAR_PARTNER + side]]
    line = _get_potential(tables, step[ENDED_LINE + side], far, near, up if side else left)
    if not step[ENDED_BEND + side]:
        return line
    return line + _get_potential(tables, step[ENDED_BEND + side], near, up, left)


@portable
def prepare_parent(tables: KernelTables, step: Step, row: Pointer) -> None:
    """Remove from a row what any tile in this cell ends: potentials, and the demand of pins."""
    up, left = get_required_colour(step, row, as_int(0)), get_required_colour(step, row, as_int(1))
    ended = _get_potential(tables, step[ENDED_CORNER], as_int(0), up, left)
    ended += _sum_ended_potentials(tables, step, row, as_int(0), up, left)
    ended += _sum_ended_potentials(tables, step, row, as_int(1), up, left)
    get_int32_field(row, VALUE)[0] = get_value(row) - ended
    if step[PIN_RELEASE] | step[PIN_RELEASE + 1]:
        apply_release(tables, row, get_pin_release(step), as_int(0))


@portable
def evaluate_option(
    tables: KernelTables, step: Step, row: Pointer, option: Pointer, release: Release
) -> int:
    """Return the gain in value from placing `option`, as if `release` had been applied."""
    counts, gain = get_counts(tables, row), as_int(tables.merits[option[TILE]])
    gain += _get_added_potential(tables, step, row, as_int(0), option[DOWN_COLOUR])
    gain += _get_added_potential(tables, step, row, as_int(1), option[RIGHT_COLOUR])
    for side in range(4):
        colour = as_int(option[COLOURS + side])
        count = as_int(counts[colour]) - (release[1] if colour == release[0] else 0)
        count -= release[3] if colour == release[2] else 0
        estimates = offset(tables.estimates, count)
        gain += estimates[option[CHANGES + side]] - estimates[0]
    return gain


@portable
def has_unused(tables: KernelTables, row: Pointer, bounds: tuple[int, int]) -> bool:
    """Return whether `row` has the piece of any option in a list."""
    option_offset, end = bounds
    while option_offset < end and not is_unused(row, offset(tables.options, option_offset)):
        option_offset += OPTION_SIZE
    return option_offset < end


@portable
def get_next_list_bounds(
    tables: KernelTables, step: Step, row: Pointer, option_offset: int
) -> tuple[int, int]:
    """Return the bounds of the options that match in the cell after this option's."""
    key = as_int(tables.options[option_offset + step[NEXT_FIELD]]) * step[NEXT_FIELD_FACTOR]
    key += step[NEXT_KEY] + as_int(row[step[NEXT_FRONTIER]]) * step[NEXT_FACTOR]
    key += as_int(row[step[NEXT_FRONTIER + 1]]) * step[NEXT_FACTOR + 1]
    return as_int(tables.list_bounds[2 * key]), as_int(tables.list_bounds[2 * key + 1])


@portable
def place_option(
    tables: KernelTables, step: Step, source: Pointer, row: Pointer, option: Pointer
) -> None:
    """Update the counts, inventory and frontier of `row`, which is `source` or a copy of it.

    Reading from `source` spares the CPU a wait for the copy's stores.
    """
    source_counts, counts = get_counts(tables, source), get_counts(tables, row)
    for side in range(4):
        colour = as_int(option[COLOURS + side])
        counts[colour] = as_int(source_counts[colour]) + option[CHANGES + side]
    change_inventory(source, row, option, as_int(-1))
    row[step[FRONTIER + 1]] = option[RIGHT_COLOUR]
    row[step[FRONTIER]] = option[DOWN_COLOUR]


@portable
def replay_option(
    tables: KernelTables, step: Step, row: Pointer, option: Pointer, break_mode: int
) -> None:
    """Turn a parent whose pins are released into its child, all but the value."""
    if break_mode:
        release = get_break_release(step, row, break_mode)
        apply_release(tables, row, release, count_breaks(break_mode))
    get_uint16_field(row, MISMATCHES)[0] = get_mismatches(row) + count_pin_mismatches(step, option)
    place_option(tables, step, row, row, option)


@portable
def evaluate_row(tables: KernelTables, row: Pointer) -> int:
    """Return a row's value from scratch, under the tables of the stage that starts with it."""
    value = -tables.penalty * get_mismatches(row)
    for index in range(tables.term_count):
        term = offset(tables.terms, index * TERM_SIZE)
        value += _get_potential(tables, term[0], row[term[1]], row[term[2]], row[term[3]])
    counts = get_counts(tables, row)
    for colour in range(1, tables.wildcard):
        value += tables.estimates[as_int(counts[colour])]
    return value


@portable
def get_bucket(lag: int) -> int:
    return min(max(lag, 0), MAX_LAG) >> BUCKET_SHIFT


@portable
def get_allowance(quota: float, log_pressure: float, threshold: int) -> float:
    """Return what is left of `quota` after the earlier passes' children above `threshold`."""
    return quota - math.exp(min(max(log_pressure - DENSITY_SLOPE * threshold, -50.0), 50.0))


@portable
def get_min_value(quota: float, log_pressure: float) -> int:
    """Return the threshold at which the earlier passes' children alone would fill `quota`."""
    return int(max((log_pressure - math.log(quota)) / DENSITY_SLOPE, EMPTY_SLOT / 2))
