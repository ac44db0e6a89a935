"""Reads sources with one board on each line, at speed: a batch, `boards.jsonl` or a large file."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_plus

import msgspec

from e2tui.errors import MalformedInputError, UserError
from e2tui.io.formats import board_json, board_lines, viewer_link
from e2tui.io.formats.placed_colours import is_letter_run
from e2tui.io.parsed import ParsedBoard
from e2tui.io.source import MAX_MEGABYTES, prefix_errors, sanitise_name
from e2tui.puzzle import board_arrays
from e2tui.puzzle.model import Puzzle

MAX_COLLECTION_MEGABYTES = 1200
"""A million 16×16 boards fit."""
_MAX_FILE_BYTES = MAX_MEGABYTES * 10**6
_HEAD_BYTES = 1 << 18
_LINK_LETTERS = re.compile(r"board_edges=([a-z]++)(?![A-Z])")
_LINK_SIZE = re.compile(r"(?:board_[wh]|puzzle_size)=[0-9]*")
_LINK_NAME = re.compile(r"puzzle=([^&\s]*)")


class PackedBoard(NamedTuple):
    """A parsed board in 4 bytes per cell, so that large collections fit in memory."""

    name: str
    width: int
    height: int
    colours: bytes
    puzzle: Puzzle | None = None
    original: ParsedBoard | None = None

    @classmethod
    def from_parsed(cls, parsed: ParsedBoard) -> PackedBoard:
        colours = board_arrays.encode_grid(parsed.grid).tobytes()
        return cls(parsed.name, *parsed.grid[:2], colours, parsed.puzzle)

    def to_parsed(self) -> ParsedBoard:
        codes = board_arrays.encode_colours(self.colours, self.width, self.height)
        grid = board_arrays.decode_grid(codes[0])
        return self.original or ParsedBoard(self.name, grid, puzzle=self.puzzle)


def list_line_files(source: str) -> list[Path]:
    """Return the files to read line by line, or none if `source` is for the other readers."""
    path = Path(source)
    if (path / "results.jsonl").is_file() and (path / "boards").is_dir():
        # A run's kept boards, where it has more than one, include its best.
        paths = {each.stem: each for each in sorted((path / "boards").glob("*.json"))}
        paths |= {each.stem: each for each in sorted((path / "kept").glob("*.jsonl"))}
        if not paths:
            raise UserError("this batch has no file in boards/")
        return list(paths.values())
    if source == "-" or not path.is_file():
        return []
    if not (size := path.stat().st_size) and path.suffix == ".jsonl":
        raise UserError("the file is empty: no board has been kept")
    with path.open("rb") as file:
        data = file.read(_HEAD_BYTES)
    head = data.decode(json.detect_encoding(data), "replace").lstrip()
    first_line, newline, _ = head.partition("\n")
    is_kept_boards = (
        head.startswith("{") and '"fingerprint"' in first_line and '"width"' in first_line
    )
    has_boards = "edges" in head or is_letter_run(first_line.strip())
    has_board_lines = has_boards and newline and not head.startswith("[")
    return [path] if is_kept_boards or (size > _MAX_FILE_BYTES and has_board_lines) else []


def read_line_files(paths: list[Path], puzzle: Puzzle | None) -> list[PackedBoard]:
    if sum(path.stat().st_size for path in paths) > MAX_COLLECTION_MEGABYTES * 10**6:
        raise UserError(f"the limit for a collection is {MAX_COLLECTION_MEGABYTES:,} MB")
    parser = _LineParser(puzzle)
    if len(paths) == 1:
        return list(parser.parse_file(paths[0]))
    boards: list[PackedBoard] = []
    for path in paths:
        with prefix_errors(sanitise_name(path.name)):
            boards += (board._replace(name="") for board in parser.parse_file(path))
    return boards


class _LineParser:
    """Decodes common lines directly, and passes the others to their format's reader."""

    def __init__(self, requested_puzzle: Puzzle | None) -> None:
        self._requested_puzzle = requested_puzzle
        self._puzzles: dict[bytes, Puzzle | None] = {}
        self._latest_puzzle: Puzzle | None = None
        """The puzzle that the file last embedded, which the short lines after it share."""

    def parse_file(self, path: Path) -> Iterator[PackedBoard]:
        self._latest_puzzle, is_json = None, False
        with path.open("rb") as binary_file:
            encoding = json.detect_encoding(binary_file.read(4))
        with path.open(encoding=encoding, errors="replace") as file:
            for number, line in enumerate(iter(partial(file.readline, _MAX_FILE_BYTES), ""), 1):
                if len(line) == _MAX_FILE_BYTES:
                    raise MalformedInputError.at_line(number, f"it exceeds {MAX_MEGABYTES} MB")
                text = line.strip()
                is_json = is_json or text.startswith("{")
                try:
                    if text:
                        yield from self._parse_json(text) if is_json else _parse_links(text)
                except UserError as error:
                    # A live or killed run can leave its last line incomplete.
                    if line.endswith("\n") or number == 1 or not is_json or text.endswith("}"):
                        cause = str(error).removeprefix("line 1: ").replace("at line 1, ", "at ")
                        raise MalformedInputError.at_line(number, cause) from None

    def _parse_json(self, text: str) -> list[PackedBoard]:
        try:
            line = board_lines.decode_line(text)
            colours = line.get_colours()
        except msgspec.DecodeError, UserError:
            return [PackedBoard.from_parsed(parsed) for parsed in self._parse_document(text)]
        puzzle = self._latest_puzzle if line.fingerprint else None
        if (document := bytes(line.puzzle)).startswith(b"{"):
            if document not in self._puzzles:
                self._puzzles[document] = self._parse_document(text)[0].puzzle
            puzzle = self._latest_puzzle = self._puzzles[document]
        name = line.name and sanitise_name(line.name)
        return [PackedBoard(name, line.width, line.height, colours, puzzle)]

    def _parse_document(self, text: str) -> list[ParsedBoard]:
        boards = board_json.read_boards(text, self._requested_puzzle)
        if boards is None:
            raise MalformedInputError("expected a JSON object")
        return [parsed._replace(name=sanitise_name(parsed.name)) for parsed in boards]


def _parse_links(text: str) -> list[PackedBoard]:
    """Validation infers the colour numbering, so `motifs_order` need not be applied here."""
    text = f"board_edges={text}" if is_letter_run(text) else text
    parts = _LINK_LETTERS.split(text)
    if len(parts) != 3:
        return [PackedBoard.from_parsed(parsed) for parsed in viewer_link.find_links(text)]
    letters, parameters = parts[1], parts[0] + parts[2]
    width, height = _find_link_size("&".join(_LINK_SIZE.findall(parameters)), len(letters))
    match = _LINK_NAME.search(parameters)
    name = _decode_link_name(match[1]) if match else ""
    return [PackedBoard(name, width, height, board_lines.decode_letters(letters, width, height))]


@lru_cache
def _find_link_size(size_parameters: str, letter_count: int) -> tuple[int, int]:
    link = f"{size_parameters}&board_edges={'a' * letter_count}"
    return next(viewer_link.find_links(link)).grid[:2]


@lru_cache
def _decode_link_name(encoded_name: str) -> str:
    return sanitise_name(unquote_plus(encoded_name))
