"""Applies a reading to the records of a placement list, and checks it against the puzzle."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.errors import MalformedInputError, UserError
from e2tui.io.formats.placements.number_table import NO_VALUE
from e2tui.io.formats.placements.reading import Reading
from e2tui.puzzle.model import EMPTY, GREY, Puzzle

type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
BORDER_CELLS_PER_ERROR = 4
"""A reading may misplace one piece for this many border cells, so that a typo is located."""
_SIDE_BITS = 1 << np.arange(4)


class Records(NamedTuple):
    """One way to group a file's numbers, with one record for each placement."""

    values: IntArray
    lines: IntArray
    roles: tuple[str | None, ...] = ()
    """The role that the file's names give to each column, where they give one."""
    is_one_per_line: bool = False
    """Whether each record is a line, which may have further columns."""


class Candidate(NamedTuple):
    """The placements under one reading. Each array has one entry for each placed piece."""

    reading: Reading
    lines: IntArray
    cells: IntArray
    tiles: IntArray
    """The tiles with the turns that the file states."""
    required_tiles: IntArray
    """The tile that the border or a known clue requires in the cell, or else that of `tiles`."""
    fatal_errors: dict[str, BoolArray]
    """For each cause, the records that cannot be placed."""
    is_misplaced: BoolArray
    """Whether the piece is repeated, or has grey where the border is not."""
    border_count: int
    clue_count: int
    """The number of known clues whose piece is on its cell."""

    @property
    def is_fatal(self) -> bool:
        return bool(self.fatal_errors)

    def build_board(self, puzzle: Puzzle, tiles: IntArray) -> IntArray:
        board = np.full(puzzle.cell_count, EMPTY)
        board[self.cells] = tiles
        return board

    def create_error(self) -> UserError:
        """Return the error of the first record that does not fit."""
        cause = "the piece is repeated, or its grey does not face the border"
        errors = self.fatal_errors or {cause: self.is_misplaced}
        line, cause = min((int(self.lines[mask][0]), cause) for cause, mask in errors.items())
        return MalformedInputError.at_line(line, f"{cause}, if read as {self.reading}")


def convert_degrees(turns: IntArray) -> IntArray:
    """Return quarter turns, if `turns` holds only multiples of 90."""
    is_stated = turns != NO_VALUE
    if (turns[is_stated] % 90).any():
        return turns
    return np.where(is_stated, turns // 90 % 4, NO_VALUE)


class Decoder:
    """Decodes records for one puzzle.

    `clues` are (cell, tile) pairs that the records probably restate. With `are_pins`, a record
    that contradicts the puzzle is fatal, unless only its turns are wrong.
    """

    def __init__(
        self, puzzle: Puzzle, clues: Sequence[tuple[int, int]] = (), *, are_pins: bool = False
    ) -> None:
        self.puzzle, self.are_pins = puzzle, are_pins
        self._tile_borders = (puzzle.tile_colours == GREY) @ _SIDE_BITS
        self._cell_borders = (puzzle.neighbours < 0) @ _SIDE_BITS
        self._clue_tiles = np.full(puzzle.cell_count, EMPTY)
        for cell, tile in clues:
            self._clue_tiles[cell] = tile
        self.pinned_board = np.array(puzzle.pinned_board)
        self._pinned_pieces = self.pinned_board // 4
        self._is_pinned_piece = np.isin(np.arange(puzzle.cell_count), self._pinned_pieces)

    def decode(self, records: Records, readings: Sequence[Reading]) -> Iterator[Candidate]:
        """Yield a candidate for each reading. `readings` may differ only in their turns.

        Of several readings, none is yielded if too many records fail whatever their turns.
        """
        reading, count = readings[0], self.puzzle.cell_count
        columns = dict(zip(reading.columns, records.values.T, strict=True))
        pieces, turns, is_empty = _decode_content(columns, reading, len(records.values))
        cells, is_unplaced = self._decode_cells(columns, reading, len(records.values))
        # Only a list of every cell or every piece has a use for empty records.
        is_used = ~(is_empty | is_unplaced) | (len(records.values) != count)
        pieces, turns, cells = pieces[is_used], turns[is_used], cells[is_used]
        size = f"{self.puzzle.width}×{self.puzzle.height}"
        errors = {
            f"there is no such piece among the {count}": (pieces < 0) | (pieces >= count),
            f"the cell is outside the {size} board": cells < 0,
            "the turns are not 0 to 3": (turns < NO_VALUE) | (turns > 3 + (0 not in turns)),
            "the cell is listed twice": _find_repeats(cells),
        }
        is_repeated = _find_repeats(pieces)
        pieces = pieces.clip(0, count - 1)
        borders = self._cell_borders[cells]
        fits = self._tile_borders.reshape(-1, 4)[pieces] == borders[:, None]
        is_clue = self._clue_tiles[cells] // 4 == pieces
        is_forced = is_clue | (fits.sum(1) == 1)
        forced_tiles = np.where(is_clue, self._clue_tiles[cells], 4 * pieces + fits.argmax(1))
        is_unstated = turns == NO_VALUE
        errors["an inner piece needs its turns"] = is_unstated & ~is_forced & fits.any(1)
        if self.are_pins:
            pinned = self._pinned_pieces[cells]
            errors["the piece is listed twice"] = is_repeated
            errors["grey does not face the border"] = ~fits.any(1)
            errors["it contradicts one of the puzzle's own pins, which --clues 0 removes"] = (
                pinned != pieces
            ) & ((pinned != EMPTY) | self._is_pinned_piece[pieces])
        errors = {cause: mask for cause, mask in errors.items() if mask.any()}
        counts = int(np.count_nonzero(borders)), int(is_clue.sum())
        is_faulty = np.any([*errors.values(), is_repeated, ~fits.any(1)], axis=0)
        if len(readings) > 1 and is_faulty.sum() > 1 + len(cells) // BORDER_CELLS_PER_ERROR:
            return
        lines = records.lines[is_used]
        for reading in readings:
            clockwise_turns = (-turns if reading.anticlockwise else turns) + reading.turn_offset
            tiles = np.where(is_unstated, forced_tiles, 4 * pieces + clockwise_turns % 4)
            is_misplaced = is_repeated | (self._tile_borders[tiles] != borders)
            required_tiles = np.where(is_forced, forced_tiles, tiles)
            yield Candidate(
                reading, lines, cells, tiles, required_tiles, errors, is_misplaced, *counts
            )

    def _decode_cells(
        self, columns: dict[str, IntArray], reading: Reading, record_count: int
    ) -> tuple[IntArray, BoolArray]:
        """Return each record's cell, or -1 outside the board, and whether it states no cell."""
        width, height = self.puzzle.width, self.puzzle.height
        if "row" in columns:
            is_unplaced = (columns["row"] == NO_VALUE) & (columns["column"] == NO_VALUE)
            row, column = (columns[role] - reading.first_cell for role in ("row", "column"))
        else:
            numbers = columns.get("cell", np.arange(record_count) + reading.first_cell)
            is_unplaced = numbers == NO_VALUE
            major, minor = divmod(
                numbers - reading.first_cell, height if reading.by_column else width
            )
            row, column = (minor, major) if reading.by_column else (major, minor)
        is_inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        row = height - 1 - row if reading.bottom_up else row
        return np.where(is_inside, row * width + column, -1), is_unplaced


def _decode_content(
    columns: dict[str, IntArray], reading: Reading, record_count: int
) -> tuple[IntArray, IntArray, BoolArray]:
    """Return each record's piece index and stated turns, and whether it marks an empty cell."""
    if "tile" in columns:
        return columns["tile"] // 4, columns["tile"] % 4, columns["tile"] == NO_VALUE
    turns = convert_degrees(columns.get("turns", np.full(record_count, NO_VALUE)))
    numbers = columns.get("piece", np.arange(record_count) + reading.first_piece)
    is_zero_marker = (numbers < reading.first_piece) & (turns <= 0) & (numbers == 0)
    return numbers - reading.first_piece, turns, (numbers == NO_VALUE) | is_zero_marker


def _find_repeats(values: IntArray) -> BoolArray:
    is_repeat = np.ones(len(values), np.bool_)
    is_repeat[np.unique(values, return_index=True)[1]] = False
    return is_repeat
