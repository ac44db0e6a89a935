"""Pins from a placement list, as other solvers store their clues."""

from typing import NamedTuple

import numpy as np

from e2tui.io.formats.placements import layouts
from e2tui.io.formats.placements.decoding import Decoder
from e2tui.io.formats.placements.number_table import NO_VALUE, NumberTable, read_number_table
from e2tui.io.formats.placements.reading import Reading
from e2tui.io.formats.placements.search import select_reading
from e2tui.puzzle import official
from e2tui.puzzle.model import Puzzle

_SELECTOR = "--pins 'FILE#READING'"
_MAX_LISTED_LINES = 8


class ParsedPins(NamedTuple):
    pins: tuple[tuple[int, int], ...]
    reading: str
    warnings: tuple[str, ...] = ()
    is_inferred: bool = False
    """Whether the file leaves its reading to inference or to an assumption."""


def read_pins(text: str, puzzle: Puzzle, reading: Reading | None) -> ParsedPins | None:
    """Return the pins that `text` lists, or None if no reading fits `puzzle`."""
    if (table := read_number_table(text)) is None:
        return None
    if len(table.rows) < puzzle.cell_count:
        table = _normalise_records(table)
    size = puzzle.width, puzzle.height
    table.check_complete(size)
    clues = official.get_clue_pins(puzzle, 5) if official.is_official(puzzle) else ()
    decoder = Decoder(puzzle, (*(() if reading else clues), *puzzle.pins), are_pins=True)
    selection = select_reading(
        decoder,
        layouts.list_table_layouts(table, size),
        is_native=table.is_native,
        requested=reading,
        selector=_SELECTOR,
    )
    if selection is None:
        return None
    candidate, warnings = selection.candidate, []
    description = str(candidate.reading)
    if selection.is_assumed:
        description += " with pieces from 1, cells from 0 and clockwise turns assumed"
    is_as_stated = table.is_native and candidate.reading.has_default_conventions
    is_inferred = not reading and (selection.is_assumed or not is_as_stated)
    if lines := np.unique(candidate.lines[candidate.tiles != candidate.required_tiles]).tolist():
        warnings.append(
            f"line {', '.join(map(str, lines[:_MAX_LISTED_LINES]))}: the turns contradict the "
            "border or a known clue, so the only turns that fit were used"
        )
    pins = zip(candidate.cells.tolist(), candidate.required_tiles.tolist(), strict=True)
    return ParsedPins(tuple(pins), description, tuple(warnings), is_inferred)


def _normalise_records(table: NumberTable) -> NumberTable:
    """Drop blank and repeated records, and pad those that omit a border piece's turns."""
    if table.is_grid:
        return table
    rows, other_rows = table.rows, table.other_rows
    mixed_rows = sorted([*rows, *(row for row in other_rows if not row.words)])
    mixed_rows = [row for row in mixed_rows if len(row.values) in (3, 4)]
    if len(rows[0].values) in (3, 4) and len({len(row.values) for row in mixed_rows}) == 2:
        padded_rows = [row._replace(values=(*row.values, NO_VALUE)[:4]) for row in mixed_rows]
        if not table.names or table.roles[3:] == ("turns",):
            lines = {row.line for row in mixed_rows}
            rows, other_rows = padded_rows, [row for row in other_rows if row.line not in lines]
    if len(rows[0].values) in (3, 4):
        placed_rows = [row for row in rows if max(row.values) > NO_VALUE] or rows
        rows = sorted({row.values: row for row in reversed(placed_rows)}.values())
    return table._replace(rows=rows, other_rows=other_rows)
