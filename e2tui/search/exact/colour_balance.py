"""The colours on the seams that a search can change, and the mismatches that their counts force."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, GREY, Puzzle

INNER, CLOCKWISE, ANTICLOCKWISE = range(3)
"""The side classes. Along the frame, a clockwise side always meets an anticlockwise one."""


class ColourBalance(NamedTuple):
    piece_sides: NDArray[np.int64]
    """[side class, colour]: the number of sides of the unpinned pieces."""
    pin_sides: NDArray[np.int64]
    """[side class, colour]: the number of sides of pins that face an unpinned cell."""
    pinned_mismatches: int
    """The number of mismatches between two pins."""

    @property
    def side_counts(self) -> NDArray[np.int64]:
        return self.piece_sides + self.pin_sides

    @property
    def forced_mismatches(self) -> int:
        """A lower bound on the mismatches of the seams that touch an unpinned cell."""
        counts = self.side_counts
        frame_surplus = np.abs(counts[CLOCKWISE] - counts[ANTICLOCKWISE])
        # The sides of two pins cannot match each other.
        inner_surplus = np.maximum(self.pin_sides - self.piece_sides, counts % 2)[INNER]
        return int(frame_surplus.sum() + inner_surplus.sum()) // 2

    @property
    def min_mismatches(self) -> int:
        return self.pinned_mismatches + self.forced_mismatches


def classify_sides(is_grey: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the class of each side that is not grey, for rows of four sides."""
    follows_grey, precedes_grey = np.roll(is_grey, 1, axis=1), np.roll(is_grey, -1, axis=1)
    return np.where(follows_grey, CLOCKWISE, np.where(precedes_grey, ANTICLOCKWISE, INNER))


def list_free_pieces(puzzle: Puzzle) -> NDArray[np.int64]:
    return np.setdiff1d(np.arange(puzzle.cell_count), [tile // 4 for _, tile in puzzle.pins])


def count_side_colours(puzzle: Puzzle) -> ColourBalance:
    colour_count = int(puzzle.tile_colours.max()) + 1

    def count_sides(sides: NDArray[np.uint8], is_counted: NDArray[np.bool_]) -> NDArray[np.int64]:
        keys = classify_sides(sides == GREY) * colour_count + sides
        counts = np.bincount(keys[is_counted & (sides != GREY)], minlength=3 * colour_count)
        return counts.reshape(3, colour_count)

    pieces = puzzle.tile_colours[4 * list_free_pieces(puzzle)]
    pins = puzzle.get_edges(puzzle.pinned_board)
    facing = puzzle.get_facing_colours(puzzle.pinned_board)
    is_pinned = np.array(puzzle.pinned_board)[:, None] != EMPTY
    mismatched_sides = is_pinned & (facing != GREY) & (facing != pins)
    return ColourBalance(
        count_sides(pieces, pieces != GREY),
        count_sides(pins, facing == GREY),
        int(mismatched_sides.sum()) // 2,
    )
