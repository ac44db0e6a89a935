"""The board layout for vector scans, which compare one cell with 64 swap partners at a time.

Cells become slots, grouped so that pieces only ever move within a group (inner, edge, corner).
Each border slot is turned to put its grey on the same side, so border pieces move without
turning. Four colours pack into one integer, a byte to a side.
"""

from typing import Any, NamedTuple

import numpy as np

from e2tui.search.kernels.jit import Pointer, as_int, inline
from e2tui.search.kernels.simd import (
    LANES,
    bit_count,
    equal,
    larger,
    load32,
    load_lanes,
    splat8,
    store,
    where,
)

# The columns of `SlotArrays.geometry`. FACING + side is the byte of `colours` across that side.
FACING, GROUP_START, GROUP_END, TURNS, GEOMETRY_COLUMNS = 0, 4, 5, 6, 9
MELT_START, MELT_END = 7, 8
"""The molten slots whose pieces have the same shape as this slot's."""
# The rows of a block of 64 slots. OWN and FACING_COLOURS have one row for each side.
OWN, FACING_COLOURS, MATCHES, ROWS = 0, 4, 8, 9
PADDING_MATCHES = 64
"""The match count of a padding slot, high enough that no swap with it has a gain."""


class SlotArrays(NamedTuple):
    geometry: Pointer
    tile_colours: Pointer
    tiles: Pointer
    colours: Pointer
    """Four bytes for each slot."""
    blocks: Pointer
    """The input of scans: each slot's own colours, its facing colours and its match count."""


@inline
def find_mismatches(own: int, facing: int) -> int:
    """Set the top bit of each byte that differs: colours are at most 127, so adding 127 does."""
    return ((own ^ facing) + 0x7F7F7F7F) & 0x80808080


@inline
def count_matches(own: int, facing: int) -> int:
    return int(4 - bit_count(find_mismatches(own, facing)))


@inline
def get_own_colours(slots: SlotArrays, slot: int) -> int:
    return as_int(load32(slots.colours, 4 * slot))


@inline
def get_facing_colours(slots: SlotArrays, slot: int) -> int:
    facing = 0
    for side in range(4):
        index = slots.geometry[GEOMETRY_COLUMNS * slot + FACING + side]
        facing |= as_int(slots.colours[index]) << 8 * side
    return facing


@inline
def get_neighbour(slots: SlotArrays, slot: int, side: int) -> int:
    return int(slots.geometry[GEOMETRY_COLUMNS * slot + FACING + side] >> 2)


@inline
def set_tile(slots: SlotArrays, slot: int, tile: int) -> None:
    slots.tiles[slot] = tile
    store(slots.colours, 4 * slot, np.uint32(slots.tile_colours[tile]))


@inline
def place_tile(slots: SlotArrays, slot: int, tile: int) -> int:
    """Place a tile and return the matches gained. Scans see it only after `record_colours`."""
    facing, colours = get_facing_colours(slots, slot), slots.tile_colours[tile]
    gain = count_matches(colours, facing) - count_matches(get_own_colours(slots, slot), facing)
    set_tile(slots, slot, tile)
    return gain


@inline
def get_lane_bit(slot: int, first: int) -> int:
    """Return a slot's bit in the block that starts at `first`, or 0 if it is in another."""
    return as_int(slot & -LANES == first) << (slot & (LANES - 1))


@inline
def get_block_index(slot: int) -> int:
    """Return the index in `blocks` of a slot's lane in the first row."""
    return (slot & -LANES) * ROWS + (slot & (LANES - 1))


@inline
def record_colours(slots: SlotArrays, slot: int, own: int, facing: int) -> None:
    index = get_block_index(slot)
    for side in range(4):
        slots.blocks[index + (OWN + side) * LANES] = own >> 8 * side
        slots.blocks[index + (FACING_COLOURS + side) * LANES] = facing >> 8 * side
    slots.blocks[index + MATCHES * LANES] = count_matches(own, facing)


@inline
def _add_matches(count: Any, row: Any, colour: int) -> Any:
    return where(equal(row, splat8(colour)), count + splat8(1), count)


@inline
def compute_best_fits(slots: SlotArrays, first: int, rows: int, colours: int, turns: int) -> Any:
    """Return, for 64 slots, the most matches of `colours` with `rows` over all rotations."""
    index = first * ROWS + rows * LANES
    up, right = load_lanes(slots.blocks, index), load_lanes(slots.blocks, index + LANES)
    down = load_lanes(slots.blocks, index + 2 * LANES)
    left = load_lanes(slots.blocks, index + 3 * LANES)
    best = splat8(0)
    for _ in range(4):
        fits = _add_matches(_add_matches(splat8(0), up, colours), right, colours >> 8)
        fits = _add_matches(_add_matches(fits, down, colours >> 16), left, colours >> 24)
        best = larger(best, fits)
        if turns == 1:
            break
        up, right, down, left = right, down, left, up
    return best


@inline
def load_matches(slots: SlotArrays, first: int) -> Any:
    return load_lanes(slots.blocks, first * ROWS + MATCHES * LANES)


@inline
def compute_swap_gains(slots: SlotArrays, first: int, own: int, facing: int, turns: int) -> Any:
    """Return the gain of swapping with each of 64 slots. It is inexact for adjacent cells."""
    fits = compute_best_fits(slots, first, OWN, facing, turns)
    fits = fits + compute_best_fits(slots, first, FACING_COLOURS, own, turns)
    return fits - load_matches(slots, first) - splat8(count_matches(own, facing))
