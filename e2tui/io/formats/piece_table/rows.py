"""Splits a piece table into rows, skipping titles, comments and spreadsheet padding."""

import re
from collections import Counter
from typing import NamedTuple

from e2tui.errors import MalformedInputError, UnknownFormatError, UserError
from e2tui.io.source import sanitise_name
from e2tui.puzzle.model import MAX_SIDE

MAX_LINES = 4 * MAX_SIDE**2
MAX_FIELDS = 32 * MAX_SIDE**2
_COMMENT = re.compile(r"#(?![A-Z]+[/!?])|//|%|^\s*+--\s|^[^\S ]*+[-=_*~+| ]{5,}+$")
_ID_HEADING = re.compile(r'^"?#"?(?=[,;\t]"?[^\W\d])')
_PUNCTUATION_TABLE = str.maketrans(dict.fromkeys("\"'“”‘’()（）[]{}:=", " ") | {"−": "-"})
_SEPARATOR = re.compile(r"[,;|\t]")
_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.\d{0,18})?(?:[eE]\+?\d{1,2})?")
_DIMENSION = re.compile("[whnWHN] [0-9]+")
_SIDE_NAMES = {
    "U": "u up upper t top n north nord norte haut oben",
    "R": "r right e east est este ost droite rechts",
    "D": "d down lower b bottom s south sud sur süd bas unten",
    "L": "l left w west ouest oeste gauche links",
}
SIDE_BY_NAME = {name: side for side, names in _SIDE_NAMES.items() for name in names.split()}


class TableRow(NamedTuple):
    line: int
    fields: tuple[str, ...]
    cells: tuple[str, ...] = ()
    """The text between separators, which may hold several fields."""

    @property
    def nonempty(self) -> tuple[str, ...]:
        return tuple(field for field in self.fields if field)

    @property
    def numbers(self) -> list[int]:
        return [int(normalise_field(field)) for field in self.fields if is_number(field)]

    @property
    def side_order(self) -> str | None:
        """The side order that this row names as column headings, or None."""
        words = re.findall(r"[^\W\d_]+", " ".join(self.fields).lower())
        order = "".join(SIDE_BY_NAME.get(word, "") for word in words)
        return order if sorted(order) == sorted(_SIDE_NAMES) else None

    def remove_field(self, index: int) -> TableRow:
        return self._replace(fields=self.fields[:index] + self.fields[index + 1 :])

    def create_error(self, cause: str) -> UserError:
        return MalformedInputError.at_line(self.line, cause)


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None and float(field).is_integer()


def is_value(field: str) -> bool:
    """Return whether `field` can be a colour: a number or at most one character."""
    return len(field) <= 1 or is_number(field)


def split_rows(text: str) -> list[TableRow]:
    """Return the non-empty lines as rows. An empty field between two separators is kept."""
    lines = text.splitlines()
    if len(lines) > MAX_LINES:
        raise UserError(f"{len(lines):,} lines are too many: the limit is {MAX_SIDE**2:,} pieces")
    rows, field_count = [], 0
    for line_number, line in enumerate(lines, 1):
        # A spreadsheet's id column is often headed "#", which does not start a comment.
        content = _ID_HEADING.sub("id", line)
        content = _COMMENT.split(content, 1)[0].translate(_PUNCTUATION_TABLE)
        cells = _SEPARATOR.split(content, MAX_FIELDS)
        fields = [field for cell in cells for field in cell.split(None, MAX_FIELDS) or [""]]
        if (field_count := field_count + len(fields)) > MAX_FIELDS:
            raise UserError(f"line {line_number}: the limit for a table is {MAX_FIELDS:,} fields")
        if any(fields):
            rows.append(TableRow(line_number, tuple(fields), tuple(cells)))
    return rows


def split_table(rows: list[TableRow]) -> tuple[list[TableRow], list[TableRow]]:
    """Return the header rows and the piece rows."""
    rows = [row._replace(fields=tuple(map(normalise_field, row.fields))) for row in rows]
    pieces = [TableRow(row.line, _extract_values(row)) for row in rows]
    rows_by_field_count = Counter(len(piece.nonempty) for piece in pieces if "" in piece.fields)
    # If grey is an empty field, the four corners have two values each, or three with an id.
    grey_is_empty = max(rows_by_field_count[2], rows_by_field_count[3]) >= 4
    min_field_count = 2 if grey_is_empty else 4
    header_rows: list[TableRow] = []
    table: list[TableRow] = []
    for row, piece in zip(rows, pieces, strict=True):
        is_header = not table and (row.side_order or _DIMENSION.fullmatch(" ".join(row.nonempty)))
        if len(piece.nonempty) >= min_field_count and not is_header:
            table.append(piece if grey_is_empty else TableRow(row.line, piece.nonempty))
        elif not table:
            header_rows.append(row)
        elif error := find_row_error(row):
            raise error
    if len(table) < 4:
        raise UnknownFormatError("found no table of pieces, with four colours to a row")
    if not grey_is_empty or any("0" in row.fields for row in table):
        piece_lines = {row.line for row in table}
        _reject_empty_side_column(header_rows, [row for row in rows if row.line in piece_lines])
    return header_rows, _align_rows(table) if grey_is_empty else table


def _reject_empty_side_column(header_rows: list[TableRow], table: list[TableRow]) -> None:
    """Raise on an empty side column. Dropped as padding, it would make the ids a side."""
    header = next((row for row in reversed(header_rows) if row.side_order), None)
    if header is None or any(len(row.fields) != len(header.fields) for row in table):
        return
    for index, name in enumerate(header.fields):
        if name.lower() in SIDE_BY_NAME and not any(row.fields[index] for row in table):
            raise header.create_error(
                f'the column "{name}" is empty, but a piece needs four colours'
            )


def normalise_field(field: str) -> str:
    """Return the canonical form of a number, so that 07, +7 and 7.0 all give 7."""
    return str(int(float(field))) if is_number(field) else field


def _extract_values(row: TableRow) -> tuple[str, ...]:
    """Return the values without surrounding words, as in "piece 1: 0 0 1 3 corner"."""
    fields = list(row.fields)
    while fields and (len(fields[-1]) > 1 and fields[-1].isalpha()):
        fields.pop()
    if len(fields) > 5 and fields[0].isalpha() and len(fields[0]) > 1:
        fields.pop(0)
    return tuple(fields) if all(map(is_value, fields)) else ()


def find_row_error(row: TableRow) -> UserError | None:
    """Return the error in a row that resembles a piece, or None if it resembles a title."""
    number_count, field_count = len(row.numbers), len(row.nonempty)
    if 2 * number_count <= field_count and not (number_count >= 2 and field_count in (4, 5)):
        return None
    for field in row.fields:
        if not is_value(field):
            cells = row.cells if len(row.cells) > 3 else ()
            text = next((" ".join(c.split()) for c in cells if field in c.split()), field)
            return row.create_error(f'"{sanitise_name(text)}" is not a colour')
    return row.create_error("a piece has four colours")


def _align_rows(table: list[TableRow]) -> list[TableRow]:
    """Drop the empty columns around a table, and restore the empty ends of its rows."""
    first = min(row.fields.index(row.nonempty[0]) for row in table)
    length = 4 if sum(len(row.nonempty) == 2 for row in table) >= 4 else 5
    first = min(first, max(0, max(len(row.fields) for row in table) - length))
    for row in table:
        if any(row.fields[first + length :]):
            raise row.create_error(f"found more than {length} fields")
    return [TableRow(row.line, (row.fields + ("",) * length)[first:][:length]) for row in table]
