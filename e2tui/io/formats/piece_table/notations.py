"""Rewrites the less common notations of a piece table as one row of values for each piece."""

import re
from collections import Counter
from itertools import batched, pairwise

from e2tui.io.formats.piece_table.rows import SIDE_BY_NAME, TableRow, is_number, is_value
from e2tui.io.parsed import URDL

_MIN_PIECES = 4
_JOINED_SIDES = re.compile(r"(\w{1,9})([-/_])(\w{1,9})\2(\w{1,9})\2(\w{1,9})")
_PACKED_LETTERS = re.compile("[A-Z]{4}|[a-z]{4}")
_PACKED_DIGITS = re.compile("[0-9]{4}")
_ID_NAME = re.compile(r".*(?:id|index|number|piece|tile)")
_SIDE_HEADINGS = ("up", "right", "down", "left")


def normalise_notation(rows: list[TableRow]) -> list[TableRow]:
    for rewrite in (_extract_named_sides, _unpack_sides, _split_long_rows, _restore_omitted_grey):
        rows = rewrite(rows)
    return rows


def _extract_named_sides(rows: list[TableRow]) -> list[TableRow]:
    """Rewrite rows such as `Tile(id=1, top=3, right=4, bottom=1, left=0)`."""
    pieces = {}
    for row in rows:
        pairs = [*pairwise(row.nonempty)] if 8 <= len(row.fields) < 32 else []
        pairs = [
            (name.lower(), value.removesuffix("/>"))
            for name, value in pairs
            if not is_number(name) and (len(name) > 1 or is_number(value))
        ]
        sides = {SIDE_BY_NAME[name]: value for name, value in pairs if name in SIDE_BY_NAME}
        if len(sides) == 4 and any(map(is_value, sides.values())):
            ids = [value for name, value in pairs if _ID_NAME.fullmatch(name) and is_number(value)]
            pieces[row.line] = row._replace(fields=(*ids[:1], *map(sides.__getitem__, URDL)))
    if len(pieces) < _MIN_PIECES:
        return rows
    first_line = min(pieces)
    rewritten = [pieces.get(row.line, row) for row in rows]
    rewritten.insert(sum(row.line < first_line for row in rows), TableRow(0, _SIDE_HEADINGS))
    return rewritten


def _unpack_sides(rows: list[TableRow]) -> list[TableRow]:
    """Rewrite pieces that are one field, such as `CDAX`, `3410` or `3-4-1-0`."""
    pieces = {}
    for row in rows:
        fields = row.nonempty
        id_count = int(len(fields) > 1 and is_number(fields[0]))
        unpacked = [_unpack_field(field, len(fields) <= 2) for field in fields[id_count:]]
        if all(unpacked) and not row.side_order:
            sides = (side for piece in unpacked for side in piece)
            pieces[row.line] = row._replace(fields=(*fields[:id_count], *sides))
    side_count = sum(len(row.fields) for row in pieces.values())
    if side_count < 4 * _MIN_PIECES or 2 * side_count < sum(len(row.fields) for row in rows):
        return rows
    return [pieces.get(row.line, row) for row in rows]


def _unpack_field(field: str, allows_digits: bool) -> tuple[str, ...]:
    if match := _JOINED_SIDES.fullmatch(field):
        return match.group(1, 3, 4, 5)
    is_packed = _PACKED_LETTERS.fullmatch(field) or (
        allows_digits and _PACKED_DIGITS.fullmatch(field)
    )
    return tuple(field) if is_packed else ()


def _split_long_rows(rows: list[TableRow]) -> list[TableRow]:
    """Split lines that hold several pieces, such as a whole row of the board."""
    long_rows = {
        row.line: fields
        for row in rows
        if len(fields := row.nonempty) >= 8 and not len(fields) % 4 and all(map(is_value, fields))
    }
    if 2 * sum(map(len, long_rows.values())) < sum(len(row.nonempty) for row in rows):
        return rows
    return [
        TableRow(row.line, fields) if row.line in long_rows else row
        for row in rows
        for fields in batched(long_rows.get(row.line, "side"), 4, strict=True)
    ]


def _restore_omitted_grey(rows: list[TableRow]) -> list[TableRow]:
    """Pad with empty fields, if border pieces have no field at all for their grey sides."""
    value_rows = [row for row in rows if len(row.fields) > 1 and all(map(is_value, row.fields))]
    if any("" in row.fields or row.fields[1:].count("0") == 2 for row in value_rows[1:]):
        return rows
    row_counts = Counter(len(row.fields) for row in value_rows)
    for length in (5, 4):
        # A header may be as long as one of the four corners.
        if row_counts[length - 2] in (4, 5) and row_counts[length - 1] >= 2:
            short_lines = {row.line for row in value_rows if len(row.fields) >= length - 2}
            return [
                row._replace(fields=row.fields + ("",) * (length - len(row.fields)))
                if row.line in short_lines
                else row
                for row in rows
            ]
    return rows
