"""The TOML puzzle format of e2tui, whose schema is `PuzzleDocument`."""

import re

import msgspec

from e2tui.io.parsed import ParsedPuzzle
from e2tui.io.syntax import decode_toml
from e2tui.puzzle import official
from e2tui.puzzle.document import PuzzleDocument
from e2tui.puzzle.model import Puzzle
from e2tui.validation import convert_value


def read_puzzle(text: str, name: str, options: object) -> ParsedPuzzle | None:
    if not re.search(r"^\W{0,9}(?:pieces|pins)\W{0,9}=\s*\[", text, re.MULTILINE):
        return None
    return parse_document(convert_value(decode_toml(text), PuzzleDocument), name)


def parse_document(document: PuzzleDocument, name: str) -> ParsedPuzzle:
    puzzle = msgspec.structs.replace(document.to_puzzle(), name=document.name or name)
    more_clues = tuple(placement.to_pin(puzzle) for placement in document.more_clues)
    return ParsedPuzzle(
        puzzle, "e2tui puzzle", more_clues=more_clues, pins_are_explicit=document.pins is not None
    )


def write_puzzle(puzzle: Puzzle, about: str) -> bytes:
    document = PuzzleDocument.from_puzzle(puzzle, about)
    if not (puzzle.pins or official.is_official(puzzle)):
        document = msgspec.structs.replace(document, pins=None)
    return document.to_toml().encode()
