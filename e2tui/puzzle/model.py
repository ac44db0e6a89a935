"""The puzzle and board types, with scoring and legality checks.

Cells count row by row from 0, and sides run up, right, down, left. A tile is a piece with its
clockwise quarter turns, `4 * piece + turns`. A board holds one tile for each cell.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from e2tui.errors import IllegalBoardError, PinViolationError, UserError

GREY = 0
EMPTY = -1
MIN_SIDE, MAX_SIDE, MAX_COLOUR = 2, 64, 127
UP, RIGHT, DOWN, LEFT = range(4)

type Sides = tuple[int, int, int, int]
type Board = tuple[int, ...]
type Indices = Sequence[int] | NDArray[np.int64]


def check_size(width: int, height: int) -> None:
    if not (MIN_SIDE <= width <= MAX_SIDE and MIN_SIDE <= height <= MAX_SIDE):
        limits = f"{MIN_SIDE}×{MIN_SIDE} to {MAX_SIDE}×{MAX_SIDE}"
        raise UserError(f"the board is {width}×{height}, but sizes run from {limits}")


def build_neighbour_table(width: int, height: int) -> NDArray[np.int64]:
    """Return the neighbouring cell on each side of each cell, or -1 at the border."""
    grid = np.pad(np.arange(width * height).reshape(height, width), 1, constant_values=-1)
    neighbours = (grid[:-2, 1:-1], grid[1:-1, 2:], grid[2:, 1:-1], grid[1:-1, :-2])
    return np.stack(neighbours, axis=-1).reshape(-1, 4)


def count_matched_seams(edges: NDArray[np.uint8], width: int) -> int:
    """Return the score of `edges`, which has one row per cell. Grey never counts as a match."""
    grid = edges.reshape(-1, width, 4)
    right_colours, down_colours = grid[:, :-1, RIGHT], grid[:-1, :, DOWN]
    horizontal_matches = (right_colours == grid[:, 1:, LEFT]) & (right_colours != GREY)
    vertical_matches = (down_colours == grid[1:, :, UP]) & (down_colours != GREY)
    return int(horizontal_matches.sum() + vertical_matches.sum())


class Puzzle(msgspec.Struct, frozen=True, dict=True):
    """A framed rectangle of pieces. The constructor checks that a legal board exists."""

    name: str
    width: int
    height: int
    pieces: tuple[Sides, ...]
    pins: tuple[tuple[int, int], ...] = ()
    """The (cell, tile) pairs that a search never moves."""
    warnings: tuple[str, ...] = ()
    """Problems to show before a search, such as an unreachable perfect score."""
    is_region: bool = False
    """Whether `pins` include the cells that `--free` holds. Only a search sees such a puzzle."""

    def __post_init__(self) -> None:
        check_size(self.width, self.height)
        self._check_pieces()
        self.check_placements(self.pins, "pin")

    @property
    def cell_count(self) -> int:
        return self.width * self.height

    @property
    def max_score(self) -> int:
        return 2 * self.cell_count - self.width - self.height

    @cached_property
    def tile_colours(self) -> NDArray[np.uint8]:
        """The four colours of every tile."""
        pieces = np.array(self.pieces, np.uint8)
        return np.stack([np.roll(pieces, turns, 1) for turns in range(4)], 1).reshape(-1, 4)

    @cached_property
    def neighbours(self) -> NDArray[np.int64]:
        return build_neighbour_table(self.width, self.height)

    @cached_property
    def pinned_board(self) -> Board:
        """The board that holds the pins and nothing else."""
        pins = dict(self.pins)
        return tuple(pins.get(cell, EMPTY) for cell in range(self.cell_count))

    def get_edges(self, board: Board) -> NDArray[np.uint8]:
        """Return the placed colours of each cell. An empty cell is all grey."""
        tiles = np.array(board)
        edges: NDArray[np.uint8] = self.tile_colours[tiles]
        edges[tiles == EMPTY] = GREY
        return edges

    def get_facing_colours(self, board: Board) -> NDArray[np.uint8]:
        """Return the colour adjacent to each side of each cell: grey if no piece is there."""
        facing_colours = self.get_edges(board)[self.neighbours, [DOWN, LEFT, UP, RIGHT]]
        return np.where(self.neighbours < 0, GREY, facing_colours)

    def fits_border(self, cells: Indices, tiles: Indices) -> NDArray[np.bool_]:
        """Return whether each tile has grey on exactly the sides of its cell that face outward."""
        is_grey = np.take(self.tile_colours, tiles, axis=0) == GREY
        return np.all(is_grey == (np.take(self.neighbours, cells, axis=0) < 0), axis=-1)

    def is_in_range(self, board: Board) -> bool:
        """Return whether `board` has one entry per cell, each empty or a tile of this puzzle."""
        tile_count = 4 * self.cell_count
        return len(board) == self.cell_count and all(EMPTY <= tile < tile_count for tile in board)

    def compute_score(self, board: Board) -> int:
        return count_matched_seams(self.get_edges(board), self.width)

    def check_board(self, board: Board, *, partial: bool = False) -> None:
        """Raise unless each piece is used once, grey faces the border and all pins are kept."""
        if len(board) != self.cell_count:
            raise IllegalBoardError(
                f"the board has {len(board)} cells, but the puzzle has {self.cell_count}"
            )
        if not partial and EMPTY in board:
            raise IllegalBoardError(f"{self.describe_cell(board.index(EMPTY))} is empty")
        self.check_placements(tuple(p for p in enumerate(board) if p[1] != EMPTY), "board")
        placed_pieces = {tile // 4 for tile in board}
        for cell, tile in self.pins:
            if board[cell] != tile and (board[cell] != EMPTY or tile // 4 in placed_pieces):
                piece = tile // 4 + 1
                raise PinViolationError(f"piece {piece} is pinned at {self.describe_cell(cell)}")

    def describe_cell(self, cell: int) -> str:
        return f"row {cell // self.width}, column {cell % self.width}"

    def _check_pieces(self) -> None:
        size = f"a {self.width}×{self.height} board"
        if len(self.pieces) != self.cell_count:
            raise UserError(f"{size} needs {self.cell_count} pieces, not {len(self.pieces)}")
        for number, piece in enumerate(self.pieces, 1):
            if min(piece) < 0 or max(piece) > MAX_COLOUR:
                raise UserError(f"piece {number} has a colour outside 0 to {MAX_COLOUR}")
            greys = [side for side in range(4) if piece[side] == GREY]
            if len(greys) > 2 or greys in ([UP, DOWN], [RIGHT, LEFT]):
                raise UserError(f"piece {number} has grey on opposite sides, so it fits nowhere")
        grey_counts = Counter(piece.count(GREY) for piece in self.pieces)
        corner_count, edge_count = grey_counts[2], grey_counts[1]
        edge_cell_count = 2 * (self.width + self.height) - 8
        if (corner_count, edge_count) != (4, edge_cell_count):
            raise UserError(
                f"{size} needs 4 corner and {edge_cell_count} edge pieces, "
                f"not {corner_count} and {edge_count}"
            )

    def check_placements(self, placements: tuple[tuple[int, int], ...], subject: str) -> None:
        if not placements:
            return
        cell_count = self.cell_count
        if not all(0 <= c < cell_count and 0 <= t < 4 * cell_count for c, t in placements):
            raise IllegalBoardError(
                f"the {subject} names a cell or piece that the puzzle does not have"
            )
        cells, tiles = np.array(placements).T
        if (use_counts := np.bincount(tiles // 4)).max() > 1:
            raise IllegalBoardError(f"piece {use_counts.argmax() + 1} is placed twice")
        if (use_counts := np.bincount(cells)).max() > 1:
            cell = int(use_counts.argmax())
            raise IllegalBoardError(f"{self.describe_cell(cell)} holds two pieces")
        if not (fits := self.fits_border(cells, tiles)).all():
            cell, tile = placements[int(fits.argmin())]
            raise IllegalBoardError(
                f"piece {tile // 4 + 1} does not fit {self.describe_cell(cell)}: "
                "grey must face the border, and only the border"
            )
