"""The Markov chain of one replica when each seam has its own inverse temperature.

A mismatched seam costs its integer weight, in units of `WEIGHT_UNIT`. Only the active slots have
weighted seams. The molten slots hold the other movable pieces, and a piece outside the melt costs
its penalty.

Every move is slice sampling: it draws an exponential allowance, and may reach any board whose cost
exceeds the current one by no more than that. A vector scan finds those boards among 64 partners at
a time. Each move keeps the uniform distribution on the slice, so the chain samples exp(−cost).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import Pointer, as_int, inline, kernel, routine
from e2tui.search.kernels.pointers import cast_pointer, offset
from e2tui.search.kernels.random import draw_integer, draw_uniform
from e2tui.search.kernels.simd import (
    LANES,
    above,
    bit_count,
    equal,
    lane_bits,
    load_lanes,
    lowest_bit,
    pointer,
    splat8,
    where,
)
from e2tui.search.local.kernels.slots import (
    FACING_COLOURS,
    GEOMETRY_COLUMNS,
    GROUP_END,
    GROUP_START,
    MATCHES,
    MELT_END,
    MELT_START,
    OWN,
    ROWS,
    TURNS,
    SlotArrays,
    find_mismatches,
    get_block_index,
    get_facing_colours,
    get_lane_bit,
    get_neighbour,
    get_own_colours,
    load_matches,
    record_colours,
    set_tile,
)

WEIGHT_UNIT = math.log(2) / 2
"""The inverse temperature of a seam of weight 1."""
MAX_WEIGHT = MAX_PENALTY = 31
"""Four weights and a penalty, less `PENALTY_OFFSET`, fit in a signed byte."""
PENALTY_OFFSET = 32
SLOTS_PER_LOCAL_MOVE = 8


class GradientWorkspace(NamedTuple):
    slots: SlotArrays
    """The `MATCHES` row holds the cost of an active slot, and the penalty of a molten one."""
    weights: Pointer
    """The weights of each slot's four seams, packed like its colours."""
    weight_blocks: Pointer
    """The same weights, as four rows for each block of slots."""
    penalties: Pointer
    candidates: Pointer
    """Scratch: a bit for each lane, for each rotation of each molten block."""
    stream: Pointer


@inline
def _draw_allowance(stream: Pointer) -> int:
    """Return floor(−ln(u) / WEIGHT_UNIT) for a uniform u, from the binary exponent of u²."""
    draw = draw_uniform(stream)
    return 1022 - (as_int(np.float64(draw * draw).view(np.int64)) >> 52)


@inline
def _compute_cost(own: int, facing: int, weights: int) -> int:
    return ((find_mismatches(own, facing) >> 7) * 255 & weights) * 0x01010101 >> 24 & 255


@inline
def _get_slot_cost(chain: GradientWorkspace, slot: int) -> int:
    own, facing = get_own_colours(chain.slots, slot), get_facing_colours(chain.slots, slot)
    return _compute_cost(own, facing, chain.weights[slot])


@inline
def _load_sides(rows: Pointer, index: int) -> Any:
    up, right = load_lanes(rows, index), load_lanes(rows, index + LANES)
    return up, right, load_lanes(rows, index + 2 * LANES), load_lanes(rows, index + 3 * LANES)


@inline
def _splat_sides(packed: int) -> Any:
    return splat8(packed), splat8(packed >> 8), splat8(packed >> 16), splat8(packed >> 24)


@inline
def _compute_costs(own: Any, facing: Any, weights: Any) -> Any:
    zero = splat8(0)
    costs = where(equal(own[0], facing[0]), zero, weights[0])
    costs = costs + where(equal(own[1], facing[1]), zero, weights[1])
    costs = costs + where(equal(own[2], facing[2]), zero, weights[2])
    return costs + where(equal(own[3], facing[3]), zero, weights[3])


@inline
def _rotate_sides(sides: Any) -> Any:
    return sides[3], sides[0], sides[1], sides[2]


@inline
def _compute_lowest_costs(own: Any, facing: Any, weights: Any, turns: int) -> Any:
    lowest = _compute_costs(own, facing, weights)
    if turns > 1:
        for _ in range(3):
            own = _rotate_sides(own)
            costs = _compute_costs(own, facing, weights)
            lowest = where(above(lowest, costs), costs, lowest)
    return lowest


@inline
def _get_lanes_below(end: int, first: int) -> int:
    return -1 if end - first >= LANES else (1 << end - first) - 1


@inline
def _rotate_tile(tile: int, turns: int) -> int:
    return tile & ~3 | (tile + turns) & 3


@inline
def _record_molten_slot(chain: GradientWorkspace, slot: int) -> None:
    slots, index = chain.slots, get_block_index(slot)
    for side in range(4):
        slots.blocks[index + (OWN + side) * LANES] = slots.colours[4 * slot + side]
    slots.blocks[index + MATCHES * LANES] = chain.penalties[slots.tiles[slot] >> 2] - PENALTY_OFFSET


@inline
def _record_active_slot(chain: GradientWorkspace, slot: int) -> None:
    slots = chain.slots
    own, facing = get_own_colours(slots, slot), get_facing_colours(slots, slot)
    record_colours(slots, slot, own, facing)
    cost = _compute_cost(own, facing, chain.weights[slot])
    slots.blocks[get_block_index(slot) + MATCHES * LANES] = cost


@inline
def _exchange_with_melt(chain: GradientWorkspace, slot: int) -> int:
    """Draw a slot's tile from the others on the slice. Return 1 if its piece changed."""
    slots, base = chain.slots, GEOMETRY_COLUMNS * slot
    start, end = as_int(slots.geometry[base + MELT_START]), as_int(slots.geometry[base + MELT_END])
    tile, turns = as_int(slots.tiles[slot]), slots.geometry[base + TURNS]
    facing, weights = get_facing_colours(slots, slot), as_int(chain.weights[slot])
    penalty = as_int(chain.penalties[tile >> 2])
    limit = _compute_cost(get_own_colours(slots, slot), facing, weights) + penalty
    limit += _draw_allowance(chain.stream)
    # A slice without a mismatch seldom holds a second piece. All its boards skip alike.
    if limit < min(weights & 255, weights >> 8 & 255, weights >> 16 & 255, weights >> 24):
        return 0
    facing_sides, weight_sides = _splat_sides(facing), _splat_sides(weights)
    bound, count, word_count = splat8(min(limit + 1 - PENALTY_OFFSET, 127)), 0, 0
    for first in range(start, end, LANES):
        sides = _load_sides(slots.blocks, first * ROWS + OWN * LANES)
        penalties, lanes = load_matches(slots, first), _get_lanes_below(end, first)
        for turn in range(4):
            costs = _compute_costs(sides, facing_sides, weight_sides) + penalties
            bits = lane_bits(above(bound, costs)) & lanes
            chain.candidates[word_count + turn] = bits
            count += bit_count(bits)
            if turns == 1:
                break
            sides = _rotate_sides(sides)
        word_count += 4
    if count == 0:
        return 0
    own_turns = 0
    if turns > 1:
        for turn in range(1, 4):
            cost = _compute_cost(slots.tile_colours[_rotate_tile(tile, turn)], facing, weights)
            own_turns |= as_int(cost + penalty <= limit) << turn
    target = draw_integer(chain.stream, count + bit_count(own_turns))
    if target >= count:
        set_tile(slots, slot, _rotate_tile(tile, _select_bit(own_turns, target - count)))
        return 0
    word, stride = 0, 4 if turns == 1 else 1
    while target >= bit_count(chain.candidates[word]):
        target, word = target - bit_count(chain.candidates[word]), word + stride
    partner = start + (word >> 2) * LANES + _select_bit(chain.candidates[word], target)
    set_tile(slots, slot, _rotate_tile(as_int(slots.tiles[partner]), word))
    set_tile(slots, partner, tile)
    _record_molten_slot(chain, partner)
    return 1


@inline
def _select_bit(bits: int, rank: int) -> int:
    for _ in range(rank):
        bits &= bits - 1
    return int(lowest_bit(bits))


@routine
def _list_rotations(
    chain: GradientWorkspace, a: int, tile_a: int, b: int, tile_b: int, limit: int
) -> int:
    """Return bit 4i + j if the tiles, turned i and j times, cost at most `limit` in a and b."""
    slots, bits = chain.slots, 0
    facing_a, facing_b = get_facing_colours(slots, a), get_facing_colours(slots, b)
    costs_b = 0
    for j in range(4):
        colours = slots.tile_colours[_rotate_tile(tile_b, j)]
        costs_b |= _compute_cost(colours, facing_b, chain.weights[b]) << 8 * j
    for i in range(4):
        colours = slots.tile_colours[_rotate_tile(tile_a, i)]
        remainder = limit - _compute_cost(colours, facing_a, chain.weights[a])
        for j in range(4):
            bits |= as_int(costs_b >> 8 * j & 255 <= remainder) << 4 * i + j
    return bits & 1 if slots.geometry[GEOMETRY_COLUMNS * a + TURNS] == 1 else bits


@routine
def _try_swap(chain: GradientWorkspace, a: int, b: int, allowance: int) -> int:
    """Swap two slots within the slice. Return the allowance left, or −1 if they stay."""
    slots = chain.slots
    for side in range(4):
        if get_neighbour(slots, a, side) == b:
            return -1
    tile_a, tile_b = as_int(slots.tiles[a]), as_int(slots.tiles[b])
    limit = _get_slot_cost(chain, a) + _get_slot_cost(chain, b) + allowance
    forward = _list_rotations(chain, a, tile_b, b, tile_a, limit)
    backward = _list_rotations(chain, a, tile_a, b, tile_b, limit)
    rank = draw_integer(chain.stream, max(bit_count(forward), bit_count(backward)))
    if rank >= bit_count(forward):  # the Hastings correction
        return -1
    rotations = _select_bit(forward, rank)
    set_tile(slots, a, _rotate_tile(tile_b, rotations >> 2))
    set_tile(slots, b, _rotate_tile(tile_a, rotations))
    for slot in (a, b):
        _record_active_slot(chain, slot)
        for side in range(4):
            other = get_neighbour(slots, slot, side)
            if slots.geometry[GEOMETRY_COLUMNS * other + TURNS]:
                _record_active_slot(chain, other)
    return limit - _get_slot_cost(chain, a) - _get_slot_cost(chain, b)


@inline
def _swap_with_active_slots(chain: GradientWorkspace, slot: int) -> int:
    """Try each slot of this one's block and of one later block. Return the number of swaps."""
    slots, base = chain.slots, GEOMETRY_COLUMNS * slot
    end, turns = as_int(slots.geometry[base + GROUP_END]), slots.geometry[base + TURNS]
    allowance, weights, count = _draw_allowance(chain.stream), as_int(chain.weights[slot]), 0
    start = slot & -LANES
    later_count = (end - 1 - start) // LANES
    stride = LANES * (1 + draw_integer(chain.stream, later_count) if later_count > 1 else 1)
    for first in range(start, min(end, start + stride + 1), stride):
        lanes = _get_lanes_below(end, first) & ~get_lane_bit(slot, first)
        while lanes:
            own, facing = get_own_colours(slots, slot), get_facing_colours(slots, slot)
            limit = min(_compute_cost(own, facing, weights) + allowance, 126)
            sides = _load_sides(slots.blocks, first * ROWS + OWN * LANES)
            here = _compute_lowest_costs(sides, _splat_sides(facing), _splat_sides(weights), turns)
            sides = _load_sides(slots.blocks, first * ROWS + FACING_COLOURS * LANES)
            weight_sides = _load_sides(chain.weight_blocks, 4 * first)
            there = _compute_lowest_costs(_splat_sides(own), sides, weight_sides, turns)
            savings = load_matches(slots, first) - there
            partners, remainder = lane_bits(above(savings, here - splat8(limit + 1))) & lanes, -1
            while partners and remainder < 0:
                lane = lowest_bit(partners)
                remainder = _try_swap(chain, slot, first + lane, allowance)
                partners, lanes = partners & partners - 1, lanes & -2 << lane
            if remainder < 0:
                break
            allowance, count = remainder, count + 1
    return count


@inline
def _place_weighted_tile(chain: GradientWorkspace, slot: int, tile: int) -> int:
    before = _get_slot_cost(chain, slot)
    set_tile(chain.slots, slot, tile)
    return _get_slot_cost(chain, slot) - before


@routine
def _try_local_move(chain: GradientWorkspace, a: int) -> None:
    """Turn a piece in place or swap it with a neighbour, for which scans are not exact."""
    slots, base = chain.slots, GEOMETRY_COLUMNS * a
    draw, turn_mask = draw_integer(chain.stream, 64), slots.geometry[base + TURNS] - 1
    b = get_neighbour(slots, a, draw >> 4)
    if not slots.geometry[base + GROUP_START] <= b < slots.geometry[base + GROUP_END]:
        b = a
    if draw_uniform(chain.stream) < 0.25:
        b = a
    tile_a, tile_b = as_int(slots.tiles[a]), as_int(slots.tiles[b])
    change = _place_weighted_tile(chain, a, tile_b ^ draw & turn_mask)
    change += _place_weighted_tile(chain, b, tile_a ^ draw >> 2 & turn_mask)
    if change > _draw_allowance(chain.stream):
        set_tile(slots, a, tile_a)
        set_tile(slots, b, tile_b)


@kernel
def run_gradient_cycles(
    geometry: NDArray[np.int32],
    tile_colours: NDArray[np.int32],
    slot_of: NDArray[np.int64],
    turn_of: NDArray[np.int64],
    active: NDArray[np.int32],
    molten: NDArray[np.int32],
    weights: NDArray[np.int32],
    weight_blocks: NDArray[np.uint8],
    penalties: NDArray[np.uint8],
    tiles: NDArray[np.int16],
    colours: NDArray[np.uint8],
    blocks: NDArray[np.uint8],
    scratch: NDArray[np.int64],
    boards: NDArray[np.int16],
    streams: NDArray[np.uint64],
    cycle_count: int,
    exchanges_per_cycle: int,
) -> int:
    """Advance each of `boards` by `cycle_count` cycles. Return the number of accepted moves.

    In a cycle, each active slot tries `exchanges_per_cycle` exchanges with the melt, and then one
    scan for swaps with the other active slots.
    """
    slots = SlotArrays(
        pointer(geometry), pointer(tile_colours), pointer(tiles), pointer(colours), pointer(blocks)
    )
    stream = cast_pointer(pointer(scratch), np.uint64(0))
    chain = GradientWorkspace(
        slots,
        pointer(weights),
        pointer(weight_blocks),
        pointer(penalties),
        offset(pointer(scratch), 1),
        stream,
    )
    accepted = 0
    for replica in range(len(boards)):
        board, stream[0] = offset(pointer(boards), replica * len(slot_of)), streams[replica]
        for cell in range(len(slot_of)):
            set_tile(slots, slot_of[cell], _rotate_tile(as_int(board[cell]), turn_of[cell]))
        for slot in molten:
            _record_molten_slot(chain, as_int(slot))
        for _ in range(cycle_count):
            for _ in range(exchanges_per_cycle):
                for slot in active:
                    accepted += _exchange_with_melt(chain, as_int(slot))
            for _ in range(-(-len(active) // SLOTS_PER_LOCAL_MOVE)):
                _try_local_move(chain, as_int(active[draw_integer(stream, len(active))]))
            for slot in active:
                _record_active_slot(chain, as_int(slot))
            for slot in active:
                accepted += _swap_with_active_slots(chain, as_int(slot))
        for cell in range(len(slot_of)):
            board[cell] = _rotate_tile(as_int(slots.tiles[slot_of[cell]]), -turn_of[cell])
        streams[replica] = stream[0]
    return accepted


@kernel
def measure_boards(
    tile_colours: NDArray[np.uint8],
    seams: NDArray[np.int64],
    counter_offsets: NDArray[np.int64],
    boards: NDArray[np.int16],
    edges: NDArray[np.uint8],
    mismatches: NDArray[np.uint8],
    counts: NDArray[np.int32],
) -> None:
    """Flag the mismatched `seams` of each board, and count the colours of its sides.

    A seam is a pair of indices 4 · cell + side. That side is counted at its offset plus its colour.
    """
    sides, offsets, pairs = pointer(edges), pointer(counter_offsets), pointer(seams)
    for replica in range(len(boards)):
        counters = offset(pointer(counts), replica * counts.shape[1])
        flags = offset(pointer(mismatches), replica * len(seams))
        for index in range(counts.shape[1]):
            counters[index] = 0
        for cell in range(boards.shape[1]):
            colours = offset(pointer(tile_colours), 4 * as_int(boards[replica, cell]))
            for side in range(4):
                sides[4 * cell + side] = colours[side]
                if offsets[4 * cell + side] >= 0:
                    counters[offsets[4 * cell + side] + colours[side]] += 1
        for seam in range(len(seams)):
            flags[seam] = sides[pairs[2 * seam]] != sides[pairs[2 * seam + 1]]
