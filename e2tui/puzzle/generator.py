"""Generates solvable puzzles by colouring the seams of a board and shuffling its tiles."""

import math
import random
from collections import Counter

from e2tui.errors import UserError
from e2tui.puzzle import model
from e2tui.puzzle.model import GREY, MAX_COLOUR, Board, Puzzle, Sides
from e2tui.puzzle.pieces import count_piece_types, normalise_rotation, rotate_sides

type Seam = tuple[int, int]
_DEDUPLICATION_PASSES = 20


def get_default_colour_counts(width: int, height: int) -> tuple[int, int]:
    """Return (frame, inner) counts, fitted linearly to Brendan Owen's sets and the official set."""
    side = math.sqrt(width * height)
    return round(side / 5 + 1.8), max(1, round(1.2 * side - 2.05))


def generate_puzzle(
    width: int, height: int, frame_colours: int, inner_colours: int, seed: int, clues: int = 0
) -> tuple[Puzzle, Board]:
    """Return a shuffled puzzle and its solution.

    As in the official set, the frame has colours of its own, the colours of each class are
    equally common, and no piece is symmetric or repeats another while the colours allow it.
    """
    model.check_size(width, height)
    if frame_colours + inner_colours > MAX_COLOUR:
        raise UserError(f"the limit is {MAX_COLOUR} colours, frame and inner together")
    if not 0 <= clues <= width * height:
        raise UserError(f"--clues must be from 0 to {width * height}, not {clues}")
    rng = random.Random(seed)
    seams = _SeamColouring(width, height, rng)
    seams.assign_colours(seams.frame, 1, frame_colours, "--frame-colours")
    seams.assign_colours(seams.inner, 1 + frame_colours, inner_colours, "--inner-colours")
    seams.reduce_duplicates()

    cells = range(width * height)
    cell_of_piece = rng.sample(cells, len(cells))
    solution, pieces = [0] * len(cells), []
    for piece, cell in enumerate(cell_of_piece):
        turns = rng.randrange(4)
        pieces.append(rotate_sides(seams.get_tile(cell), -turns))
        solution[cell] = 4 * piece + turns
    shuffled_cells = rng.sample(cells, len(cells))
    inner_first = sorted(shuffled_cells, key=lambda cell: GREY in seams.get_tile(cell))
    pins = tuple((cell, solution[cell]) for cell in inner_first[:clues])
    name = f"{width}x{height}-{frame_colours}-{inner_colours}-seed{seed}"
    return Puzzle(name, width, height, tuple(pieces), pins), tuple(solution)


class _SeamColouring:
    """A solved board. A seam is identified by the (cell, side) to its left or above it."""

    def __init__(self, width: int, height: int, rng: random.Random) -> None:
        self._rng = rng
        self.neighbours: list[list[int]] = model.build_neighbour_table(width, height).tolist()
        self.colours = [[GREY] * 4 for _ in self.neighbours]
        self.frame: list[Seam] = []
        self.inner: list[Seam] = []
        for cell, neighbours in enumerate(self.neighbours):
            for side in (model.RIGHT, model.DOWN):
                if neighbours[side] >= 0:
                    touches_border = min(neighbours[side - 1], neighbours[side + 1]) < 0
                    (self.frame if touches_border else self.inner).append((cell, side))

    def get_tile(self, cell: int) -> Sides:
        up, right, down, left = self.colours[cell]
        return up, right, down, left

    def assign_colours(
        self, seams: list[Seam], first_colour: int, colour_count: int, option: str
    ) -> None:
        if seams and not 1 <= colour_count <= len(seams):
            raise UserError(
                f"{option} must be from 1 to {len(seams)} at this size, not {colour_count}"
            )
        for index, seam in enumerate(self._rng.sample(seams, len(seams))):
            self._set_colour(seam, first_colour + index % colour_count)

    def reduce_duplicates(self) -> None:
        """Swap colours between seams of the same class, which preserves the colour counts."""
        piece_counts = count_piece_types(map(self.get_tile, range(len(self.colours))))
        for _ in range(_DEDUPLICATION_PASSES):
            for seams in (self.frame, self.inner):
                for seam in seams:
                    tiles = (normalise_rotation(self.get_tile(c)) for c in self._get_cells(seam))
                    if any(piece_counts[tile] > 1 or tile[:2] == tile[2:] for tile in tiles):
                        other = self._rng.choice(seams)
                        if self._swap_colours(seam, other, piece_counts) > 0:
                            self._swap_colours(seam, other, piece_counts)

    def _swap_colours(
        self, first_seam: Seam, second_seam: Seam, piece_counts: Counter[Sides]
    ) -> int:
        """Swap two seams' colours. Return the change in duplicate pairs plus symmetric pieces."""
        cells, change = {*self._get_cells(first_seam), *self._get_cells(second_seam)}, 0
        for tile in (normalise_rotation(self.get_tile(cell)) for cell in cells):
            piece_counts[tile] -= 1
            change -= piece_counts[tile] + (tile[:2] == tile[2:])
        first, second = (self.colours[cell][side] for cell, side in (first_seam, second_seam))
        self._set_colour(first_seam, second)
        self._set_colour(second_seam, first)
        for tile in (normalise_rotation(self.get_tile(cell)) for cell in cells):
            change += piece_counts[tile] + (tile[:2] == tile[2:])
            piece_counts[tile] += 1
        return change

    def _get_cells(self, seam: Seam) -> tuple[int, int]:
        return seam[0], self.neighbours[seam[0]][seam[1]]

    def _set_colour(self, seam: Seam, colour: int) -> None:
        cell, side = seam
        self.colours[cell][side] = self.colours[self.neighbours[cell][side]][side ^ 2] = colour
