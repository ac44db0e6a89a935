"""The schema of e2tui's puzzle files, and the bundled puzzles."""

from pathlib import Path

import msgspec

from e2tui.errors import UserError
from e2tui.puzzle.model import Puzzle, Sides
from e2tui.puzzle.pieces import format_sides, rotate_sides

VERSION = 1
BUNDLED_PREFIX = "bundled:"
"""Selects a bundled puzzle even if a file in the working directory has its name."""
_WHEEL_PUZZLES = Path(__file__).parents[1] / "bundled"
_CHECKOUT_PUZZLES = Path(__file__).parents[2] / "puzzles"
# A wheel carries the checkout's `puzzles` directory inside the package.
BUNDLED_DIRECTORY = _WHEEL_PUZZLES if _WHEEL_PUZZLES.is_dir() else _CHECKOUT_PUZZLES


class Placement(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A pin given by its placed colours, which do not depend on the piece's stored rotation."""

    piece: int
    row: int
    column: int
    sides: Sides

    def to_pin(self, puzzle: Puzzle) -> tuple[int, int]:
        cell = get_checked_cell(puzzle, self.piece, self.row, self.column)
        for turns in range(4):
            if rotate_sides(puzzle.pieces[self.piece - 1], turns) == self.sides:
                return cell, 4 * (self.piece - 1) + turns
        raise UserError(f"no turn of piece {self.piece} has the sides {format_sides(self.sides)}")


def get_checked_cell(puzzle: Puzzle, piece: int, row: int, column: int) -> int:
    """Validate a user's pin coordinates and return the cell index."""
    if not 1 <= piece <= puzzle.cell_count:
        raise UserError(f"there is no piece {piece}: the numbers are 1 to {puzzle.cell_count}")
    if not (0 <= row < puzzle.height and 0 <= column < puzzle.width):
        raise UserError(
            f"row {row}, column {column} is off the {puzzle.width}×{puzzle.height} board; "
            "both count from 0"
        )
    return row * puzzle.width + column


class PuzzleDocument(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    version: int = VERSION
    name: str = ""
    about: str = ""
    width: int
    height: int
    pins: tuple[Placement, ...] | None = None
    """An empty tuple states that there are no pins. `None` gives the official set its starter."""
    more_clues: tuple[Placement, ...] = ()
    """These clues are pinned only when `--clues` exceeds the length of `pins`."""
    pieces: tuple[Sides, ...]

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise UserError(f"puzzle format {self.version} needs a newer e2tui")

    def to_puzzle(self) -> Puzzle:
        unpinned = Puzzle(self.name, self.width, self.height, self.pieces)
        pins = tuple(placement.to_pin(unpinned) for placement in self.pins or ())
        return with_pins(unpinned, pins)

    @classmethod
    def from_puzzle(cls, puzzle: Puzzle, about: str = "") -> "PuzzleDocument":
        pins = []
        for cell, tile in puzzle.pins:
            sides = rotate_sides(puzzle.pieces[tile // 4], tile % 4)
            pins.append(Placement(tile // 4 + 1, *divmod(cell, puzzle.width), sides))
        return cls(
            name=puzzle.name,
            about=about,
            width=puzzle.width,
            height=puzzle.height,
            pins=tuple(pins),
            pieces=puzzle.pieces,
        )

    def to_toml(self) -> str:
        """Return TOML with one piece or pin per line, a layout that TOML libraries lack."""
        lines = [
            f"{key} = {msgspec.json.encode(getattr(self, key)).decode()}"
            for key in ("version", "name", "about", "width", "height")
        ]
        if self.pins == ():
            lines.append("pins = []")
        for key, placements in (("pins", self.pins), ("more_clues", self.more_clues)):
            if placements:
                lines += ["", "# Rows and columns count from 0. The sides are as placed."]
                lines += [f"{key} = [", *map(_format_placement, placements), "]"]
        lines += ["", "# Up, right, down, left. Grey is 0.", "pieces = ["]
        for number, piece in enumerate(self.pieces, 1):
            lines.append(f"  [{', '.join(f'{colour:2}' for colour in piece)}],  # {number}")
        return "\n".join([*lines, "]", ""])


def _format_placement(placement: Placement) -> str:
    position = f"piece = {placement.piece}, row = {placement.row}, column = {placement.column}"
    return f"  {{ {position}, sides = {list(placement.sides)} }},"


def with_pins(puzzle: Puzzle, pins: tuple[tuple[int, int], ...]) -> Puzzle:
    return Puzzle(puzzle.name, puzzle.width, puzzle.height, puzzle.pieces, pins, puzzle.warnings)


def list_bundled_names() -> list[str]:
    """Return the bundled names, from the smallest board to the official one."""
    names = (path.stem for path in BUNDLED_DIRECTORY.glob("*.toml"))
    return sorted(names, key=lambda name: (len(name), name))


def find_bundled_name(source: str) -> str | None:
    """Return the bundled puzzle that `source` selects. A file of that name takes precedence.

    A directory does not, because `--out 8x8` is a natural name for the results on 8x8.
    """
    name, path = source.removeprefix(BUNDLED_PREFIX), Path(source)
    return name if name in list_bundled_names() and (path.is_dir() or not path.exists()) else None


def load_bundled(name: str) -> PuzzleDocument:
    path = BUNDLED_DIRECTORY / f"{name}.toml"
    return msgspec.toml.decode(path.read_bytes(), type=PuzzleDocument)
