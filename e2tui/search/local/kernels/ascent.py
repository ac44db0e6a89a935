"""Steepest ascent over all swaps and turns."""

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import as_int, inline, kernel, routine
from e2tui.search.kernels.simd import LANES, above, lane_bits, lowest_bit, pointer, splat8
from e2tui.search.local.kernels.slots import (
    GEOMETRY_COLUMNS,
    GROUP_END,
    GROUP_START,
    TURNS,
    SlotArrays,
    compute_swap_gains,
    count_matches,
    get_facing_colours,
    get_lane_bit,
    get_neighbour,
    get_own_colours,
    place_tile,
    record_colours,
)


@routine
def _find_best_swap(slots: SlotArrays, a: int, b: int) -> tuple[int, int, int, int, int]:
    """Return the gain, slots and tiles of the best swap of a and b, or rotation if a == b."""
    old_a, old_b = as_int(slots.tiles[a]), as_int(slots.tiles[b])
    turns = slots.geometry[GEOMETRY_COLUMNS * a + TURNS]
    best, gain = (0, a, old_a, b, old_b), 0
    for turn_a in range(turns):
        tile_a = old_b ^ turn_a
        gain += place_tile(slots, a, tile_a)
        for turn_b in range(1 if a == b else turns):
            tile_b = tile_a if a == b else old_a ^ turn_b
            gain += place_tile(slots, b, tile_b)
            if gain > best[0]:
                best = (gain, a, tile_a, b, tile_b)
    place_tile(slots, a, old_a)
    place_tile(slots, b, old_b)
    return best


@inline
def _count_mismatches(slots: SlotArrays, slot: int) -> int:
    return 4 - count_matches(get_own_colours(slots, slot), get_facing_colours(slots, slot))


@routine
def _find_best_move(slots: SlotArrays, a: int, threshold: int) -> tuple[int, int, int, int, int]:
    """Return the best move of slot `a`, if it gains more than `threshold`."""
    start = slots.geometry[GEOMETRY_COLUMNS * a + GROUP_START]
    end = slots.geometry[GEOMETRY_COLUMNS * a + GROUP_END]
    turns = as_int(slots.geometry[GEOMETRY_COLUMNS * a + TURNS])
    best = (threshold, a, a, a, a)
    # Scans are not exact for a slot itself or its neighbours, so those are tried one by one.
    for side in range(5):
        b = a if side == 4 else get_neighbour(slots, a, side)
        if start <= b < end and _count_mismatches(slots, a) + _count_mismatches(slots, b) > best[0]:
            move = _find_best_swap(slots, a, b)
            best = move if move[0] > best[0] else best
    own, facing = get_own_colours(slots, a), get_facing_colours(slots, a)
    for first in range(start, end, LANES):
        gains = compute_swap_gains(slots, first, own, facing, turns)
        partners = lane_bits(above(gains, splat8(best[0]))) & ~get_lane_bit(a, first)
        while partners:
            move = _find_best_swap(slots, a, first + lowest_bit(partners))
            best = move if move[0] > best[0] else best
            partners &= (partners - 1) & lane_bits(above(gains, splat8(best[0])))
    return best


@kernel
def run_ascent_steps(
    geometry: NDArray[np.int32],
    tile_colours: NDArray[np.int32],
    movable: NDArray[np.int32],
    tiles: NDArray[np.int16],
    colours: NDArray[np.uint8],
    blocks: NDArray[np.uint8],
    steps: int,
) -> tuple[int, int]:
    """Take the best move up to `steps` times. Return the gain and the number of steps taken."""
    slots = SlotArrays(
        pointer(geometry), pointer(tile_colours), pointer(tiles), pointer(colours), pointer(blocks)
    )
    total_gain = 0
    for step in range(steps):
        for slot in movable:
            a = as_int(slot)
            record_colours(slots, a, get_own_colours(slots, a), get_facing_colours(slots, a))
        best = (0, 0, 0, 0, 0)
        for slot in movable:
            if _count_mismatches(slots, as_int(slot)):  # a gain needs a mismatch at one end
                move = _find_best_move(slots, as_int(slot), best[0])
                best = move if move[0] > best[0] else best
        if best[0] == 0:
            return total_gain, step
        total_gain += place_tile(slots, best[1], best[2]) + place_tile(slots, best[3], best[4])
    return total_gain, steps
