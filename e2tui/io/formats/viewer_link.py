"""The viewer links of e2.bucas.name and eternity2.dev."""

import math
import re
from collections.abc import Iterator
from string import ascii_lowercase
from urllib.parse import unquote_plus, urlencode

from e2tui.errors import MalformedInputError, UserError, WrongContentError
from e2tui.io.parsed import ParsedBoard
from e2tui.io.source import prefix_errors, sanitise_name
from e2tui.puzzle import official
from e2tui.puzzle.edge_grid import BLANK, EdgeGrid
from e2tui.puzzle.model import Board, Puzzle, check_size
from e2tui.puzzle.pieces import recolour_sides

MAX_LINK_COLOUR = 22
"""The viewers have a motif for each of the official set's colours, and no others."""
_MOTIF_LETTERS = {
    "jef": "atojeqlgbupkfrmhcwvsnid",
    "jblackwood": "abglqejotchmrfkpudinsvw",
    "marie": "abglqejotchmrfkpudinsvw",
}
MOTIF_ORDERS = {
    name: {index: ascii_lowercase.index(letter) for index, letter in enumerate(letters)}
    for name, letters in _MOTIF_LETTERS.items()
}
"""For each `motifs_order`, the mapping from a link's colours to the canonical ones."""


def encode_edge_letters(puzzle: Puzzle, board: Board) -> str | None:
    """Return the `board_edges` string, or None if a colour has no letter."""
    colours = puzzle.get_edges(board).ravel().tolist()
    if max(colours) >= len(ascii_lowercase):
        return None
    return "".join(ascii_lowercase[colour] for colour in colours)


def build_bucas_link(puzzle: Puzzle, board: Board) -> str | None:
    size = {"board_w": puzzle.width, "board_h": puzzle.height}
    return _build_link("https://e2.bucas.name/#", puzzle, board, size)


def _build_link(base_url: str, puzzle: Puzzle, board: Board, size: dict[str, int]) -> str | None:
    if puzzle.get_edges(board).max() > MAX_LINK_COLOUR:
        return None
    letters = encode_edge_letters(puzzle, board)
    fields = {"puzzle": puzzle.name, **size, "board_edges": letters}
    if puzzle.pins:
        puzzle, board = official.to_canonical_order(puzzle, board)
        satisfied_pins = (f"{cell}.{tile % 4}" for cell, tile in puzzle.pins if board[cell] == tile)
        if hints := "-".join(satisfied_pins):
            fields["hints"] = hints
    return base_url + urlencode(fields)


def write_bucas_link(puzzle: Puzzle, board: Board) -> bytes:
    return _encode_link(build_bucas_link(puzzle, board))


def write_eternity2_link(puzzle: Puzzle, board: Board) -> bytes:
    if puzzle.width != puzzle.height:
        raise UserError("eternity2.dev shows square boards only; use --format bucas")
    size = {"puzzle_size": puzzle.width}
    return _encode_link(_build_link("https://eternity2.dev/viewer?", puzzle, board, size))


def _encode_link(link: str | None) -> bytes:
    if link is None:
        raise UserError(
            f"the viewers draw colours up to {MAX_LINK_COLOUR} only, so this board has no link; "
            "use --format json, svg or png"
        )
    return f"{link}\n".encode()


def reject_link(text: str, name: str, options: object) -> None:
    """Raise if `text`, which is expected to be a puzzle, contains a link to a board."""
    if contains_link(text):
        raise create_board_error()


def create_board_error() -> WrongContentError:
    message = "this holds a board, not a puzzle: give it to --start, `show` or `score`"
    return WrongContentError(message, found="board", expected="puzzle")


def read_boards(text: str, puzzle: Puzzle | None) -> list[ParsedBoard] | None:
    return list(find_links(text)) or None


def contains_link(text: str) -> bool:
    return "board_edges=" in text.lower()


def find_links(text: str) -> Iterator[ParsedBoard]:
    for line_number, line in enumerate(text.splitlines(), 1):
        if not contains_link(line):
            continue
        tokens = re.split(r"\s+|(?=https?://)", line.replace("&amp;", "&"))
        queries = [token for token in tokens if contains_link(token)]
        # Lists often label each link but repeat one `puzzle` name, so the label takes precedence.
        label = " ".join(tokens[: tokens.index(queries[0])]).strip(" ,;:\"'([<")
        for query in queries:
            with prefix_errors(f"line {line_number}"):
                yield _parse_link(query, label if len(queries) == 1 and len(label) < 40 else "")


def _parse_link(query: str, label: str) -> ParsedBoard:
    def get_parameter(key: str, pattern: str) -> str:
        match = re.search(rf"\b{key}=({pattern})", query, re.IGNORECASE)
        return match[1] if match else ""

    letters = get_parameter("board_edges", "[a-z]*").lower()
    side = get_parameter("puzzle_size", "[0-9]{1,9}") or round(math.sqrt(len(letters) / 4))
    width = int(get_parameter("board_w", "[0-9]{1,9}") or side)
    height = int(get_parameter("board_h", "[0-9]{1,9}") or side)
    grid = decode_edge_letters(letters, width, height)
    if order := get_parameter("motifs_order", r"\w*"):
        # An unknown order is ignored, because validation infers the numbering from the pieces.
        colours = MOTIF_ORDERS.get(order.lower(), {})
        grid = grid._replace(edges=tuple(recolour_sides(s, colours) for s in grid.edges))
    cells = map(int, re.findall(r"([0-9]{1,9})\.[0-9]", get_parameter("hints", "[-.0-9]*")))
    hints = (cell for cell in cells if cell < width * height and grid.edges[cell] != BLANK)
    name = label or unquote_plus(get_parameter("puzzle", "[^&]*"))
    return ParsedBoard(sanitise_name(name), grid, tuple(dict.fromkeys(hints)))


def decode_edge_letters(letters: str, width: int, height: int) -> EdgeGrid:
    check_size(width, height)
    if invalid := re.search("[^a-z]", letters):
        raise MalformedInputError(
            f"board_edges has {invalid[0]!r} where a letter from a to z belongs"
        )
    if len(letters) != 4 * width * height:
        raise MalformedInputError(
            f"board_edges has {len(letters):,} letters, but a {width}×{height} board needs "
            f"{4 * width * height:,}; is the link truncated or split across lines?"
        )
    colours = [ord(letter) - ord("a") for letter in letters]
    edges = zip(*(colours[side::4] for side in range(4)), strict=True)
    return EdgeGrid(width, height, tuple(edges))
