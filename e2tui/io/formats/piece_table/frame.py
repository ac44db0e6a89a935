"""Infers the side order and the board size from a table's border pieces."""

import math
from collections.abc import Sequence

from e2tui.errors import AmbiguousInputError, UserError
from e2tui.io.formats.piece_table.header import BoardSize
from e2tui.io.parsed import URDL
from e2tui.puzzle.model import GREY, Sides, check_size
from e2tui.puzzle.official import find_official_mapping
from e2tui.puzzle.pieces import can_close_ring, find_odd_colours, mirror_sides, normalise_rotation

SIDE_ORDERS = ("URDL", "UDLR", "ULRD")
"""The conventional order for each of the three ways to pair opposite columns."""


def reorder_sides(rows: list[list[int]], sides: str) -> tuple[Sides, ...]:
    up, right, down, left = map(sides.index, URDL)
    return tuple((row[up], row[right], row[down], row[left]) for row in rows)


def list_side_orders(rows: list[list[int]]) -> dict[str, tuple[Sides, ...]]:
    """Return the pieces under each side order in which no piece has opposite grey sides."""
    pieces_by_order = {sides: reorder_sides(rows, sides) for sides in SIDE_ORDERS}
    return {
        sides: pieces
        for sides, pieces in pieces_by_order.items()
        if not any(p[0] == p[2] == GREY or p[1] == p[3] == GREY for p in pieces)
    }


def infer_side_order(rows: list[list[int]], header_order: str | None) -> tuple[str, str]:
    """Return the side order and its origin. `header_order` wins unless the pieces contradict it."""
    candidates = list_side_orders(rows)
    closing_orders = [sides for sides, pieces in candidates.items() if can_close_ring(pieces)]
    if header_order and closing_orders and not can_close_ring(reorder_sides(rows, header_order)):
        raise AmbiguousInputError(
            f"the columns are named {header_order}, but the border pieces close a ring only as "
            f"{closing_orders[0]}: select one with --sides",
            "--sides",
            (header_order, closing_orders[0]),
        )
    if header_order:
        return header_order, "named in the file"
    if not candidates:
        raise UserError("in every side order, some corner piece has its grey sides opposite")
    if len(candidates) == 1:
        return next(iter(candidates)), "from the corners"
    piece_sets = [candidates[sides] for sides in closing_orders]
    if piece_sets and all(_are_equivalent(piece_sets[0], pieces) for pieces in piece_sets[1:]):
        return closing_orders[0], "from the ring of border pieces"
    for sides, pieces in candidates.items():
        if find_official_mapping(pieces):
            return sides, "from its similarity to the official set"
    cause = "both close a ring" if closing_orders else "close no ring, so one may have a typo"
    options = " or ".join(f"--sides {sides}" for sides in closing_orders or candidates)
    message = f"the side order is ambiguous, as the border pieces {cause}: give {options}"
    raise AmbiguousInputError(message, "--sides", closing_orders or candidates)


def _are_equivalent(first: Sequence[Sides], second: Sequence[Sides]) -> bool:
    return [*map(normalise_rotation, first)] in (
        [*map(normalise_rotation, second)],
        [normalise_rotation(mirror_sides(p)) for p in second],
    )


def solve_size(piece_count: int, edge_piece_count: int) -> BoardSize | None:
    """Solve W + H = (E + 8) / 2 and WH = N, with the longer side as the width."""
    for height in range(2, math.isqrt(piece_count) + 1):
        width, remainder = divmod(piece_count, height)
        if not remainder and 2 * (width + height) == edge_piece_count + 8:
            return BoardSize(width, height)
    return None


def infer_size(pieces: Sequence[Sides]) -> BoardSize:
    edge_piece_count = sum(piece.count(GREY) == 1 for piece in pieces)
    size = solve_size(len(pieces), edge_piece_count)
    if size is None:
        raise UserError(
            f"no rectangle has {len(pieces)} pieces of which {edge_piece_count} are edge pieces: "
            "a row is missing or mistyped, and --size would locate the error"
        )
    check_size(*size)
    if size.width - size.height == 2 and find_odd_colours(pieces):
        rectangle, square = f"{size.width}x{size.height}", f"{size.height + 1}×{size.height + 1}"
        message = f"these {len(pieces)} pieces match a {square} with one piece missing"
        raise AmbiguousInputError(
            f"{message}; if they are complete, give --size {rectangle}", "--size", [rectangle]
        )
    return size
