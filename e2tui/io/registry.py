"""The registry of file formats. To add a format, write a module in `formats/` and list it here."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

DEFAULT_PIECE_MILLIMETRES = 30


class FileFormat(NamedTuple):
    """The functions that read and write a format, each named as "module:function" in `formats/`.

    These strings keep `--help` from importing numpy. A reader returns None for text in another
    format, and raises a `UserError` for invalid text in its own.
    """

    description: str
    suffixes: tuple[str, ...] = ()
    """The extensions of `--out` that select this format."""
    read_puzzle: str | None = None
    """(text, name, TableOptions) -> ParsedPuzzle | None"""
    read_boards: str | None = None
    """(text, Puzzle | None) -> list[ParsedBoard] | None"""
    write_puzzle: str | None = None
    """(Puzzle, about) -> bytes"""
    write_board: str | None = None
    """(Puzzle, Board) -> bytes"""
    is_binary: bool = False
    accepts_table_options: bool = False
    is_number_table: bool = False
    """Whether its boards are tables of numbers, which may equally be pieces or pins."""
    has_piece_numbers: bool = False
    """Whether a written board is meaningless without its piece file."""


FORMATS = {
    "json": FileFormat(
        "eternity2.dev's JSON",
        (".json",),
        read_puzzle="board_json:read_puzzle",
        read_boards="board_json:read_boards",
        write_puzzle="eternity2_dev:encode_eternity2_json",
        write_board="board_json:encode_board",
    ),
    "toml": FileFormat(
        "e2tui's own",
        (".toml",),
        read_puzzle="puzzle_toml:read_puzzle",
        write_puzzle="puzzle_toml:write_puzzle",
    ),
    "bucas": FileFormat(
        "an e2.bucas.name link",
        (".url",),
        read_puzzle="viewer_link:reject_link",
        read_boards="viewer_link:read_boards",
        write_board="viewer_link:write_bucas_link",
    ),
    "eternity2": FileFormat(
        "an eternity2.dev link", write_board="viewer_link:write_eternity2_link"
    ),
    "svg": FileFormat("a vector image", (".svg",), write_board="image:render_svg"),
    "png": FileFormat("a raster image", (".png",), write_board="image:render_png", is_binary=True),
    "sheet": FileFormat("shuffled pieces to print", write_puzzle="piece_sheet:render_sheet"),
    "letters": FileFormat("bare board_edges", read_boards="placed_colours:read_letters"),
    "colours": FileFormat(
        "placed colours", read_boards="placed_colours:read_numbers", is_number_table=True
    ),
    "grid": FileFormat(
        "a piece/rotation grid",
        read_boards="placements.boards:read_boards",
        write_board="placement_export:write_grid",
        is_number_table=True,
        has_piece_numbers=True,
    ),
    "csv": FileFormat(
        "row, column, piece and turns",
        (".csv",),
        write_board="placement_export:write_csv",
        has_piece_numbers=True,
    ),
    "binary-csv": FileFormat("eternity2.dev's CSV", read_puzzle="eternity2_dev:read_binary_csv"),
    "table": FileFormat(
        "a piece table",
        read_puzzle="piece_table.text:read_puzzle",
        write_puzzle="piece_table.text:write_puzzle",
        accepts_table_options=True,
    ),
}
"""The keys are `--format` names, in detection order. The last reader accepts any text."""
PUZZLE_FORMATS = [name for name, entry in FORMATS.items() if entry.write_puzzle]
BOARD_FORMATS = [name for name, entry in FORMATS.items() if entry.write_board]
OUTPUT_FORMATS = sorted({*PUZZLE_FORMATS, *BOARD_FORMATS})
FORMAT_BY_SUFFIX = {suffix: name for name, entry in FORMATS.items() for suffix in entry.suffixes}
TEXT_SUFFIXES = (".txt", ".dat")
"""These extensions suit several formats, so they select the command's default."""


def load_function(name: str) -> Any:
    """Import the reader or writer that a field of `FileFormat` names."""
    return resolve_name(f"e2tui.io.formats.{name}")


def describe_formats(names: list[str]) -> str:
    return ", ".join(f"{name} ({FORMATS[name].description})" for name in names)
