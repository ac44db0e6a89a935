"""The Metropolis-Hastings chain of one replica.

When cold, nearly every random swap is rejected, so pairs are not drawn uniformly. A pair (a, b) has
the weight w = floor + (downhill, level, uphill or 0), by whether its best swap gains seams, gains
none, loses one or loses more. The pair (a, a) turns a piece in place. A move draws a pair with
probability w / Z, where Z is the sum of all weights, and then each piece's turn by heat bath, with
probability q. From board x to board y it is accepted with

    min(1, exp(gain / T) · w(y) q(y → x) / (w(x) q(x → y))) · min(1, Z(x) / Z(y))

Each factor becomes its inverse for the reverse move, so detailed balance holds whatever the weights
are: they only decide the speed. The first factor is O(1). The second needs the weights of the few
slots that changed, one vector scan each, and so is only computed for moves that pass the first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import Pointer, as_int, inline, kernel, routine
from e2tui.search.kernels.pointers import offset
from e2tui.search.kernels.random import draw_integer, draw_uniform
from e2tui.search.kernels.simd import (
    LANES,
    above,
    bit_lanes,
    equal,
    lane_bits,
    lane_sum,
    load_lanes,
    lowest_bit,
    pointer,
    splat8,
    store,
    where,
    widen,
)
from e2tui.search.local.kernels.slots import (
    FACING_COLOURS,
    GEOMETRY_COLUMNS,
    GROUP_END,
    GROUP_START,
    OWN,
    PADDING_MATCHES,
    TURNS,
    SlotArrays,
    compute_best_fits,
    compute_swap_gains,
    count_matches,
    get_facing_colours,
    get_lane_bit,
    get_neighbour,
    get_own_colours,
    load_matches,
    place_tile,
    record_colours,
)

MAX_LOSS = 8
# The rows of the scratch array, each as long as the slots.
TOTALS, RECORDED_OWN, RECORDED_FACING, CHANGED, SCRATCH_ROWS = range(5)


class MetropolisWorkspace(NamedTuple):
    slots: SlotArrays
    totals: Pointer
    """The weight of all pairs of each slot, without the floor."""
    recorded_own: Pointer
    recorded_facing: Pointer
    changed: Pointer
    lanes: Pointer
    boltzmann: Pointer
    """exp(−loss / T) for each loss."""
    stream: Pointer
    downhill: int
    level: int
    uphill: int


@inline
def _get_weight(chain: MetropolisWorkspace, gain: int) -> int:
    return (gain > 0) * chain.downhill + (gain == 0) * chain.level + (gain == -1) * chain.uphill


@inline
def _get_weights(chain: MetropolisWorkspace, gains: Any) -> Any:
    weights = where(equal(gains, splat8(-1)), splat8(chain.uphill), splat8(0))
    weights = where(equal(gains, splat8(0)), splat8(chain.level), weights)
    return where(above(gains, splat8(0)), splat8(chain.downhill), weights)


@inline
def _compute_best_fit(own: int, facing: int, first_turn: int, turns: int) -> int:
    best, doubled = -PADDING_MATCHES, own | own << 32
    for turn in range(4):
        fit = count_matches(doubled >> 8 * turn & 0xFFFFFFFF, facing)
        best = max(best, fit if first_turn <= turn < turns else -PADDING_MATCHES)
    return best


@inline
def _get_turn_weight(chain: MetropolisWorkspace, own: int, facing: int, turns: int) -> int:
    return _get_weight(chain, _compute_best_fit(own, facing, 1, turns) - count_matches(own, facing))


@routine
def _get_pair_weight(chain: MetropolisWorkspace, a: int, b: int, turns: int) -> int:
    """Return the weight that a scan would give this pair on the current board."""
    own_a, facing_a = get_own_colours(chain.slots, a), get_facing_colours(chain.slots, a)
    if a == b:
        return _get_turn_weight(chain, own_a, facing_a, turns)
    own_b, facing_b = get_own_colours(chain.slots, b), get_facing_colours(chain.slots, b)
    gain_a = _compute_best_fit(own_b, facing_a, 0, turns) - count_matches(own_a, facing_a)
    gain_b = _compute_best_fit(own_a, facing_b, 0, turns) - count_matches(own_b, facing_b)
    return _get_weight(chain, gain_a + gain_b)


@routine
def _scan_partners(chain: MetropolisWorkspace, slot: int, target: int) -> int:
    """Add up a slot's pair weights, and return the partner at which the sum passes `target`.

    If it never does, return minus the sum.
    """
    slots, base = chain.slots, GEOMETRY_COLUMNS * slot
    own, facing = get_own_colours(slots, slot), get_facing_colours(slots, slot)
    turns = slots.geometry[base + TURNS]
    total = _get_turn_weight(chain, own, facing, turns)
    if total > target:
        return slot
    for first in range(slots.geometry[base + GROUP_START], slots.geometry[base + GROUP_END], LANES):
        weights = _get_weights(chain, compute_swap_gains(slots, first, own, facing, turns))
        weights = where(bit_lanes(get_lane_bit(slot, first)), splat8(0), weights)
        block = lane_sum(widen(weights))
        if total + block > target:
            store(chain.lanes, 0, weights)
            partners = ~lane_bits(equal(weights, splat8(0)))
            while True:
                total += chain.lanes[lowest_bit(partners)]
                if total > target:
                    return int(first + lowest_bit(partners))
                partners &= partners - 1
        total += block
    return -total


@routine
def _update_weights(chain: MetropolisWorkspace, slot: int, own: int, facing: int) -> int:
    """Record a slot's new own or facing colours, but not both. Return the change in Z."""
    slots, base = chain.slots, GEOMETRY_COLUMNS * slot
    old_own, old_facing = as_int(chain.recorded_own[slot]), as_int(chain.recorded_facing[slot])
    if own == old_own:
        kept, kept_rows, old, new, rows = own, FACING_COLOURS, old_facing, facing, OWN
    else:
        kept, kept_rows, old, new, rows = facing, OWN, old_own, own, FACING_COLOURS
    turns = slots.geometry[base + TURNS]
    old_matches = splat8(count_matches(old_own, old_facing))
    new_matches = splat8(count_matches(own, facing))
    row = widen(splat8(0))
    for first in range(slots.geometry[base + GROUP_START], slots.geometry[base + GROUP_END], LANES):
        kept_fits = compute_best_fits(slots, first, kept_rows, kept, turns)
        shared = kept_fits - load_matches(slots, first)
        old_gains = shared + compute_best_fits(slots, first, rows, old, turns) - old_matches
        new_gains = shared + compute_best_fits(slots, first, rows, new, turns) - new_matches
        before, after = _get_weights(chain, old_gains), _get_weights(chain, new_gains)
        change = widen(where(bit_lanes(get_lane_bit(slot, first)), before, after)) - widen(before)
        store(chain.totals, first, load_lanes(chain.totals, first) + change)
        row = row + change
    pairs = lane_sum(row)
    old_diagonal = _get_turn_weight(chain, old_own, old_facing, turns)
    diagonal = _get_turn_weight(chain, own, facing, turns) - old_diagonal
    chain.totals[slot] += pairs + diagonal
    chain.recorded_own[slot], chain.recorded_facing[slot] = own, facing
    record_colours(slots, slot, own, facing)
    return int(2 * pairs + diagonal)


@routine
def _record_move(chain: MetropolisWorkspace, a: int, b: int) -> int:
    """Record a move between two slots. Return the change in Z."""
    slots, change, count = chain.slots, 0, 0
    for slot in (a, b):
        own, old_own = get_own_colours(slots, slot), as_int(chain.recorded_own[slot])
        for side in range(4):
            other = get_neighbour(slots, slot, side)
            chain.changed[count] = other
            movable = slots.geometry[GEOMETRY_COLUMNS * other + TURNS] > 0
            count += movable & ((own ^ old_own) >> 8 * side & 255 != 0)
        change += _update_weights(chain, slot, own, as_int(chain.recorded_facing[slot]))
    for index in range(count):
        slot = as_int(chain.changed[index])
        own, facing = get_own_colours(slots, slot), get_facing_colours(slots, slot)
        change += _update_weights(chain, slot, own, facing)
    return change


@inline
def _draw_slot(chain: MetropolisWorkspace, target: int) -> tuple[int, int]:
    """Return the slot at which the cumulative totals exceed `target`, and the remainder."""
    slot = 0
    while True:
        block = lane_sum(load_lanes(chain.totals, slot))
        if block > target:
            break
        target, slot = target - block, slot + LANES
    while chain.totals[slot] <= target:
        target, slot = target - chain.totals[slot], slot + 1
    return slot, target


@inline
def _draw_uniform_pair(
    chain: MetropolisWorkspace, movable: NDArray[np.int32], pairs: int
) -> tuple[int, int]:
    """Draw uniformly from the ordered pairs of slots within a group."""
    target, index = draw_integer(chain.stream, pairs), 0
    while True:
        start = as_int(movable[index])
        size = chain.slots.geometry[GEOMETRY_COLUMNS * start + GROUP_END] - start
        if target < size * size:
            return int(start + target // size), int(start + target % size)
        target, index = target - size * size, index + size


@inline
def _get_tile_odds(chain: MetropolisWorkspace, tile: int, facing: int) -> float:
    return float(chain.boltzmann[4 - count_matches(chain.slots.tile_colours[tile], facing)])


@routine
def _draw_rotation(
    chain: MetropolisWorkspace, slot: int, tile: int, in_place: bool, draw: float
) -> tuple[int, float]:
    """Rotate `tile` for a slot by heat bath. Return the rotated tile and its probability.

    A negative draw keeps the tile as it is. A piece turned in place must change.
    """
    slots = chain.slots
    if slots.geometry[GEOMETRY_COLUMNS * slot + TURNS] == 1:
        return tile, 1.0
    facing, excluded = get_facing_colours(slots, slot), slots.tiles[slot] if in_place else -1
    total = 0.0
    for other in range(tile & ~3, (tile & ~3) + 4):
        total += (other != excluded) * _get_tile_odds(chain, other, facing)
    target, running, chosen = draw * total, 0.0, tile & ~3
    for other in range(tile & ~3, (tile & ~3) + 3):
        running += (other != excluded) * _get_tile_odds(chain, other, facing)
        chosen += running <= target
    chosen = tile if draw < 0 else chosen
    return chosen, _get_tile_odds(chain, chosen, facing) / total


@inline
def _place_pair(chain: MetropolisWorkspace, a: int, tile_a: int, b: int, tile_b: int) -> int:
    return place_tile(chain.slots, a, tile_a) + place_tile(chain.slots, b, tile_b)


@inline
def _try_move(
    chain: MetropolisWorkspace, a: int, b: int, floor: float, total: float
) -> tuple[bool, int, int]:
    """Return whether the move was accepted, its gain, and the change in Z, which is `total`."""
    slots, in_place = chain.slots, a == b
    turns = as_int(slots.geometry[GEOMETRY_COLUMNS * a + TURNS])
    if in_place and turns == 1:
        return False, 0, 0
    old_a, old_b = as_int(slots.tiles[a]), as_int(slots.tiles[b])
    forward = floor + _get_pair_weight(chain, a, b, turns)
    new_a, probability_a = _draw_rotation(chain, a, old_b, in_place, draw_uniform(chain.stream))
    new_b, probability_b = new_a, 1.0
    if not in_place:
        new_b, probability_b = _draw_rotation(chain, b, old_a, in_place, draw_uniform(chain.stream))
    gain = _place_pair(chain, a, new_a, b, new_b)
    draw = draw_uniform(chain.stream)
    forward *= probability_a * probability_b * chain.boltzmann[max(gain, 0)] * draw
    backward = chain.boltzmann[max(-gain, 0)]
    # Most moves fail even with the largest reverse weight.
    if forward < backward * (floor + chain.downhill):
        backward *= floor + _get_pair_weight(chain, a, b, turns)
        backward *= _draw_rotation(chain, a, old_a, in_place, -1.0)[1]
        if not in_place:
            backward *= _draw_rotation(chain, b, old_b, in_place, -1.0)[1]
    else:
        backward = 0.0
    if forward >= backward:
        _place_pair(chain, a, old_a, b, old_b)
        return False, 0, 0
    change = _record_move(chain, a, b)
    if draw_uniform(chain.stream) * (total + change) < total:
        return True, gain, change
    _place_pair(chain, a, old_a, b, old_b)
    _record_move(chain, a, b)
    return False, 0, 0


@kernel
def run_metropolis_steps(
    geometry: NDArray[np.int32],
    tile_colours: NDArray[np.int32],
    movable: NDArray[np.int32],
    tiles: NDArray[np.int16],
    best_tiles: NDArray[np.int16],
    colours: NDArray[np.uint8],
    blocks: NDArray[np.uint8],
    scratch: NDArray[np.int32],
    boltzmann: NDArray[np.float64],
    stream: NDArray[np.uint64],
    weights: tuple[int, int, int],
    floor: float,
    moves: int,
    energy: int,
    lowest_energy: int,
) -> tuple[int, int, int]:
    """Propose `moves` moves. Return the energy, the lowest energy and the number accepted.

    A board below `lowest_energy` is copied to `best_tiles`.
    """
    size, rows = len(tiles), pointer(scratch)
    slots = SlotArrays(
        pointer(geometry), pointer(tile_colours), pointer(tiles), pointer(colours), pointer(blocks)
    )
    chain = MetropolisWorkspace(
        slots,
        offset(rows, TOTALS * size),
        offset(rows, RECORDED_OWN * size),
        offset(rows, RECORDED_FACING * size),
        offset(rows, CHANGED * size),
        offset(slots.blocks, len(blocks) - LANES),
        pointer(boltzmann),
        pointer(stream),
        weights[0],
        weights[1],
        weights[2],
    )
    for slot in movable:
        own, facing = get_own_colours(slots, as_int(slot)), get_facing_colours(slots, as_int(slot))
        chain.recorded_own[slot], chain.recorded_facing[slot] = own, facing
        record_colours(slots, as_int(slot), own, facing)
    total, pairs, accepted = 0, 0, 0
    for slot in movable:
        chain.totals[slot] = -_scan_partners(chain, as_int(slot), as_int(1 << 62))
        total += chain.totals[slot]
        pairs += slots.geometry[GEOMETRY_COLUMNS * slot + GROUP_END]
        pairs -= slots.geometry[GEOMETRY_COLUMNS * slot + GROUP_START]
    floors = floor * pairs
    for _ in range(moves):
        target = draw_uniform(chain.stream) * (total + floors)
        if target < total:
            a, rest = _draw_slot(chain, int(target))
            b = _scan_partners(chain, a, rest)
        else:
            a, b = _draw_uniform_pair(chain, movable, pairs)
        moved, gain, change = _try_move(chain, a, b, floor, total + floors)
        total, energy, accepted = total + change, energy - gain, accepted + moved
        if energy < lowest_energy:
            lowest_energy = energy
            for slot in range(size):
                best_tiles[slot] = tiles[slot]
    return energy, lowest_energy, accepted
