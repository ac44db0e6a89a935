"""Depth-first search over blocks of partial boards, with a budget of mismatches.

A plain backtracker is bound by branch mispredictions. This one extends a whole block of partial
boards by one cell in a loop without data-dependent branches, then descends into the block of their
children. It reaches solutions in lexicographic order, so one path describes all remaining work.

`tables.py` defines the tile bits and the rows. The candidates of a row are *entries*: a mask of
tile bits within one word, with a tag of `row << 16 | 64 * word`. A *link* is `row << 16 | bit`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import Pointer, as_int, inline, kernel, routine
from e2tui.search.kernels.pointers import cast_pointer, offset
from e2tui.search.kernels.simd import LANES, bit_count, load_lanes, lowest_bit, pointer, store

# A step describes the cell of one level. The first four fields have a value for each constraint,
# with placed neighbours first, then pins, then padding whose colour is the wildcard, 0.
SLOT, COLUMN, SIDE, PIN_COLOUR = range(0, 16, 4)
OWN_SLOT, FIRST_WORD, END_WORD, HAS_PAIRS, RESERVE, STEP_SIZE = range(16, 22)
"""`RESERVE` is the part of the budget that only later levels may spend."""
COLOUR_COLUMNS, WILDCARD_COLUMN = 8, 4
# What a neighbour's tile gives: two terms of the index in `pair_masks`, the word of the
# candidates, and its term of their tag.
FIRST_KEY, SECOND_KEY, WORD_KEY, TAG_KEY, KEY_SIZE = range(5)
ROW_SHIFT, BIT_MASK = 16, 0xFFFF
UNROLLED_LINKS = 4
"""The number of links that are written for an entry before its bit count is tested."""


class TreeTables(NamedTuple):
    steps: NDArray[np.int32]
    colours: NDArray[np.uint8]
    """[bit, column]: the four colours of a tile, and the wildcard."""
    pieces: NDArray[np.uint16]
    """[bit]: the index in `row_deltas`."""
    row_deltas: NDArray[np.uint8]
    """[piece, byte]: added to a row, it removes the piece and releases its next copy."""
    colour_masks: NDArray[np.int64]
    """[side, colour, word]: the tiles with that colour, or all tiles for the wildcard."""
    shape_masks: NDArray[np.int64]
    """[level, word]: the tiles that fit the cell's border."""
    pin_masks: NDArray[np.int64]
    """[level, word]: those of `shape_masks` that also match all adjacent pins."""
    word_ranges: NDArray[np.uint16]
    """[level, colour, 2]: the words of the tiles that match, by the first neighbour's colour."""
    root_row: NDArray[np.uint8]
    max_mismatches: int
    odd_colours: int
    """Bit `colour % 64` is the parity of that colour's sides. Each mismatch flips two bits."""
    keys: NDArray[np.uint16] = np.zeros((0, 0, 0), np.uint16)
    """[level, bit, `KEY_SIZE`]. This table and the next serve steps with `HAS_PAIRS`."""
    pair_masks: NDArray[np.int64] = np.zeros((0, 0, 0), np.int64)
    """[level, first colour, second colour]: the tiles that match both neighbours."""


class Workspace(NamedTuple):
    """The stack of blocks. The first index of each array is the level."""

    rows: NDArray[np.uint8]
    links: NDArray[np.uint32]
    masks: NDArray[np.int64]
    tags: NDArray[np.uint32]
    entry_cursors: NDArray[np.int64]
    entry_counts: NDArray[np.int64]


@inline
def _get_level(array: NDArray[np.generic], level: int) -> Pointer:
    return offset(pointer(array), level * (array.strides[0] // array.itemsize))


@inline
def _get_facing_colour(tables: TreeTables, step: Pointer, row: Pointer, constraint: int) -> int:
    neighbour = cast_pointer(row, np.uint16(0))[step[SLOT + constraint]]
    colour = pointer(tables.colours)[COLOUR_COLUMNS * neighbour + step[COLUMN + constraint]]
    return as_int(colour | step[PIN_COLOUR + constraint])


@inline
def _get_colour_masks(tables: TreeTables, side: int, colour: int) -> Pointer:
    return offset(_get_level(tables.colour_masks, side), colour * tables.colour_masks.shape[2])


@inline
def _place_tile(
    tables: TreeTables, parent: Pointer, row: Pointer, row_bytes: int, slot: int, bit: int
) -> None:
    delta = offset(pointer(tables.row_deltas), pointer(tables.pieces)[bit] * row_bytes)
    for start in range(0, row_bytes, LANES):
        store(row, start, load_lanes(parent, start) + load_lanes(delta, start))
    cast_pointer(row, np.uint16(0))[slot] = bit


@inline
def _list_candidates(
    tables: TreeTables,
    workspace: Workspace,
    level: int,
    row_index: int,
    entry_count: int,
    budget: int,
    odd_colours: int,
) -> int:
    """Append entries for the tiles with at most `budget` mismatches. Return the new count."""
    step = _get_level(tables.steps, level)
    row = offset(_get_level(workspace.rows, level), row_index * len(tables.root_row))
    masks, tags = _get_level(workspace.masks, level), _get_level(workspace.tags, level)
    colour0, colour1 = (
        _get_facing_colour(tables, step, row, as_int(0)),
        _get_facing_colour(tables, step, row, as_int(1)),
    )
    colour2, colour3 = (
        _get_facing_colour(tables, step, row, as_int(2)),
        _get_facing_colour(tables, step, row, as_int(3)),
    )
    masks0 = _get_colour_masks(tables, as_int(step[SIDE]), colour0)
    masks1 = _get_colour_masks(tables, as_int(step[SIDE + 1]), colour1)
    masks2 = _get_colour_masks(tables, as_int(step[SIDE + 2]), colour2)
    masks3 = _get_colour_masks(tables, as_int(step[SIDE + 3]), colour3)
    first_word, end_word = as_int(step[FIRST_WORD]), as_int(step[END_WORD])
    spendable = budget - as_int(step[RESERVE])
    if not spendable:
        word_range = offset(_get_level(tables.word_ranges, level), 2 * colour0)
        first_word, end_word = as_int(word_range[0]), as_int(word_range[1])
    # If the odd colours need the whole budget, then no other colour may be in a mismatch.
    optional = odd_colours if bit_count(odd_colours) == 2 * budget else -1
    for word in range(first_word, end_word):
        match0, match1, match2, match3 = masks0[word], masks1[word], masks2[word], masks3[word]
        mask = cast_pointer(row, np.int64(0))[word] & _get_level(tables.shape_masks, level)[word]
        mask &= match0 | -(optional >> (colour0 & 63) & 1)
        mask &= match1 | -(optional >> (colour1 & 63) & 1)
        mask &= match2 | -(optional >> (colour2 & 63) & 1)
        mask &= match3 | -(optional >> (colour3 & 63) & 1)
        both01, both23 = match0 & match1, match2 & match3
        either01, either23 = match0 | match1, match2 | match3
        mask &= both01 & both23 | -as_int(spendable > 0)
        mask &= both01 & either23 | either01 & both23 | -as_int(spendable > 1)
        mask &= both01 | both23 | either01 & either23 | -as_int(spendable > 2)
        mask &= either01 | either23 | -as_int(spendable > 3)
        masks[entry_count], tags[entry_count] = mask, row_index << ROW_SHIFT | 64 * word
        entry_count += mask != 0
    return entry_count


@inline
def _expand_with_budget(
    tables: TreeTables, workspace: Workspace, level: int, link_count: int
) -> int:
    """Build the rows of `level + 1` from the links of `level`. Return their number of entries."""
    step, links = _get_level(tables.steps, level), _get_level(workspace.links, level)
    parents, rows = _get_level(workspace.rows, level), _get_level(workspace.rows, level + 1)
    row_bytes, word_count, entry_count = (
        len(tables.root_row),
        tables.shape_masks.shape[1],
        as_int(0),
    )
    for index in range(link_count):
        parent, bit = (
            offset(parents, (links[index] >> ROW_SHIFT) * row_bytes),
            as_int(links[index] & BIT_MASK),
        )
        header = offset(cast_pointer(parent, np.int64(0)), word_count)
        budget, odd_colours = header[0], header[1]
        for constraint in range(4):
            facing = _get_facing_colour(tables, step, parent, constraint)
            own = as_int(pointer(tables.colours)[COLOUR_COLUMNS * bit + step[SIDE + constraint]])
            is_mismatch = as_int((facing != 0) & (facing != own))
            budget -= is_mismatch
            odd_colours ^= is_mismatch << (facing & 63) ^ is_mismatch << (own & 63)
        if bit_count(odd_colours) <= 2 * budget:
            row = offset(rows, index * row_bytes)
            _place_tile(tables, parent, row, row_bytes, as_int(step[OWN_SLOT]), bit)
            header = offset(cast_pointer(row, np.int64(0)), word_count)
            header[0], header[1] = budget, odd_colours
            entry_count = _list_candidates(
                tables, workspace, level + 1, index, entry_count, budget, odd_colours
            )
    return entry_count


@inline
def _expand_exactly(tables: TreeTables, workspace: Workspace, level: int, link_count: int) -> int:
    """Do the work of `_expand_with_budget` for a budget of 0."""
    step, links = _get_level(tables.steps, level + 1), _get_level(workspace.links, level)
    parents, rows = _get_level(workspace.rows, level), _get_level(workspace.rows, level + 1)
    masks, tags = _get_level(workspace.masks, level + 1), _get_level(workspace.tags, level + 1)
    pin_masks = _get_level(tables.pin_masks, level + 1)
    word_ranges = _get_level(tables.word_ranges, level + 1)
    row_bytes, own_slot = len(tables.root_row), as_int(step[OWN_SLOT - STEP_SIZE])
    entry_count = 0
    for index in range(link_count):
        link, row = as_int(links[index]), offset(rows, index * row_bytes)
        parent = offset(parents, (link >> ROW_SHIFT) * row_bytes)
        _place_tile(tables, parent, row, row_bytes, own_slot, link & BIT_MASK)
        colour0 = _get_facing_colour(tables, step, row, as_int(0))
        colour1 = _get_facing_colour(tables, step, row, as_int(1))
        for word in range(word_ranges[2 * colour0], word_ranges[2 * colour0 + 1]):
            mask = cast_pointer(row, np.int64(0))[word] & pin_masks[word]
            mask &= _get_colour_masks(tables, as_int(step[SIDE]), colour0)[word]
            mask &= _get_colour_masks(tables, as_int(step[SIDE + 1]), colour1)[word]
            if step[COLUMN + 2] != WILDCARD_COLUMN:
                for constraint in range(2, 4):
                    colour = _get_facing_colour(tables, step, row, constraint)
                    mask &= _get_colour_masks(tables, as_int(step[SIDE + constraint]), colour)[word]
            masks[entry_count], tags[entry_count] = mask, index << ROW_SHIFT | 64 * word
            entry_count += mask != 0
    return entry_count


@inline
def _expand_by_pairs(tables: TreeTables, workspace: Workspace, level: int, link_count: int) -> int:
    """Do the work of `_expand_exactly` with the tables of `pair_tables.py`.

    Rows are written in a loop of their own: loads from stores in flight would stall the second.
    """
    step, links = _get_level(tables.steps, level + 1), _get_level(workspace.links, level)
    parents, rows = _get_level(workspace.rows, level), _get_level(workspace.rows, level + 1)
    own_slot = as_int(step[OWN_SLOT - STEP_SIZE])
    for index in range(link_count):
        link = as_int(links[index])
        parent, row = offset(parents, (link >> ROW_SHIFT) * LANES), offset(rows, index * LANES)
        _place_tile(tables, parent, row, as_int(LANES), own_slot, link & BIT_MASK)

    masks, tags = _get_level(workspace.masks, level + 1), _get_level(workspace.tags, level + 1)
    keys, pair_masks = _get_level(tables.keys, level + 1), _get_level(tables.pair_masks, level + 1)
    first_slot, second_slot, entry_count = step[SLOT], step[SLOT + 1], 0
    for index in range(link_count):
        words = cast_pointer(offset(rows, index * LANES), np.int64(0))
        slots = cast_pointer(words, np.uint16(0))
        key = offset(keys, KEY_SIZE * slots[first_slot])
        pair = key[FIRST_KEY] + keys[KEY_SIZE * slots[second_slot] + SECOND_KEY]
        mask = words[key[WORD_KEY]] & pair_masks[pair]
        masks[entry_count], tags[entry_count] = mask, (index << ROW_SHIFT) + key[TAG_KEY]
        entry_count += mask != 0
    return entry_count


@routine
def _expand_links(tables: TreeTables, workspace: Workspace, level: int, link_count: int) -> None:
    if tables.steps[level + 1, HAS_PAIRS]:
        entry_count = _expand_by_pairs(tables, workspace, level, link_count)
    elif tables.max_mismatches:
        entry_count = _expand_with_budget(tables, workspace, level, link_count)
    else:
        entry_count = _expand_exactly(tables, workspace, level, link_count)
    workspace.entry_cursors[level + 1], workspace.entry_counts[level + 1] = 0, entry_count


@routine
def _open_root(tables: TreeTables, workspace: Workspace) -> None:
    for index in range(len(tables.root_row)):
        pointer(workspace.rows)[index] = tables.root_row[index]
    zero = as_int(0)
    workspace.entry_cursors[0] = 0
    workspace.entry_counts[0] = _list_candidates(
        tables, workspace, zero, zero, zero, tables.max_mismatches, tables.odd_colours
    )


@inline
def _take_links(workspace: Workspace, level: int, capacity: int) -> int:
    """Convert the next entries of `level` to at most `capacity` links. Return their number."""
    masks, tags = _get_level(workspace.masks, level), _get_level(workspace.tags, level)
    links, link_count = _get_level(workspace.links, level), 0
    cursor, entry_count = workspace.entry_cursors[level], workspace.entry_counts[level]
    while cursor < entry_count:
        mask, tag = masks[cursor], tags[cursor]
        end = link_count + bit_count(mask)
        if end > capacity:
            for index in range(link_count, capacity):
                links[index] = tag + lowest_bit(mask)
                mask &= mask - 1
            masks[cursor], link_count = mask, capacity
            break
        while True:
            for index in range(UNROLLED_LINKS):
                links[link_count + index] = tag + lowest_bit(mask)
                mask &= mask - 1
            if not mask:
                break
            link_count += UNROLLED_LINKS
        link_count = end
        cursor += 1
    workspace.entry_cursors[level] = cursor
    return link_count


@inline
def _restrict_first_row(workspace: Workspace, level: int, first_bit: int, is_fixed: bool) -> None:
    """Drop the candidates of row 0 below `first_bit`, and with `is_fixed` those above it too."""
    masks, tags = _get_level(workspace.masks, level), _get_level(workspace.tags, level)
    entry_count = 0
    for index in range(workspace.entry_counts[level]):
        mask, shift = masks[index], first_bit - as_int(tags[index])
        if 0 <= shift < 64:
            mask &= (1 if is_fixed else -1) << shift
        elif shift >= 64 or is_fixed:
            mask = 0
        masks[entry_count], tags[entry_count] = mask, tags[index]
        entry_count += mask != 0
    workspace.entry_counts[level] = entry_count


@inline
def _trace_path(workspace: Workspace, level: int, link: int, path: Pointer) -> None:
    path[level] = link & BIT_MASK
    for ancestor in range(level - 1, -1, -1):
        link = as_int(_get_level(workspace.links, ancestor)[link >> ROW_SHIFT])
        path[ancestor] = link & BIT_MASK


@kernel
def search_subtree(
    tables: TreeTables,
    workspace: Workspace,
    path: NDArray[np.uint16],
    path_length: int,
    fixed_length: int,
    max_nodes: int,
    solutions: NDArray[np.uint16],
) -> tuple[int, int, int]:
    """Search from `path` onward, among the paths that share its first `fixed_length` bits.

    Stop after about `max_nodes` nodes, or when `solutions` is full, and set `path` to the first
    node not yet searched. Return its length (0 if there is none), the nodes and the solutions.
    """
    last_level, block_size = len(tables.steps) - 1, workspace.rows.shape[1]
    level, node_count, solution_count, has_backtracked = as_int(0), 0, 0, False
    _open_root(tables, workspace)
    while level >= 0:
        if not has_backtracked and level < path_length:
            _restrict_first_row(workspace, level, as_int(path[level]), level < fixed_length)
        cursor = workspace.entry_cursors[level]
        if cursor == workspace.entry_counts[level]:
            level, has_backtracked = level - 1, True
            continue
        if solution_count == len(solutions) or (has_backtracked and node_count >= max_nodes):
            link = workspace.tags[level, cursor] + lowest_bit(workspace.masks[level, cursor])
            _trace_path(workspace, level, link, pointer(path))
            break
        room = block_size if level < last_level else len(solutions) - solution_count
        link_count = _take_links(workspace, level, min(room, block_size))
        node_count += link_count
        if level < last_level:
            _expand_links(tables, workspace, level, link_count)
            level += 1
            continue
        for index in range(link_count):
            solution = _get_level(solutions, solution_count + index)
            _trace_path(workspace, level, as_int(workspace.links[level, index]), solution)
        solution_count, has_backtracked = solution_count + link_count, True
    return level + 1, node_count, solution_count


@kernel
def sample_tree(
    tables: TreeTables,
    workspace: Workspace,
    phases: NDArray[np.float64],
    child_counts: NDArray[np.int64],
) -> None:
    """Descend once for each row of `phases`, keeping a systematic sample of one block a level.

    This is Knuth's estimator with a block in place of a node, or stochastic enumeration. `phases`
    is uniform in [0, 1). `child_counts[probe, level]` receives the size before sampling.
    """
    block_size = workspace.rows.shape[1]
    for probe in range(len(phases)):
        _open_root(tables, workspace)
        for level in range(len(tables.steps)):
            masks, links = _get_level(workspace.masks, level), _get_level(workspace.links, level)
            child_count = 0
            for index in range(workspace.entry_counts[level]):
                child_count += bit_count(masks[index])
            child_counts[probe, level] = child_count
            if not child_count or level == len(tables.steps) - 1:
                break
            link_count, credit = as_int(0), as_int(phases[probe, level] * child_count)
            for index in range(workspace.entry_counts[level]):
                mask = masks[index]
                while mask:
                    links[link_count] = workspace.tags[level, index] + lowest_bit(mask)
                    mask &= mask - 1
                    credit += min(block_size, child_count)
                    is_sampled = credit >= child_count
                    link_count += is_sampled
                    credit -= is_sampled * child_count
            _expand_links(tables, workspace, level, link_count)
