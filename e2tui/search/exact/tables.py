"""Builds the backtracking kernel's tables for a puzzle, a fill order and a budget of mismatches.

Each distinct rotation of an inner piece has a *bit*, and each frame piece has one. Inner bits are
grouped by the colour of side 0, and each cell is viewed with side 0 toward a placed neighbour, so
its candidates usually lie in one word. Identical pieces are released one at a time, so no board
repeats.

A *row* is a partial board: the words of its available bits; with a budget, the mismatches left and
the odd colours; then a 16-bit slot for each placed tile that has an empty neighbour.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, GREY, Puzzle, Sides
from e2tui.puzzle.pieces import normalise_rotation, rotate_sides
from e2tui.search.exact.colour_balance import count_side_colours, list_free_pieces
from e2tui.search.exact.kernels import backtracking
from e2tui.search.exact.kernels.backtracking import TreeTables, Workspace
from e2tui.search.exact.pair_tables import add_pair_tables
from e2tui.search.kernels.simd import LANES

WORD_BITS = 64
MAX_BLOCK_SIZE, WORKSPACE_ROW_BYTES = 512, 4 << 20


class SearchTree:
    """The tree of the boards with at most `max_mismatches`, excluding those between two pins.

    `order` lists the unpinned cells, and `seed` shuffles the order in which pieces are tried.
    """

    def __init__(
        self,
        puzzle: Puzzle,
        order: Sequence[int],
        max_mismatches: int,
        seed: int,
        mismatch_limits: Sequence[int] = (),
    ) -> None:
        self.puzzle, self.order = puzzle, np.array(order, np.int64)
        # This hash is part of the stored paths' meaning, and numpy's streams may change.
        pieces = sorted(list_free_pieces(puzzle).tolist(), key=lambda n: _hash_piece(n, seed))
        self._bit_tiles, group_words = _assign_bits(puzzle, pieces)
        word_count = len(self._bit_tiles) // WORD_BITS
        colours = puzzle.tile_colours[self._bit_tiles]
        colour_count = int(puzzle.tile_colours.max()) + 1
        colour_masks = _pack_bits(colours.T[:, None] == np.arange(colour_count)[:, None])
        colour_masks[:, GREY] = -1
        first_slot = 4 * (word_count + 2 * bool(max_mismatches))
        steps, self._turns = _build_steps(puzzle, self.order.tolist(), first_slot)
        if mismatch_limits:
            steps[:, backtracking.RESERVE] = max_mismatches - np.array(mismatch_limits)
        slot_count = int(steps[:, backtracking.OWN_SLOT].max(initial=first_slot)) + 1
        row_bytes = -(-2 * slot_count // LANES) * LANES

        shapes = (puzzle.neighbours[self.order] < 0).sum(1)
        bit_shapes = np.where(self._bit_tiles == EMPTY, -1, (colours == GREY).sum(1))
        shape_masks = _pack_bits(bit_shapes == np.arange(3)[:, None])[shapes]
        pin_masks = shape_masks.copy()
        for index in range(4):
            sides, pin_colours = steps[
                :, [backtracking.SIDE + index, backtracking.PIN_COLOUR + index]
            ].T
            pin_masks &= colour_masks[sides, pin_colours]
        steps[:, backtracking.FIRST_WORD : backtracking.END_WORD + 1] = _find_spans(shape_masks)
        word_ranges = np.repeat(_find_spans(pin_masks)[:, None], colour_count, axis=1)
        has_neighbours = steps[:, backtracking.COLUMN :][:, :4] != backtracking.WILDCARD_COLUMN
        word_ranges[has_neighbours[:, 0] & (shapes == 0)] = group_words[:colour_count]

        root_row, row_deltas = _build_rows(puzzle, pieces, self._bit_tiles, row_bytes)
        odd_colours = np.flatnonzero(count_side_colours(puzzle).side_counts.sum(0) % 2)
        parity = int(_pack_bits(np.bincount(odd_colours % 64, minlength=64) % 2 == 1)[0])
        if max_mismatches:
            root_row.view(np.int64)[word_count : word_count + 2] = max_mismatches, parity
        tables = TreeTables(
            steps=steps,
            colours=np.pad(colours, ((0, 0), (0, backtracking.COLOUR_COLUMNS - 4))),
            pieces=(self._bit_tiles // 4 % puzzle.cell_count).astype(np.uint16),
            row_deltas=row_deltas,
            colour_masks=colour_masks,
            shape_masks=shape_masks,
            pin_masks=pin_masks,
            word_ranges=word_ranges.astype(np.uint16),
            root_row=root_row,
            max_mismatches=max_mismatches,
            odd_colours=parity,
        )
        self.tables = add_pair_tables(tables)

    def create_workspace(self) -> Workspace:
        level_count, word_count = self.tables.shape_masks.shape
        row_bytes = len(self.tables.root_row)
        block_size = min(max(WORKSPACE_ROW_BYTES // (level_count * row_bytes), 1), MAX_BLOCK_SIZE)
        entry_shape = level_count, block_size * word_count + 1
        return Workspace(
            rows=_allocate_aligned((level_count, block_size, row_bytes)),
            links=np.zeros((level_count, block_size + backtracking.UNROLLED_LINKS), np.uint32),
            masks=np.zeros(entry_shape, np.int64),
            tags=np.zeros(entry_shape, np.uint32),
            entry_cursors=np.zeros(level_count, np.int64),
            entry_counts=np.zeros(level_count, np.int64),
        )

    def build_boards(self, paths: NDArray[np.uint16]) -> NDArray[np.int64]:
        """Return a board for each row of bits in `paths`, which may stop short of the last cell."""
        length, tiles = paths.shape[1], self._bit_tiles[paths]
        boards = np.tile(self.puzzle.pinned_board, (len(paths), 1))
        boards[:, self.order[:length]] = tiles & ~3 | (tiles + self._turns[:length]) & 3
        return boards


def _hash_piece(piece: int, seed: int) -> int:
    return pow(piece + seed + 2, 65537, 2**61 - 1)


def _assign_bits(puzzle: Puzzle, pieces: list[int]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the tile of each bit (`EMPTY` for padding), and the words of each colour's group."""
    groups: dict[int, list[int]] = defaultdict(list)
    for piece in pieces:
        rotations = {rotate_sides(puzzle.pieces[piece], turns): turns for turns in range(4)}
        for sides, turns in rotations.items():
            if GREY not in sides or sides[0] == GREY != sides[3]:
                groups[sides[0]].append(4 * piece + turns)
    words: list[list[int]] = []
    group_words = np.zeros((int(puzzle.tile_colours.max()) + 1, 2), np.int64)
    for colour, tiles in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
        # First-fit decreasing: a group that is larger than a word starts new ones.
        fitting = (n for n, word in enumerate(words) if len(word) + len(tiles) <= WORD_BITS)
        first = next(fitting, len(words))
        if first < len(words):
            words[first] += tiles
        else:
            words += [tiles[n : n + WORD_BITS] for n in range(0, len(tiles), WORD_BITS)]
        group_words[colour] = first, first - (-len(tiles) // WORD_BITS)
    padded = [word + [EMPTY] * (WORD_BITS - len(word)) for word in words or [[]]]
    return np.array(padded).ravel(), group_words


def _build_steps(
    puzzle: Puzzle, order: list[int], first_slot: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Return the steps, and the turns from the view of each level's cell to the board's."""
    neighbours = puzzle.neighbours.tolist()
    pin_colours = puzzle.get_facing_colours(puzzle.pinned_board).tolist()
    levels = {cell: level for level, cell in enumerate(order)}
    steps = np.zeros((len(order), backtracking.STEP_SIZE), np.int32)
    steps[:, backtracking.SLOT : backtracking.SLOT + 4] = first_slot
    steps[:, backtracking.COLUMN : backtracking.COLUMN + 4] = backtracking.WILDCARD_COLUMN
    slots: dict[int, int] = {}
    turns: dict[int, int] = {}
    slot_heap = [(-1, first_slot)]
    for level, (cell, step) in enumerate(zip(order, steps, strict=True)):
        around = neighbours[cell]
        placed = [side for side in range(4) if around[side] in slots]
        pinned = [side for side in range(4) if pin_colours[cell][side] != GREY]
        border = [side for side in range(4) if around[side] < 0 <= around[side - 1]]
        turns[cell] = (*border, *placed, *pinned, 0)[0]
        for index, side in enumerate(placed + pinned):
            step[backtracking.SIDE + index] = (side - turns[cell]) % 4
            step[backtracking.PIN_COLOUR + index] = pin_colours[cell][side]
            if side in placed:
                step[backtracking.SLOT + index] = slots[around[side]]
                step[backtracking.COLUMN + index] = (side + 2 - turns[around[side]]) % 4
        # The heap holds (the last level that reads a slot, the slot).
        is_reusable = slot_heap[0][0] <= level
        slots[cell] = heapq.heappop(slot_heap)[1] if is_reusable else first_slot + len(slot_heap)
        heapq.heappush(slot_heap, (max(levels.get(other, -1) for other in around), slots[cell]))
        step[backtracking.OWN_SLOT] = slots[cell]
    return steps, np.array(list(turns.values()), np.int64)


def _build_rows(
    puzzle: Puzzle, pieces: list[int], bit_tiles: NDArray[np.int64], row_bytes: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the root row, and the bytewise difference that placing each piece makes to a row."""
    bits = np.flatnonzero(bit_tiles != EMPTY)
    piece_bits = np.zeros((puzzle.cell_count, row_bytes), np.uint8)
    np.add.at(piece_bits, (bit_tiles[bits] // 4, bits // 8), (1 << bits % 8).astype(np.uint8))
    root_row, row_deltas = np.zeros(row_bytes, np.uint8), _allocate_aligned(piece_bits.shape)
    previous_copies: dict[Sides, int] = {}
    for piece in pieces:
        piece_type = normalise_rotation(puzzle.pieces[piece])
        previous = previous_copies.get(piece_type)
        releasing_row = root_row if previous is None else row_deltas[previous]
        releasing_row += piece_bits[piece]
        row_deltas[piece] -= piece_bits[piece]
        previous_copies[piece_type] = piece
    return root_row, row_deltas


def _pack_bits(flags: NDArray[Any]) -> NDArray[np.int64]:
    return np.ascontiguousarray(np.packbits(flags, axis=-1, bitorder="little")).view(np.int64)


def _find_spans(masks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return a range of words that covers the set bits of each row of `masks`."""
    is_set = masks != 0
    return np.stack([is_set.argmax(1), masks.shape[1] - is_set[:, ::-1].argmax(1)], axis=1)


def _allocate_aligned(shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Return zeros that start on a cache line."""
    size = int(np.prod(shape))
    buffer = np.zeros(size + LANES, np.uint8)
    return buffer[-buffer.ctypes.data % LANES :][:size].reshape(shape)
