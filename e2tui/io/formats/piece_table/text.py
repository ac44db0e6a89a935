"""The piece table as a file format: the rows, and the comments that state its pins."""

import re
from contextlib import suppress
from dataclasses import replace

from e2tui.errors import UserError
from e2tui.io.formats.piece_table.parser import TableOptions, read_table
from e2tui.io.parsed import ParsedPuzzle
from e2tui.io.pins import add_pins
from e2tui.puzzle.model import Puzzle
from e2tui.puzzle.official import get_clue_pins, is_official
from e2tui.puzzle.pieces import format_sides

_PIN_LINE = re.compile(r'[\s",;]*#\s*pin[\s:]+([0-9]+(?:[\s",;]+[0-9]+){2,3})', re.IGNORECASE)
_PIN_LIKE_LINE = re.compile(
    r"\W{0,9}[^0-9]{0,40}?(?:\bpin|hint|clue|fix|start|indice)[^0-9]{0,30}+(?:[0-9]++[^-/x×0-9]*+){3,4}",
    re.IGNORECASE,
)
_NO_PINS_LINE = re.compile(r'[\s",;]*#\s*no[\s",;]+pins[\s",;]*', re.IGNORECASE)


def read_puzzle(text: str, name: str, options: TableOptions) -> ParsedPuzzle:
    parsed = read_table(text, name, options)
    lines = text.splitlines()
    pins = [
        (f"line {number}", ",".join(re.findall("[0-9]+", pin[1])))
        for number, line in enumerate(lines, 1)
        if (pin := _PIN_LINE.match(line))
    ]
    has_no_pins = any(map(_NO_PINS_LINE.fullmatch, lines))
    pin_like_lines = (
        number
        for number, line in enumerate(lines, 1)
        if _PIN_LIKE_LINE.fullmatch(line) and not _PIN_LINE.match(line)
    )
    return replace(
        parsed,
        puzzle=add_pins(parsed.puzzle, pins),
        pins_are_explicit=has_no_pins,
        unused_pin_lines=tuple(sorted({*parsed.unused_pin_lines, *pin_like_lines})),
    )


def write_puzzle(puzzle: Puzzle, about: str) -> bytes:
    """Write `W H` and the pieces, adding a header or pins only if a round trip needs them."""
    size, rows = f"{puzzle.width} {puzzle.height}", [*map(format_sides, puzzle.pieces)]
    lines = [size, "up right down left", *rows]
    with suppress(UserError):
        without_header = read_table("\n".join([size, *rows]), puzzle.name, TableOptions())
        lines = [size, *rows] if without_header.puzzle.pieces == puzzle.pieces else lines
    if is_official(puzzle) and not puzzle.pins:
        lines.append("# no pins")
    elif not (is_official(puzzle) and puzzle.pins == get_clue_pins(puzzle, 1)):
        for cell, tile in puzzle.pins:
            row, column = divmod(cell, puzzle.width)
            lines.append(f"# pin {tile // 4 + 1},{row},{column},{tile % 4}")
    return "\n".join([*lines, ""]).encode()
