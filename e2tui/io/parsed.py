"""The results of the format readers: puzzles and boards with their parsing metadata."""

from dataclasses import dataclass
from typing import NamedTuple

from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import Board, Puzzle, Sides
from e2tui.puzzle.pieces import format_sides

URDL = "URDL"


@dataclass(frozen=True)
class ParsedPuzzle:
    puzzle: Puzzle
    format: str
    size_origin: str = "stated in the file"
    grey: str = "0"
    grey_origin: str = "fixed by the format"
    sides: str = URDL
    """The side that each of the file's four columns holds."""
    sides_origin: str = "fixed by the format"
    colour_tokens: tuple[tuple[int, str], ...] = ()
    """The (colour, token in the file) pairs of the colours that were renumbered."""
    more_clues: tuple[tuple[int, int], ...] = ()
    pins_are_explicit: bool = False
    """Whether the file states its pins, so that having none does not imply the starter."""
    official: bool = False
    renumbered: bool = False
    mirrored: bool = False
    near_miss: str | None = None
    """The differences from the official set, if there are only a few."""
    unused_pin_lines: tuple[int, ...] = ()
    """The lines that look like pins in another tool's notation."""
    pins_reading: str | None = None
    """How the file of `--pins` was read."""
    pin_warnings: tuple[str, ...] = ()

    def format_as_written(self, piece: Sides) -> str:
        colour_tokens = dict(self.colour_tokens)
        colours = (piece[URDL.index(side)] for side in self.sides)
        return format_sides(colour_tokens.get(colour, colour) for colour in colours)


class ParsedBoard(NamedTuple):
    """A board as read from its source, before validation."""

    name: str
    grid: EdgeGrid
    hints: tuple[int, ...] = ()
    """The cells that the source marks as given."""
    puzzle: Puzzle | None = None
    """The puzzle that the file embeds, if any."""
    tiles: Board | None = None
    """The file's own tile numbers, which distinguish duplicate pieces."""
    reading: str | None = None
    """The conventions that were inferred, if the format does not fix them."""
    warning: str | None = None
    """A sign that the board's piece numbers refer to another piece file."""
