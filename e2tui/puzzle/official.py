"""The official Eternity II set: its recognition, clues and record scores."""

from collections.abc import Sequence
from functools import cache
from operator import ne

from e2tui.errors import UserError
from e2tui.puzzle.colour_mapping import ColourMapping, find_colour_mapping
from e2tui.puzzle.document import load_bundled, with_pins
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import EMPTY, Board, Puzzle, Sides
from e2tui.puzzle.pieces import count_piece_types, normalise_rotation, rotate_sides

PIECE_COUNT = 256
MAX_TYPOS = 16
RULES = {0: ("no clues", None), 1: ("starter only", 470), 5: ("five clues", 466)}
"""For each clue count, the name of the rules and the best published score."""


@cache
def load_canonical() -> Puzzle:
    """Return the official puzzle with all five clues pinned, the starter first."""
    document = load_bundled("official")
    puzzle = document.to_puzzle()
    more_pins = tuple(placement.to_pin(puzzle) for placement in document.more_clues)
    return with_pins(puzzle, puzzle.pins + more_pins)


@cache
def load_unpinned() -> Puzzle:
    return with_pins(load_canonical(), ())


@cache
def _get_canonical_types() -> frozenset[Sides]:
    return frozenset(map(normalise_rotation, load_canonical().pieces))


def is_official(puzzle: Puzzle) -> bool:
    """Return whether `puzzle` is the official set in canonical colours, in any order and turn."""
    piece_types = map(normalise_rotation, puzzle.pieces)
    return puzzle.cell_count == PIECE_COUNT and set(piece_types) == _get_canonical_types()


@cache
def get_clue_grid(clues: int = 5) -> EdgeGrid:
    if clues not in RULES:
        raise UserError(f"--clues must be 0, 1 or 5 on the official puzzle, not {clues}")
    puzzle = load_canonical()
    return EdgeGrid.from_board(puzzle, with_pins(puzzle, puzzle.pins[:clues]).pinned_board)


def get_clue_pins(puzzle: Puzzle, clues: int) -> tuple[tuple[int, int], ...]:
    """Return the official clues as pins of `puzzle`, which is any copy of the official set."""
    board = get_clue_grid(clues).to_board(with_pins(puzzle, ()))
    return tuple((cell, board[cell]) for cell, _ in load_canonical().pins if board[cell] != EMPTY)


def get_rules(puzzle: Puzzle) -> tuple[str, int | None]:
    """Return the name of the puzzle's rules, and the record score under them if any."""
    count = len(puzzle.pins)
    if count in RULES and is_official(puzzle):
        pinned = EdgeGrid.from_board(puzzle, puzzle.pinned_board)
        if any(pinned.rotate(turns) == get_clue_grid(count) for turns in range(4)):
            return RULES[count]
    return {0: "no pins", 1: "1 pin"}.get(count, f"{count} pins"), None


def find_official_mapping(pieces: Sequence[Sides]) -> ColourMapping | None:
    """Return the mapping to canonical colours if `pieces` is the official set up to typos."""
    if len(pieces) != PIECE_COUNT:
        return None
    mapping = find_colour_mapping(pieces, load_canonical().pieces)
    shared_count = mapping.count_shared(pieces, load_canonical().pieces)
    return mapping if shared_count >= PIECE_COUNT - MAX_TYPOS else None


def find_typos(pieces: Sequence[Sides], mapping: ColourMapping) -> list[tuple[list[int], Sides]]:
    """Return the indices of each unofficial piece, and its correction in the file's colours.

    A typo that copies another piece gives two indices, as either could be the incorrect one.
    """
    mapped_pieces = [mapping.map_sides(piece) for piece in pieces]
    surplus = count_piece_types(mapped_pieces) - count_piece_types(load_canonical().pieces)
    missing = list(count_piece_types(load_canonical().pieces) - count_piece_types(mapped_pieces))
    piece_types = [*map(normalise_rotation, mapped_pieces)]
    suspect_indices = [
        [index for index, piece_type in enumerate(piece_types) if piece_type == surplus_type]
        for surplus_type in surplus.elements()
    ]

    def rank_repairs(indices: list[int]) -> list[tuple[int, Sides]]:
        tiles = (rotate_sides(piece, turns) for piece in missing for turns in range(4))
        return sorted((sum(map(ne, tile, mapped_pieces[indices[0]])), tile) for tile in tiles)

    inverse = ColourMapping({new: old for old, new in mapping.colours.items()}, mapping.mirror)
    typos = []
    # Assign repairs greedily, starting where the second-best repair is furthest from the best.
    suspect_indices.sort(key=lambda group: rank_repairs(group)[0][0] - rank_repairs(group)[1][0])
    for indices in suspect_indices:
        expected = rank_repairs(indices)[0][1]
        missing.remove(normalise_rotation(expected))
        typos.append((indices, inverse.map_sides(expected)))
    return sorted(typos)


def to_canonical_order(puzzle: Puzzle, board: Board) -> tuple[Puzzle, Board]:
    """Renumber an official puzzle and board to the canonical pieces, which other tools expect."""
    if not is_official(puzzle) or puzzle.pieces == load_canonical().pieces:
        return puzzle, board
    ordered = Puzzle(puzzle.name, puzzle.width, puzzle.height, load_canonical().pieces)
    pinned = EdgeGrid.from_board(puzzle, puzzle.pinned_board).to_board(ordered)
    pins = tuple((cell, pinned[cell]) for cell, _ in puzzle.pins)
    return with_pins(ordered, pins), EdgeGrid.from_board(puzzle, board).to_board(ordered)
