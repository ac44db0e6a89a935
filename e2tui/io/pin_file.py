"""Reads the pins of `--pins FILE`: a placement list, or a partial board in any board format."""

from e2tui.errors import UnknownFormatError, UserError, WrongContentError
from e2tui.io.board_reader import describe_board_source, parse_boards, read_board_text
from e2tui.io.board_validation import validate_board
from e2tui.io.content_kind import contains_placements, contains_puzzle
from e2tui.io.formats.placements.pins import ParsedPins, read_pins
from e2tui.io.source import prefix_errors
from e2tui.puzzle.document import with_pins
from e2tui.puzzle.model import EMPTY, Puzzle


def add_file_pins(puzzle: Puzzle, source: str) -> tuple[Puzzle, ParsedPins]:
    """Return `puzzle` with the pins of `source` added, and how they were read."""
    location = describe_board_source(source)
    with prefix_errors(location):
        parsed = _read_pins(puzzle, source)
        pinned_puzzle = with_pins(puzzle, tuple(dict.fromkeys((*puzzle.pins, *parsed.pins))))
    warnings = tuple(f"{location}: {warning}" for warning in parsed.warnings)
    return pinned_puzzle, parsed._replace(warnings=warnings)


def _read_pins(puzzle: Puzzle, source: str) -> ParsedPins:
    text, _, board_number, reading = read_board_text(source)
    if not reading and (boards := parse_boards(text, puzzle, include_tables=False)):
        if (board_number or 1) > len(boards) or (len(boards) > 1 and not board_number):
            raise UserError(f"select one of its {len(boards)} boards with 'FILE#N'")
        checked = validate_board(boards[(board_number or 1) - 1], puzzle)
        if checked.error:
            raise checked.error
        placed = enumerate(checked.get_drawable()[1])
        return ParsedPins(tuple((cell, tile) for cell, tile in placed if tile != EMPTY), "a board")
    try:
        if parsed := read_pins(text, puzzle, reading):
            return parsed
    except UserError:
        if not contains_puzzle(text):
            raise
    if contains_puzzle(text):
        message = "this looks like a piece file, not a list of pins: give it as the puzzle"
        raise WrongContentError(message, found="puzzle", expected="pins")
    if contains_placements(text):
        raise UserError(
            f"under no reading do these pins fit {puzzle.name}, with each piece and cell in range "
            "and grey on the border: they may be numbered for another piece file"
        )
    raise UnknownFormatError("found no list of pins, such as lines of PIECE,ROW,COLUMN,TURNS")
