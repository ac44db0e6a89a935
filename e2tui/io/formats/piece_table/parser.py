"""Parses a piece table, inferring its header, grey value and side order from the border pieces."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from e2tui.errors import UserError
from e2tui.io.formats.piece_table import frame, header, rows
from e2tui.io.formats.piece_table.grey import assign_colour_numbers, convert_rows, find_grey
from e2tui.io.formats.piece_table.header import BoardSize
from e2tui.io.formats.piece_table.notations import normalise_notation
from e2tui.io.formats.piece_table.rows import TableRow, is_number
from e2tui.io.parsed import URDL, ParsedPuzzle
from e2tui.puzzle.model import MAX_SIDE, Puzzle
from e2tui.puzzle.pieces import count_colours, find_odd_colours

_MIN_ROWS_FOR_ID_DETECTION = 6
"""A column of a 2×2 puzzle often holds 0 to 3 or 1 to 4 by chance."""
_POSITIONAL_HEADINGS = ("0123", "1234", "01234", "12345", "abcd", "abcde")
"""These header rows only number the columns, as pandas and spreadsheets do."""


class TableOptions(NamedTuple):
    """The values of `--size`, `--sides` and `--grey`, which override inference."""

    size: BoardSize | None = None
    sides: str | None = None
    grey: str | None = None

    @classmethod
    def parse(cls, size: str | None, sides: str | None, grey: str | None) -> TableOptions:
        order = None
        if sides is not None:
            order = "".join(rows.SIDE_BY_NAME.get(letter, "?") for letter in sides.lower())
            if sorted(order) != sorted(URDL):
                raise UserError(f"--sides must name each side once, as in URDL or NSWE: {sides!r}")
        board_size = None if size is None else header.parse_size(size)
        return cls(board_size, order, grey and rows.normalise_field(grey))


def read_table(text: str, name: str, options: TableOptions) -> ParsedPuzzle:
    header_rows, table = rows.split_table(normalise_notation(rows.split_rows(text)))
    if len(table) > MAX_SIDE**2 + 1:
        raise UserError(f"{len(table):,} pieces are too many: the limit is {MAX_SIDE**2:,}")
    try:
        return _read_with_optional_header(header_rows, table, name, options)
    except UserError as error:
        if parsed := _read_with_hint_count(header_rows, table, name, options):
            return parsed
        # Titles are free text, so the last header row is checked as a piece only after a failure.
        follows_header = any(row.side_order for row in header_rows[-2:-1])
        has_piece_length = header_rows and len(header_rows[-1].nonempty) == len(table[0].fields)
        may_be_piece = follows_header or has_piece_length
        raise (rows.find_row_error(header_rows[-1]) if may_be_piece else None) or error from None


def _read_with_hint_count(
    header_rows: list[TableRow], table: list[TableRow], name: str, options: TableOptions
) -> ParsedPuzzle | None:
    """Read a table whose last header line counts the hints that precede or follow the pieces."""
    numbers = header_rows[-1].numbers if header_rows else []
    if len(numbers) != 1 or not 0 <= numbers[0] <= len(table) - 4:
        return None
    hint_count = numbers[0]
    piece_count = len(table) - hint_count
    if header.parse_header_size(numbers, len(table)):
        return None
    for start in dict.fromkeys((hint_count, 0)):
        pieces = table[start : start + piece_count]
        with suppress(UserError):
            parsed = _read_pieces(header_rows[:-1], pieces, name, options)
            if not (hint_count and find_odd_colours(parsed.puzzle.pieces)):
                hints = table[:start] + table[start + piece_count :]
                return replace(parsed, unused_pin_lines=tuple(row.line for row in hints))
    return None


def _read_with_optional_header(
    header_rows: list[TableRow], table: list[TableRow], name: str, options: TableOptions
) -> ParsedPuzzle:
    first_row, remaining_rows = table[0], table[1:]
    if "".join(first_row.nonempty).lower() in _POSITIONAL_HEADINGS and remaining_rows[3:]:
        with suppress(UserError):
            with_header = _read_pieces(header_rows, remaining_rows, name, options)
            if not find_odd_colours(with_header.puzzle.pieces):
                return with_header
    size = header.parse_header_size(first_row.numbers, len(remaining_rows))
    if size is None or (options.size and math.prod(options.size) == len(table)):
        return _read_pieces(header_rows, table, name, options)
    # An 8×8 whose first piece is 7 9 5 6 also parses as a valid 7×9 with a header.
    without_header = None
    with suppress(UserError):
        without_header = _read_pieces(header_rows, table, name, options)
    if without_header and not find_odd_colours(pieces := without_header.puzzle.pieces):
        states_colour_count = sum(first_row.numbers[2:]) == len(count_colours(pieces))
        if not states_colour_count or find_odd_colours(pieces[1:]):
            return without_header
    return _read_pieces([*header_rows, first_row], remaining_rows, name, options)


def _read_pieces(
    header_rows: list[TableRow], table: list[TableRow], name: str, options: TableOptions
) -> ParsedPuzzle:
    stated_size = None if options.size else header.find_stated_size(header_rows, len(table))
    if not any(row.side_order and len(row.nonempty) == 4 for row in header_rows):
        _reject_ids_as_colours(table)
    table = _remove_id_column(table)
    header_order = next((row.side_order for row in reversed(header_rows) if row.side_order), None)
    grey = find_grey(table) if options.grey is None else options.grey
    _check_values(table, grey)
    numbers = assign_colour_numbers(table, grey)
    colour_rows = convert_rows(table, numbers)
    if options.sides:
        sides, sides_origin = options.sides, "given by --sides"
    else:
        sides, sides_origin = frame.infer_side_order(colour_rows, header_order)
    pieces = frame.reorder_sides(colour_rows, sides)
    size = options.size or stated_size or frame.infer_size(pieces)
    size_origin = "given by --size" if options.size else "stated in the file"
    pieces_per_line = sum(row.line == table[0].line for row in table)
    if not (options.size or stated_size) and pieces_per_line in size:
        size = BoardSize(pieces_per_line, len(table) // pieces_per_line)
        size_origin = "one board row on each line"
    elif not (options.size or stated_size):
        size_origin = "from the frame"
        if size.width != size.height:
            size_origin += "; which is the width is assumed, and --size changes it"
    if not (options.sides or header_order):
        sides_origin += "; clockwise is assumed" if sides == URDL else "; its mirror image fits too"
    return ParsedPuzzle(
        Puzzle(name, *size, pieces),
        "piece table",
        size_origin,
        grey or "an empty field",
        "from the corners" if options.grey is None else "given by --grey",
        sides,
        sides_origin,
        tuple((number, value or "_") for value, number in numbers.items() if str(number) != value),
    )


def _remove_id_column(table: list[TableRow]) -> list[TableRow]:
    """Return rows of four fields, sorted by id if the table has an id column."""
    length = Counter(len(row.fields) for row in table).most_common(1)[0][0]
    for row in table:
        if len(row.fields) != length:
            cause = f"found {len(row.fields)} values where the other rows have {length}"
            raise row.create_error(cause)
    if length == 4:
        return table
    for column in (0, length - 1):
        if ids := _parse_id_column(table, column):
            table = [row for _, row in sorted(zip(ids, table, strict=True))]
            return _remove_id_column([row.remove_field(column) for row in table])
    is_numeric = sum(len(row.numbers) for row in table) > 3 * len(table)
    for column in range(length if is_numeric else 0):
        if all(row.fields[column].isalpha() for row in table):  # The kind of piece, as a letter.
            return _remove_id_column([row.remove_field(column) for row in table])
    raise _create_id_error(table)


def _parse_id_column(table: list[TableRow], column: int) -> list[int] | None:
    """Return the column's values if they number the rows from 0 or 1, in any order."""
    ids = [int(row.fields[column]) if is_number(row.fields[column]) else -1 for row in table]
    is_consecutive = sorted(ids) == list(range(min(ids), min(ids) + len(ids)))
    return ids if min(ids) in (0, 1) and is_consecutive else None


def _reject_ids_as_colours(table: list[TableRow]) -> None:
    """Raise if one of only four columns is an id column, which leaves three colours."""
    if len(table) < _MIN_ROWS_FOR_ID_DETECTION or any(len(row.fields) != 4 for row in table):
        return
    for column, position in ((0, "first"), (3, "last")):
        if _parse_id_column(table, column):
            raise UserError(
                f"the {position} column numbers the pieces, so a column of colours is missing; "
                "if it does hold colours, add the header line up,right,down,left"
            )


def _create_id_error(table: list[TableRow]) -> UserError:
    id_counts = Counter(row.fields[0] for row in table)
    if 4 * len(id_counts) < 3 * len(table):
        field_count = len(table[0].fields)
        cause = f"found {field_count} values, but a piece is four colours and an optional id"
        return table[0].create_error(cause)
    for row in reversed(table):
        if not is_number(row.fields[0]):
            return row.create_error("the id is not a number")
        if id_counts[row.fields[0]] > 1:
            return row.create_error(f"the id {row.fields[0]} is used twice")
    return UserError(f"no row has the id {next(n for n in count(1) if str(n) not in id_counts)}")


def _check_values(table: list[TableRow], grey: str) -> None:
    is_numeric = sum(bool(row.numbers) for row in table) > len(table) / 2
    for row in table:
        for field in row.fields:
            if field != grey and (not field or is_number(field) != is_numeric):
                cause = f'"{field}" is not a colour' if field else "a colour is missing"
                raise row.create_error(cause)
        if row.fields.count(grey) > 2:
            raise row.create_error(
                "a piece has two grey sides at most; if grey is misread, give --grey"
            )
    lines = [str(row.line) for row in table if row.fields.count(grey) == 2]
    if len(lines) != 4:
        location = f" (line {', '.join(lines[:8])})" if lines else ""
        raise UserError(
            f"with {grey or 'an empty field'} as grey there are {len(lines)} corner pieces"
            f"{location}, not 4: check the rows, or give --grey"
        )
