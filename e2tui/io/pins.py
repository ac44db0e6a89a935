"""Pins written as PIECE,ROW,COLUMN,TURNS, in `--pin` or in a piece table's comments."""

import re
from collections.abc import Sequence
from itertools import compress

from e2tui.errors import UserError
from e2tui.io.source import prefix_errors
from e2tui.puzzle.document import get_checked_cell, with_pins
from e2tui.puzzle.model import Puzzle

_SEPARATOR = r"(?:[,;] +|\D)"
_PIN_PATTERN = re.compile(
    rf"([0-9]{{1,9}}){_SEPARATOR}([0-9]{{1,9}}){_SEPARATOR}([0-9]{{1,9}})(?:{_SEPARATOR}([0-3]))?"
)


def add_pins(puzzle: Puzzle, located_pins: Sequence[tuple[str, str]]) -> Puzzle:
    """Add each (location, text) pin. An error message starts with the pin's location."""
    tile_by_cell = dict(puzzle.pins)
    cell_by_piece = {tile // 4: cell for cell, tile in puzzle.pins}
    for location, text in located_pins:
        with prefix_errors(location):
            cell, tile = _parse_pin(puzzle, text)
            pinned_cell = cell_by_piece.setdefault(tile // 4, cell)
            pinned_tile = tile_by_cell.setdefault(pinned_cell, tile)
            if (pinned_cell, pinned_tile) != (cell, tile):
                raise UserError(
                    f"piece {pinned_tile // 4 + 1} is already pinned at "
                    f"{puzzle.describe_cell(pinned_cell)}; --clues 0 removes a puzzle's own pins"
                )
            puzzle.check_placements(((cell, tile),), "pin")
    return with_pins(puzzle, tuple(tile_by_cell.items()))


def is_pin(text: str) -> bool:
    return _PIN_PATTERN.fullmatch(text) is not None


def _parse_pin(puzzle: Puzzle, text: str) -> tuple[int, int]:
    match = _PIN_PATTERN.fullmatch(text)
    if not match:
        raise UserError("a pin is PIECE,ROW,COLUMN,TURNS, with 0 to 3 clockwise turns")
    piece, row, column = map(int, match.groups()[:3])
    cell = get_checked_cell(puzzle, piece, row, column)
    tiles = range(4 * piece - 4, 4 * piece)
    valid_tiles = list(compress(tiles, puzzle.fits_border([cell], tiles)))
    if match[4] is None and len(valid_tiles) > 1:
        raise UserError("an inner piece needs its turns: PIECE,ROW,COLUMN,TURNS")
    return cell, (valid_tiles or tiles)[0] if match[4] is None else tiles[int(match[4])]
