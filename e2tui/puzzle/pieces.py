"""Operations on pieces and piece sets that are independent of placement."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from e2tui.puzzle.model import GREY, Puzzle, Sides


def rotate_sides(sides: Sides, turns: int) -> Sides:
    """Return `sides` rotated by `turns` clockwise quarter turns."""
    first = -turns % 4
    return sides[first], sides[first - 3], sides[first - 2], sides[first - 1]


def mirror_sides(sides: Sides) -> Sides:
    up, right, down, left = sides
    return up, left, down, right


@lru_cache(maxsize=1 << 15)
def normalise_rotation(sides: Sides) -> Sides:
    """Return the smallest of the four rotations, which identifies the piece type."""
    up, right, down, left = sides
    return min(sides, (right, down, left, up), (down, left, up, right), (left, up, right, down))


def count_piece_types(pieces: Iterable[Sides]) -> Counter[Sides]:
    return Counter(map(normalise_rotation, pieces))


def recolour_sides(sides: Sides, colours: dict[int, int]) -> Sides:
    up, right, down, left = (colours.get(colour, colour) for colour in sides)
    return up, right, down, left


def count_colours(pieces: Iterable[Sides]) -> Counter[int]:
    return Counter(colour for piece in pieces for colour in piece if colour != GREY)


def find_odd_colours(pieces: Iterable[Sides]) -> list[int]:
    return sorted(colour for colour, count in count_colours(pieces).items() if count % 2)


def count_duplicates(pieces: Sequence[Sides]) -> int:
    """Return the number of pieces that repeat an earlier one."""
    return len(pieces) - len(count_piece_types(pieces))


def can_close_ring(pieces: Iterable[Sides]) -> bool:
    """Return whether the border pieces have each colour as often on the left as on the right."""
    surplus: Counter[int] = Counter()
    for piece in pieces:
        if GREY in piece:
            for side in range(4):
                if piece[side - 1] == GREY:
                    surplus[piece[side]] += 1
                if piece[side] == GREY:
                    surplus[piece[side - 1]] -= 1
    return not any(surplus.values())


def find_obstructions(puzzle: Puzzle) -> list[str]:
    """Return the reasons, found without search, why a perfect score is impossible."""
    reasons = []
    if odd_colours := find_odd_colours(puzzle.pieces):
        reasons.append(f"an odd number of sides have colour {', '.join(map(str, odd_colours))}")
    if not can_close_ring(puzzle.pieces):
        reasons.append("the border pieces cannot close a ring")
    colours, pins = puzzle.get_edges(puzzle.pinned_board), dict(puzzle.pins)
    for cell in pins:
        for side, neighbour in enumerate(puzzle.neighbours[cell].tolist()):
            if neighbour in pins and colours[cell, side] != colours[neighbour, side ^ 2]:
                location = puzzle.describe_cell(cell)
                return [*reasons, f"the pins at {location} and beside it do not match"]
    return reasons


def format_sides(sides: Iterable[object]) -> str:
    return " ".join(map(str, sides))
