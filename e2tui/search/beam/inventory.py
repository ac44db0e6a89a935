"""The free pieces of a puzzle, and the row of bytes in which a partial board counts them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, GREY, Board, Puzzle
from e2tui.search.beam.kernels import row as rows
from e2tui.search.kernels.simd import LANES

MAX_ESTIMATE_COUNT = 1 << 21


class PieceInventory:
    """Pieces that are equal up to rotation are one kind with one counter, so no board repeats.

    The inward side of an edge piece counts as demand, since only an inner piece can match it.
    """

    def __init__(self, puzzle: Puzzle, count_type: Any = None) -> None:
        """`count_type` is the type of a row's counts, by default the smallest that holds them."""
        self.puzzle = puzzle
        self.pinned_tiles = pinned = np.array(puzzle.pinned_board)
        self.wildcard = int(puzzle.tile_colours.max()) + 1
        self.free_pieces = np.setdiff1d(np.arange(puzzle.cell_count), pinned[pinned != EMPTY] // 4)
        self._packed_colours = puzzle.tile_colours.view(np.uint32).reshape(-1, 4)
        _, first_indices, kinds, kind_sizes = np.unique(
            self._packed_colours[self.free_pieces].min(1),
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        self.piece_kinds = np.full(puzzle.cell_count, -1)
        self.piece_kinds[self.free_pieces] = kinds
        self.kind_pieces = self.free_pieces[first_indices]
        """The piece that stands for all copies of each kind."""
        tiles = (4 * self.kind_pieces[:, None] + np.arange(4)).ravel()
        distinct = np.unique(self._packed_colours.ravel()[tiles], return_index=True)[1]
        self.distinct_tiles = tiles[distinct]
        """One tile for each different sequence of four colours."""
        faces_pin = (pinned != EMPTY)[puzzle.neighbours] & (puzzle.neighbours >= 0)
        pinned_seam_count = int(faces_pin[pinned != EMPTY].sum()) // 2
        self.pinned_mismatches = pinned_seam_count - puzzle.compute_score(puzzle.pinned_board)
        self._count_colours()
        fits_16_bits = (sum(self.max_supplies) + 2) * self.span <= 1 << 16
        self.count_type = count_type or (np.uint16 if fits_16_bits else np.uint32)
        self._build_empty_row(kind_sizes)

    @property
    def row_bytes(self) -> int:
        return len(self.empty_row)

    def _count_colours(self) -> None:
        puzzle = self.puzzle
        sides = puzzle.tile_colours[4 * self.free_pieces]
        inward = find_inward_sides(sides == GREY)
        self.supply = np.bincount(sides[~inward & (sides != GREY)], minlength=self.wildcard)
        self.demand = np.bincount(sides[inward], minlength=self.wildcard)
        self.inward_cell_sides = find_inward_sides(puzzle.neighbours < 0)
        self.pin_colours = puzzle.get_facing_colours(puzzle.pinned_board)
        """For each side of each cell, the colour of the pin across it, or grey."""
        is_free = (self.pinned_tiles == EMPTY)[:, None]
        demanding = (self.pin_colours != GREY) & is_free & ~self.inward_cell_sides
        pin_demand = np.bincount(self.pin_colours[demanding], minlength=self.wildcard)
        self.max_supply = int(self.supply.max())
        is_ring_side = ~inward & (sides != GREY) & (sides == GREY).any(1)[:, None]
        ring_supply = np.bincount(sides[is_ring_side], minlength=self.wildcard)
        self.is_frame_colour = is_frame = 2 * ring_supply > self.supply
        self.max_supplies = (
            int((self.supply * ~is_frame).max()),
            int((self.supply * is_frame).max()),
        )
        """The table of estimates has rows for the inner colours, then for the frame's."""
        # Thousands of pins on a few colours would make the table of estimates too large.
        estimate_count = (self.demand + pin_demand).max() * self.max_supply
        self.counts_pin_demand = bool(estimate_count < MAX_ESTIMATE_COUNT)
        self.demand += pin_demand * self.counts_pin_demand
        self.span = int(self.demand.max()) + min(puzzle.width + puzzle.height, self.max_supply) + 1

    def _build_empty_row(self, kind_sizes: NDArray[np.int64]) -> None:
        table_rows = self.supply + self.is_frame_colour * (self.max_supplies[0] + 1)
        counts = (table_rows * self.span + self.demand).astype(self.count_type)
        self.frontier_offset = rows.COUNTS + counts.nbytes
        start = self.frontier_offset + (self.puzzle.width + self.puzzle.height + 1) // 2 * 2
        words, fields, bit = [0], [], 0
        for size in kind_sizes.tolist():
            if bit + size.bit_length() > 16:
                words.append(0)
                bit = 0
            words[-1] |= size << bit
            fields.append((start + 2 * len(words) - 2, (1 << size.bit_length()) - 1 << bit))
            bit += size.bit_length()
        self.kind_fields = np.array(fields, np.uint16).reshape(-1, 2)
        """The byte offset and the bit mask of each kind's counter in a row."""
        end = start + 2 * len(words)
        self.counter_bytes = range(start, end)
        self.empty_row = np.zeros(max(-(-end // LANES), 2) * LANES, np.uint8)
        """The row of the board that holds only the pins."""
        self.empty_row[rows.COUNTS : self.frontier_offset] = counts.view(np.uint8)
        self.empty_row[start:end] = np.array(words, np.uint16).view(np.uint8)

    def count_unused(self, sample: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Return for each piece the share of the rows of `sample` in which it is unused.

        The copies of a piece share their kind's count evenly.
        """
        offsets, masks = self.kind_fields.T
        counters = (sample.view(np.uint16).T[offsets // 2] & masks[:, None]).mean(1)
        counters /= self.empty_row.view(np.uint16)[offsets // 2] & masks
        unused = np.zeros(self.puzzle.cell_count)
        unused[self.free_pieces] = counters[self.piece_kinds[self.free_pieces]]
        return unused

    def build_boards(self, cells: NDArray[np.int64], paths: NDArray[np.int16]) -> list[Board]:
        """Add the tiles of each path to the pins, giving each copy of a kind its own piece."""
        by_kind = np.argsort(self.piece_kinds[paths // 4].astype(np.int16), axis=1, kind="stable")
        tiles = np.take_along_axis(paths, by_kind, 1)
        kinds, indices = self.piece_kinds[tiles // 4], np.arange(paths.shape[1])
        is_first_copy = np.diff(kinds, axis=1, prepend=-1) != 0
        copy_indices = indices - np.maximum.accumulate(is_first_copy * indices, axis=1)
        pieces = self.free_pieces[np.argsort(self.piece_kinds[self.free_pieces], kind="stable")]
        kind_starts = np.flatnonzero(np.diff(self.piece_kinds[pieces], prepend=-1))
        pieces = pieces[kind_starts[kinds] + copy_indices]
        expected = self._packed_colours.ravel()[tiles, None]
        rotations = (self._packed_colours[pieces] == expected).argmax(2)
        boards = np.tile(self.pinned_tiles, (len(paths), 1))
        np.put_along_axis(boards, cells[by_kind], 4 * pieces + rotations, 1)
        return [tuple(board) for board in boards.tolist()]


def find_inward_sides(is_grey: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return which sides lie opposite the one grey side of an edge piece or an edge cell."""
    inward: NDArray[np.bool_] = np.roll(is_grey, 2, axis=1) & (is_grey.sum(1) == 1)[:, None]
    return inward
