"""Board JSON: the board format of eternity2.dev, extended with the puzzle."""

import math
import re
from collections.abc import Iterator
from typing import Annotated

import msgspec

from e2tui.errors import MalformedInputError, UserError
from e2tui.io.formats import viewer_link
from e2tui.io.formats.eternity2_dev import read_eternity2_json
from e2tui.io.formats.placements.renumbering import describe_renumbering
from e2tui.io.formats.puzzle_toml import parse_document
from e2tui.io.parsed import ParsedBoard, ParsedPuzzle
from e2tui.io.source import prefix_errors, sanitise_name
from e2tui.io.syntax import decode_json
from e2tui.puzzle import official
from e2tui.puzzle.document import PuzzleDocument
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import EMPTY, MAX_COLOUR, Board, Puzzle, check_size
from e2tui.validation import convert_value

VERSION = 1
_MAX_BOARD_PIECES = 999  # `board_pieces` has three digits for each cell.
_Colour = Annotated[int, msgspec.Meta(ge=0, le=MAX_COLOUR)]


class BoardFile(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The board JSON schema, which also fits the last line of `run --json`. `score` is ignored."""

    version: int | None = None
    name: str | None = None
    score: object = None
    width: int | None = None
    height: int | None = None
    size: int | None = None
    url: str | None = None
    board: Board | None = None
    board_edges: str | None = None
    board_pieces: object = None
    edges: list[tuple[_Colour, _Colour, _Colour, _Colour]] | None = None
    puzzle: PuzzleDocument | str | None = None


def encode_board(puzzle: Puzzle, board: Board) -> bytes:
    puzzle, board = official.to_canonical_order(puzzle, board)
    piece_numbers = "".join(f"{0 if tile == EMPTY else tile // 4 + 1:03}" for tile in board)
    file = BoardFile(
        version=VERSION,
        name=puzzle.name,
        score=puzzle.compute_score(board),
        width=puzzle.width,
        height=puzzle.height,
        size=puzzle.width if puzzle.width == puzzle.height else None,
        url=viewer_link.build_bucas_link(puzzle, board),
        board=board,
        board_edges=viewer_link.encode_edge_letters(puzzle, board),
        board_pieces=piece_numbers if puzzle.cell_count <= _MAX_BOARD_PIECES else None,
        edges=puzzle.get_edges(board).tolist(),
        puzzle=PuzzleDocument.from_puzzle(puzzle),
    )
    return msgspec.json.encode(file) + b"\n"


def read_puzzle(text: str, name: str, options: object) -> ParsedPuzzle | None:
    """Read the puzzle that a board file embeds, or else eternity2.dev's puzzle JSON."""
    if not (re.match(r'\s*\{\s*["}]', text) or re.search(r'"pieces"\s*:\s*\[', text)):
        return None
    document = decode_json(text)
    if isinstance(document, dict) and isinstance(document.get("puzzle"), dict):
        return parse_document(convert_value(document["puzzle"], PuzzleDocument), name)
    is_board = viewer_link.contains_link(text) or re.search(r'"board(?:_edges)?"', text)
    if is_board and '"pieces"' not in text:
        raise viewer_link.create_board_error()
    return read_eternity2_json(document, name)


def read_boards(text: str, puzzle: Puzzle | None) -> list[ParsedBoard] | None:
    if not re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        return None
    return [*_find_boards(_decode_documents(text), puzzle, "")]


def _decode_documents(text: str) -> list[object]:
    """Return the values in JSON Lines, or the one value of other JSON."""
    lines = [line.strip() for line in text.splitlines()]
    documents: list[object] = []
    if all(line.startswith("{") and line.endswith("}") for line in lines if line):
        for line_number, line in enumerate(lines, 1):
            with prefix_errors(f"line {line_number}"):
                documents += [decode_json(line)] if line else []
        return documents
    return [decode_json(text)]


def _find_boards(value: object, puzzle: Puzzle | None, name: str) -> Iterator[ParsedBoard]:
    """Yield the board objects and the links at any depth of a JSON value."""
    if isinstance(value, dict) and _is_board_object(value):
        yield _parse_board(value, puzzle)
    elif isinstance(value, dict):
        labels = (value.get(key) for key in ("name", "id", "title"))
        name = next((label for label in labels if isinstance(label, str)), "")
        yield from _find_boards([*value.values()], puzzle, name)
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, dict | list | str):
                yield from _find_boards(item, puzzle, name)
    elif isinstance(value, str) and viewer_link.contains_link(value):
        yield from (b._replace(name=name or b.name) for b in viewer_link.find_links(value))


def _is_board_object(value: dict[str, object]) -> bool:
    """A `board` of records or text is left to the other readers."""
    board, edges = value.get("board"), value.get("edges")
    has_tiles = isinstance(board, list) and board and not isinstance(board[0], list | dict)
    has_edges = isinstance(edges, list) and edges and isinstance(edges[0], list)
    has_link = isinstance(url := value.get("url"), str) and viewer_link.contains_link(url)
    return bool(has_tiles or has_edges or has_link or value.get("board_edges"))


def _parse_board(document: object, requested_puzzle: Puzzle | None) -> ParsedBoard:
    file = convert_value(document, BoardFile, strict=False)
    puzzle = None
    if isinstance(file.puzzle, PuzzleDocument):
        puzzle = file.puzzle.to_puzzle()
        puzzle = msgspec.structs.replace(puzzle, name=sanitise_name(puzzle.name))
        if file.version != VERSION:
            raise UserError(f"board format {file.version} needs a newer e2tui")
    link = next(viewer_link.find_links(file.url or ""), None)
    cell_count = len(file.edges or file.board or ()) or len(file.board_edges or "") // 4
    side = file.size or math.isqrt(cell_count)
    width, height = link.grid[:2] if link else (file.width or side, file.height or side)
    check_size(width, height)
    if cell_count not in (0, width * height):
        raise MalformedInputError(
            f"found {cell_count} cells, but a {width}×{height} board has {width * height}"
        )
    if file.edges:
        grid = EdgeGrid(width, height, tuple(file.edges))
    elif file.board_edges:
        grid = viewer_link.decode_edge_letters(file.board_edges, width, height)
    elif link:
        grid = link.grid
    else:
        return _read_tiles(file.board or (), puzzle, requested_puzzle)._replace(
            name=file.name or ""
        )
    return ParsedBoard(file.name or "", grid, link.hints if link else (), puzzle, file.board)


def _read_tiles(tiles: Board, embedded: Puzzle | None, requested: Puzzle | None) -> ParsedBoard:
    """Number the tiles by the given puzzle, unless only the canonical numbering fits the border."""
    puzzle, reading = embedded or requested, None
    if len(tiles) == official.PIECE_COUNT and puzzle is None:
        puzzle = official.load_canonical()
    if puzzle is None:
        raise UserError("a board of piece numbers needs its piece file: name it with --puzzle")
    if not puzzle.is_in_range(tiles):
        raise UserError(f"the board's piece numbers do not fit {puzzle.name}")
    canonical = official.load_canonical() if official.is_official(puzzle) else puzzle
    if _fits_border(canonical, tiles) and not _fits_border(puzzle, tiles):
        puzzle, reading = canonical, "tiles in the canonical numbering"
    grid, warning = EdgeGrid.from_board(puzzle, tiles), None
    if requested and not embedded:
        warning = describe_renumbering(puzzle, tiles)
    return ParsedBoard("", grid, (), embedded, tiles, reading, warning)


def _fits_border(puzzle: Puzzle, tiles: Board) -> bool:
    cells = [cell for cell, tile in enumerate(tiles) if tile != EMPTY]
    return not cells or bool(puzzle.fits_border(cells, [tiles[cell] for cell in cells]).all())
