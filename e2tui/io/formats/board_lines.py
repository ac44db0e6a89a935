"""JSON Lines with one short line for each board: the format of a run's `boards.jsonl`.

Each line is valid board JSON on its own. The first also embeds the puzzle, for the whole file.
"""

from collections.abc import Iterable
from itertools import batched
from string import ascii_lowercase
from typing import Annotated

import msgspec

from e2tui.errors import MalformedInputError
from e2tui.io.formats import board_json
from e2tui.io.formats.viewer_link import decode_edge_letters
from e2tui.puzzle import official
from e2tui.puzzle.document import PuzzleDocument
from e2tui.puzzle.model import MAX_COLOUR, Puzzle, check_size

_LETTERS = ascii_lowercase.encode()
_COLOURS = bytes(range(len(_LETTERS)))
_TO_LETTERS, _TO_COLOURS = bytes.maketrans(_COLOURS, _LETTERS), bytes.maketrans(_LETTERS, _COLOURS)
_Colour = Annotated[int, msgspec.Meta(ge=0, le=MAX_COLOUR)]
_EDGES_DECODER = msgspec.json.Decoder(list[tuple[_Colour, _Colour, _Colour, _Colour]])
_ABSENT = msgspec.Raw()


class BoardLine(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The fields of board JSON that a board needs. The large ones are decoded only on demand."""

    name: str = ""
    score: int | None = None
    fingerprint: str | None = None
    seconds: float | None = None
    """The search time at which the board was found."""
    width: int
    height: int
    board_edges: str | None = None
    edges: msgspec.Raw = _ABSENT
    version: int | None = None
    puzzle: msgspec.Raw = _ABSENT

    def get_colours(self) -> bytes:
        """Return the four colours of each cell."""
        check_size(self.width, self.height)
        size = 4 * self.width * self.height
        if self.board_edges is not None:
            return decode_letters(self.board_edges, self.width, self.height)
        colours = b"".join(map(bytes, _EDGES_DECODER.decode(self.edges or b"[]")))
        if len(colours) != size:
            raise MalformedInputError(f"edges has {len(colours) // 4} cells, not {size // 4}")
        return colours


decode_line = msgspec.json.Decoder(BoardLine).decode


def decode_letters(letters: str, width: int, height: int) -> bytes:
    """Return the colours of `board_edges` without building an `EdgeGrid`, unless it is invalid."""
    data = letters.encode(errors="replace")
    if len(data) != 4 * width * height or data.translate(None, _LETTERS):
        decode_edge_letters(letters, width, height)  # Raises the error that names the cause.
    return data.translate(_TO_COLOURS)


def create_line(puzzle: Puzzle, colours: bytes) -> BoardLine:
    line = BoardLine(width=puzzle.width, height=puzzle.height)
    if colours.translate(None, _COLOURS):  # A colour has no letter.
        line.edges = msgspec.Raw(msgspec.json.encode([*batched(colours, 4, strict=True)]))
    else:
        line.board_edges = colours.translate(_TO_LETTERS).decode()
    return line


def encode_lines(lines: Iterable[BoardLine], puzzle: Puzzle | None) -> bytes:
    """Encode `lines`, with `puzzle` embedded in the first. None is for lines to append."""
    line_list = list(lines)
    if puzzle is not None and line_list:
        canonical = official.to_canonical_order(puzzle, puzzle.pinned_board)[0]
        document = msgspec.Raw(msgspec.json.encode(PuzzleDocument.from_puzzle(canonical)))
        line_list[0] = msgspec.structs.replace(
            line_list[0], version=board_json.VERSION, puzzle=document
        )
    return msgspec.json.Encoder().encode_lines(line_list)
