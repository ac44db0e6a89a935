"""The two puzzle formats of eternity2.dev: JSON, and CSV with binary words."""

import re

import msgspec

from e2tui.errors import UserError
from e2tui.io.formats.piece_table.header import BoardSize, find_stated_size
from e2tui.io.formats.piece_table.rows import TableRow, is_number, normalise_field, split_rows
from e2tui.io.parsed import ParsedPuzzle
from e2tui.puzzle.document import get_checked_cell, with_pins
from e2tui.puzzle.model import GREY, Puzzle, Sides
from e2tui.puzzle.official import is_official
from e2tui.puzzle.pieces import count_colours
from e2tui.validation import convert_value

_WORD = re.compile("[01]{16}")
_GREY_WORD = "1" * 16
_GREY_PATTERN = re.compile(r"1{15}[01]|1[.,]1+E\+15")
"""This also matches grey that a spreadsheet has rounded to fifteen digits."""


class _Hint(msgspec.Struct):
    pos: int
    piece: int
    rot: int


class _Eternity2Puzzle(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    name: str | None = None
    width: int
    height: int
    num_colors: object = None
    """This count is often wrong in files, so it is written but never read."""
    pieces: tuple[Sides, ...]
    hints: list[_Hint] | None = None
    no_pins: bool = False
    """An e2tui extension: if true, the official set is read without its starter clue."""


def read_eternity2_json(document: object, name: str) -> ParsedPuzzle:
    content = convert_value(document, _Eternity2Puzzle, strict=False)
    puzzle = Puzzle(content.name or name, content.width, content.height, content.pieces)
    indices = range(puzzle.cell_count)
    for index, hint in enumerate(content.hints or ()):
        if hint.pos not in indices or hint.piece not in indices or hint.rot not in range(4):
            raise UserError(f"hints[{index}] has a pos, piece or rot out of range")
    pins = tuple((hint.pos, 4 * hint.piece + hint.rot) for hint in content.hints or ())
    puzzle = with_pins(puzzle, pins)
    return ParsedPuzzle(puzzle, "eternity2.dev JSON", pins_are_explicit=content.no_pins)


def encode_eternity2_json(puzzle: Puzzle, about: str) -> bytes:
    content = _Eternity2Puzzle(
        name=puzzle.name,
        width=puzzle.width,
        height=puzzle.height,
        num_colors=max(count_colours(puzzle.pieces)),
        pieces=puzzle.pieces,
        hints=[_Hint(cell, *divmod(tile, 4)) for cell, tile in puzzle.pins],
        no_pins=is_official(puzzle) and not puzzle.pins,
    )
    return msgspec.json.encode(content) + b"\n"


def read_binary_csv(text: str, name: str, options: object) -> ParsedPuzzle | None:
    if not _GREY_PATTERN.search(text):
        return None
    rows = split_rows(text)
    table = [row for row in rows if len(row.numbers) >= 4]
    if not table:
        raise UserError("found no rows of four binary words")
    pieces = tuple(map(_parse_binary_piece, table))
    side = round(len(table) ** 0.5)
    header_rows = [row for row in rows if row.line < table[0].line]
    size = find_stated_size(header_rows, len(table)) or BoardSize(side, side)
    puzzle = Puzzle(name, *size, pieces)
    pins = []
    for piece, row in enumerate(table):
        hint = [*map(normalise_field, row.nonempty[4:])] or ["0", "0", "0"]
        if len(hint) != 3 or not all(map(is_number, hint)) or not 0 <= int(hint[2]) < 4:
            raise row.create_error("a hint is x,y,rot, with rot from 0 to 3")
        column, row_number, turns = map(int, hint)
        if column or row_number or turns:
            cell = get_checked_cell(puzzle, piece + 1, row_number, column)
            pins.append((cell, 4 * piece + turns))
    puzzle = with_pins(puzzle, tuple(pins))
    return ParsedPuzzle(puzzle, "eternity2.dev binary CSV", grey="sixteen ones")


def _parse_binary_piece(row: TableRow) -> Sides:
    words = row.nonempty[:4]
    if not all(map(_WORD.fullmatch, words)):
        raise row.create_error("a colour is 16 binary digits; a spreadsheet must keep them as text")
    up, right, down, left = (GREY if word == _GREY_WORD else int(word, 2) for word in words)
    return up, right, down, left
