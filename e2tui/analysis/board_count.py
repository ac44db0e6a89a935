"""Counts a puzzle's legal boards, which are the states of the Metropolis chain."""

import math

from e2tui.puzzle.model import GREY, Puzzle, Sides
from e2tui.puzzle.pieces import count_piece_types, rotate_sides


def count_legal_boards(puzzle: Puzzle) -> int:
    """Count the boards that keep the pins. Every piece and every turn counts as distinct."""
    grey_counts = [piece.count(GREY) for piece in _list_unpinned_pieces(puzzle)]
    inner, edge, corner = (grey_counts.count(grey_count) for grey_count in range(3))
    return math.prod(map(math.factorial, (inner, edge, corner))) << 2 * inner


def count_equivalent_boards(puzzle: Puzzle) -> int:
    """Count the legal boards that have the same colours as any given one."""
    return math.prod(
        math.factorial(count)
        * sum(rotate_sides(piece, turns) == piece for turns in range(4)) ** count
        for piece, count in count_piece_types(_list_unpinned_pieces(puzzle)).items()
    )


def _list_unpinned_pieces(puzzle: Puzzle) -> list[Sides]:
    pinned = {tile // 4 for _, tile in puzzle.pins}
    return [piece for index, piece in enumerate(puzzle.pieces) if index not in pinned]
