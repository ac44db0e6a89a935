"""Reads the boards in a link, a file or a run directory, in any registered format."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from e2tui.errors import UnknownFormatError, UserError, WrongContentError
from e2tui.io.content_kind import contains_placements, contains_puzzle
from e2tui.io.formats import placed_colours
from e2tui.io.formats.placements import boards as placement_boards
from e2tui.io.formats.placements.reading import Reading, parse_reading
from e2tui.io.formats.viewer_link import contains_link
from e2tui.io.parsed import ParsedBoard
from e2tui.io.registry import FORMATS, load_function
from e2tui.io.source import describe_source, prefix_errors, read_source, sanitise_name
from e2tui.puzzle.document import find_bundled_name
from e2tui.puzzle.model import Puzzle


class BoardText(NamedTuple):
    text: str
    name: str
    """The default name for its boards."""
    board_number: int | None = None
    """The N of `FILE#N`."""
    reading: Reading | None = None
    """The READING of `FILE#READING`."""


def describe_board_source(source: str) -> str:
    if _is_bare_letters(source):
        return "the letters"
    return "the link" if contains_link(source) else describe_source(source)


def contains_board(source: str, *, prefer_board: bool = False) -> bool:
    """Return whether `source` is in a board format, even if its board is invalid.

    A board of placed colours is also a piece table. It counts as a board only with `prefer_board`.
    """
    if find_bundled_name(source):
        return False
    with prefix_errors(describe_board_source(source)):
        text = read_board_text(source).text
    try:
        if parse_boards(text, None, include_tables=False):
            return True
        if not prefer_board and contains_puzzle(text):
            return False
        return bool(parse_boards(text, None)) or contains_placements(text)
    except UserError, RecursionError, UnicodeEncodeError:
        return True


def read_boards(source: str, puzzle: Puzzle | None) -> list[ParsedBoard]:
    with prefix_errors(describe_board_source(source)):
        text, name, board_number, reading = read_board_text(source)
        try:
            if reading:
                boards = placement_boards.read_boards(text, puzzle, reading)
            else:
                boards = parse_boards(text, puzzle)
        except UserError:
            if not _is_piece_table(text):
                raise
            boards = None
        if not boards:
            raise _create_no_board_error(text, puzzle)
        boards = [board._replace(name=sanitise_name(board.name or name)) for board in boards]
        return select_numbered(boards, board_number)


def select_numbered[T](boards: Sequence[T], board_number: int | None) -> list[T]:
    """Return the board with the 1-based `board_number`, or all of them if that is None."""
    if board_number is not None and not 1 <= board_number <= len(boards):
        raise UserError(f"the board number must be from 1 to {len(boards)}")
    return list(boards) if board_number is None else [boards[board_number - 1]]


def split_board_number(source: str) -> tuple[str, int | None]:
    """Split `FILE#N` into FILE and N, unless a file has that whole name."""
    match = re.fullmatch(r"(.+)#([0-9]{1,9})", source)
    return (match[1], int(match[2])) if match and not Path(source).exists() else (source, None)


def read_board_text(source: str) -> BoardText:
    if contains_link(source):
        return BoardText(source, "link")
    if _is_bare_letters(source):
        return BoardText(source, "letters")
    if re.match("https?://", source):
        raise UserError("this link has no board_edges; put it in quotes, or a shell splits it at &")
    (path, board_number), reading = split_board_number(source), None
    match = re.fullmatch(r"(.+)#([a-zA-Z][^#./]*)", path)
    if match and not Path(path).exists():
        path, reading = match[1], parse_reading(match[2])
    name = "stdin" if path == "-" else Path(path).stem
    return BoardText(read_source(path), name, board_number, reading)


def parse_boards(
    text: str, puzzle: Puzzle | None, *, include_tables: bool = True
) -> list[ParsedBoard]:
    """Return the boards that the first matching format finds, or none."""
    readers = (
        load_function(entry.read_boards)
        for entry in FORMATS.values()
        if entry.read_boards and (include_tables or not entry.is_number_table)
    )
    return next(filter(None, (read(text, puzzle) for read in readers)), [])


def _is_bare_letters(source: str) -> bool:
    return placed_colours.is_letter_run(source) and not Path(source).exists()


def _is_piece_table(text: str) -> bool:
    return not text.lstrip().startswith("{") and contains_puzzle(text)


def _create_no_board_error(text: str, puzzle: Puzzle | None) -> UserError:
    if contains_puzzle(text):
        message = "this looks like a piece file, not a board: give it to --puzzle or `info`"
        return WrongContentError(message, found="puzzle", expected="board")
    if not contains_placements(text):
        return UnknownFormatError(
            "found no viewer link, board_edges, board JSON, placed colours or placement list"
        )
    if puzzle is None:
        return UserError("a board of piece numbers needs its own piece file: name it with --puzzle")
    return UserError(
        f"with the pieces of {puzzle.name}, no reading uses each piece once with grey on the "
        "border: this board lacks its turns, or was written for another piece file"
    )
