"""The interchange form of a board: the placed colours of each cell, without piece numbers."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from e2tui.errors import IllegalBoardError, UserError
from e2tui.puzzle import model
from e2tui.puzzle.model import EMPTY, GREY, Board, Puzzle, Sides
from e2tui.puzzle.pieces import format_sides, normalise_rotation, rotate_sides

BLANK: Sides = (GREY, GREY, GREY, GREY)


class EdgeGrid(NamedTuple):
    width: int
    height: int
    edges: tuple[Sides, ...]

    @classmethod
    def from_board(cls, puzzle: Puzzle, board: Board) -> "EdgeGrid":
        return cls(puzzle.width, puzzle.height, tuple(map(tuple, puzzle.get_edges(board).tolist())))

    @property
    def placed(self) -> list[Sides]:
        return [sides for sides in self.edges if sides != BLANK]

    @property
    def score(self) -> int:
        return model.count_matched_seams(np.array(self.edges, np.uint8), self.width)

    @property
    def max_score(self) -> int:
        return 2 * len(self.edges) - self.width - self.height

    def rotate(self, turns: int) -> "EdgeGrid":
        """Return the grid rotated by `turns` clockwise quarter turns."""
        if turns == 0:
            return self
        cells = np.rot90(np.arange(len(self.edges)).reshape(self.height, self.width), -turns)
        edges = tuple(rotate_sides(self.edges[cell], turns) for cell in cells.ravel().tolist())
        return EdgeGrid(cells.shape[1], cells.shape[0], edges)

    def find_equal_cells(self, other: "EdgeGrid") -> list[int]:
        """Return the cells that hold the same tile in both grids."""
        pairs = enumerate(zip(self.edges, other.edges, strict=True))
        return [cell for cell, (sides, other_sides) in pairs if sides == other_sides != BLANK]

    def find_best_rotation(self, other: "EdgeGrid") -> int:
        """Return the fewest quarter turns that match the shape and the most tiles of `other`."""
        match_counts = {
            turns: len(grid.find_equal_cells(other))
            for turns in range(4)
            if (grid := self.rotate(turns))[:2] == other[:2]
        }
        if not match_counts:
            raise UserError(
                f"the board is {self.width}×{self.height}, "
                f"but the puzzle is {other.width}×{other.height}"
            )
        return max(match_counts, key=match_counts.__getitem__)

    def to_board(self, puzzle: Puzzle) -> Board:
        """Return the tiles of `puzzle` with these colours. Among duplicates, pins keep theirs."""
        pinned = EdgeGrid.from_board(puzzle, puzzle.pinned_board)
        kept_pins = {cell: puzzle.pinned_board[cell] for cell in self.find_equal_cells(pinned)}
        used_pieces = {tile // 4 for tile in kept_pins.values()}
        pinned_pieces = {tile // 4 for _, tile in puzzle.pins}
        unused: dict[Sides, list[int]] = defaultdict(list)
        pieces = range(puzzle.cell_count)
        for piece in sorted(pieces, key=lambda piece: (piece not in pinned_pieces, -piece)):
            copies = unused[normalise_rotation(puzzle.pieces[piece])]
            if piece not in used_pieces:
                copies.append(piece)
        board = [kept_pins.get(cell, EMPTY) for cell in range(puzzle.cell_count)]
        for cell, sides in enumerate(self.edges):
            if sides == BLANK or cell in kept_pins:
                continue
            piece_type = normalise_rotation(sides)
            if not unused.get(piece_type):
                cause = "is placed too often" if piece_type in unused else "is not in the puzzle"
                raise IllegalBoardError(
                    f"the piece {format_sides(sides)} at {puzzle.describe_cell(cell)} {cause}"
                )
            piece = unused[piece_type].pop()
            turns = next(t for t in range(4) if rotate_sides(puzzle.pieces[piece], t) == sides)
            board[cell] = 4 * piece + turns
        return tuple(board)

    def derive_puzzle(self, name: str) -> Puzzle:
        """Return a puzzle made of these tiles, with placeholder pieces for the empty cells."""
        placeholders = (
            (model.build_neighbour_table(self.width, self.height) >= 0).astype(int).tolist()
        )
        pieces = tuple(
            tuple(placeholder) if sides == BLANK else sides
            for sides, placeholder in zip(self.edges, placeholders, strict=True)
        )
        return Puzzle(name, self.width, self.height, pieces)
