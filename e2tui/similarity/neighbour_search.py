"""Finds the boards that may lie within a Hamming distance of another, under any rotation.

The main method is multi-index hashing. Boards that differ in at most `radius` cells agree in at
least one of any `radius + 1` disjoint sets of cells, so they share the hash of such a set. The sets
are orbits of cells under rotation. Where too many boards share hashes, a linear scan is faster.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.board_arrays import Codes, iterate_chunks, rotate_boards
lazy from e2tui.search.kernels.simd import LANES
lazy from e2tui.similarity.kernels.scan import scan_blocks

SCANNED_BOARDS_PER_LOOKUP = 64
"""Following one hash collision costs as much as scanning this many boards."""
MAX_UNFILTERED_CELLS = 1 << 27
"""Comparing this many cells of unfiltered candidates takes less time than loading the kernel."""
_HASH_MULTIPLIER = np.uint32(0x9E3779B1)
_NO_BOARDS = np.zeros(0, np.int64)


class NeighbourFilter:
    def __init__(self, codes: Codes, radius: int) -> None:
        self._codes, self._radius = codes, radius
        self._hashes = np.concatenate([_hash_orbits(codes[each]) for each in iterate_chunks(codes)])
        buckets = sorted(map(_find_buckets, self._hashes.T), key=lambda each: each[2].sum())
        self._orders, self._starts, self._sizes = np.stack(buckets[: radius + 1], axis=1)
        self._collision_counts = (self._sizes - 1).sum(0).tolist()
        self._unfiltered_cell_count = 0

    def find_candidates(self, board: int, is_eligible: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Return a superset of the eligible boards within the radius. All must follow `board`."""
        collision_count = self._collision_counts[board]
        if not collision_count:
            return _NO_BOARDS
        if SCANNED_BOARDS_PER_LOOKUP * collision_count > len(is_eligible):
            return self._scan_boards(board, is_eligible)
        starts, sizes = self._starts[:, board].tolist(), self._sizes[:, board].tolist()
        buckets = [
            self._orders[orbit, start : start + size]
            for orbit, (start, size) in enumerate(zip(starts, sizes, strict=True))
            if size > 1
        ]
        boards = np.concatenate(buckets)
        boards = boards[is_eligible[boards]]
        is_near = (self._hashes[boards] != self._hashes[board]).sum(1) <= self._radius
        return np.unique(boards[is_near]).astype(np.int64) if is_near.any() else _NO_BOARDS

    def _scan_boards(self, board: int, is_eligible: NDArray[np.bool_]) -> NDArray[np.int64]:
        if self._unfiltered_cell_count < MAX_UNFILTERED_CELLS:
            boards = np.flatnonzero(is_eligible)
            self._unfiltered_cell_count += len(boards) * self._codes[0].size
            return boards
        return self._scanner.find_candidates(board, is_eligible)

    @cached_property
    def _scanner(self) -> _CellScanner:
        return _CellScanner(self._codes, self._radius)


class _CellScanner:
    """Counts differences in a byte for each tile, the most varied cells first."""

    def __init__(self, codes: Codes, radius: int) -> None:
        self._codes, self._radius = codes, radius
        tiles = np.concatenate([_hash_tiles(codes[each]) for each in iterate_chunks(codes)])
        counts = np.array([np.bincount(column, minlength=256) for column in tiles.T.copy()])
        self._cells = np.argsort((counts**2).sum(1), kind="stable")
        self._is_absent = counts == 0
        padded = np.pad(tiles, ((0, -len(tiles) % LANES), (0, 0))).reshape(-1, LANES, len(counts))
        self._blocks = padded.transpose(0, 2, 1)[:, self._cells].copy()
        self._scanned_block, self._masks = -1, np.zeros((LANES, 0), np.int64)

    def find_candidates(self, board: int, is_eligible: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Return a superset of the eligible boards within the radius. `board` must not decrease."""
        block, lane = divmod(board, LANES)
        if block != self._scanned_block:
            is_target = is_eligible[block * LANES : (block + 1) * LANES].copy()
            is_target[lane] = True
            self._scanned_block, self._masks = block, self._scan_block(block, is_target)
        offsets = self._masks[lane].nonzero()[0]
        bits = np.unpackbits(self._masks[lane, offsets].view(np.uint8), bitorder="little")
        boards = ((block + offsets[:, None]) * LANES + np.arange(LANES)).ravel()[bits.view(bool)]
        candidates: NDArray[np.int64] = boards[boards < len(is_eligible)]
        return candidates[is_eligible[candidates]]

    def _scan_block(self, block: int, is_target: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Return, for each lane of `block`, a mask of its candidates in every block from there."""
        lanes, blocks = np.flatnonzero(is_target), self._blocks[block:]
        codes, masks = self._codes[block * LANES + lanes], np.zeros((LANES, len(blocks)), np.int64)
        for turns in _list_symmetric_turns(codes):
            tiles = _hash_tiles(rotate_boards(codes, turns))
            absent_counts = self._is_absent.take(tiles + 256 * np.arange(len(self._cells))).sum(1)
            is_possible = absent_counts <= self._radius
            targets = tiles[is_possible].take(self._cells, axis=1)
            rotation_masks = np.empty((len(targets), len(blocks)), np.int64)
            scan_blocks(blocks, targets, self._radius, rotation_masks)
            masks[lanes[is_possible]] |= rotation_masks
        return masks


def _find_buckets(hashes: NDArray[np.uint32]) -> NDArray[np.int32]:
    """Return the boards in order of hash, and for each board its bucket's start and size there."""
    hashes = hashes.copy()  # A contiguous array sorts faster.
    order = np.argsort(hashes)
    values = hashes[order]
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    sizes = np.diff(starts, append=len(hashes))
    table = np.empty((3, len(hashes)), np.int32)
    table[0], table[1, order], table[2, order] = order, starts.repeat(sizes), sizes.repeat(sizes)
    return table


def _list_symmetric_turns(codes: Codes) -> range:
    return range(0, 4, 1 if codes.shape[1] == codes.shape[2] else 2)


def _hash_tiles(codes: Codes) -> NDArray[np.uint8]:
    return (_mix_bits(codes) >> 24).astype(np.uint8).reshape(len(codes), -1)


def _hash_orbits(codes: Codes) -> NDArray[np.uint32]:
    """Return a hash of the tiles in each orbit, which a rotation of the board does not change."""
    height, width = codes.shape[1:]
    all_turns = _list_symmetric_turns(codes)
    cells = np.arange(width * height).reshape(height, width)
    first_cells = np.unique(np.min([np.rot90(cells, turns) for turns in all_turns], axis=0))
    tiles = [
        rotate_boards(codes, turns).reshape(len(codes), -1)[:, first_cells] for turns in all_turns
    ]
    hashes = np.zeros_like(tiles[0])
    for tile, next_tile in zip(tiles, tiles[1:] + tiles[:1], strict=True):
        hashes += _mix_bits(_mix_bits(tile) ^ next_tile)
    return hashes


def _mix_bits(values: NDArray[np.uint32]) -> NDArray[np.uint32]:
    values = (values ^ values >> 15) * _HASH_MULTIPLIER
    return (values ^ values >> 13) * _HASH_MULTIPLIER
