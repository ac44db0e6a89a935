"""Extracts a table of integers and its column names from delimited text or JSON."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from e2tui.errors import MalformedInputError, UserError
from e2tui.io.formats.piece_table.rows import MAX_LINES, is_number, normalise_field
from e2tui.io.source import sanitise_name

NO_VALUE = -1
"""An empty cell, an unplaced piece or unstated turns."""
MAX_FIELDS = 300_000
"""A thousand 16×16 boards of tile numbers fit."""
_MAX_VALUE = 10**9
_COMMENT = re.compile(r"#(?![A-Z]+[/!?])|//|%")
_PIN_PREFIX = re.compile(r'[\s",;]*+#\s*+pin(?=[\s:]++[0-9])', re.IGNORECASE)
_MARKDOWN_RULE = re.compile(r"\s*+\|(?:\s*+:?-{3,}+:?\s*+\|)++\s*+")
_TOKEN = re.compile(r"""[^\s,;|"'“”‘’()\[\]{}:=<>@°]+""")
_EMPTY_MARKER = re.compile(r"[-._]{1,3}|-1|null|None")
_GRID_CELL = re.compile(r"([0-9]{1,9})/([0-9]{1,3})")
_EMPTY_GRID_CELL = re.compile(r"(?:[-._]+|-1)(?:/(?:[-._]+|-1|0))?")
_ROLE_PATTERNS = {
    "turns": r"turns?|rot|rotations?|orient|orientation|dir|direction|angle|degrees|drehung",
    "row": r"row|y|zeile|ligne",
    "column": r"col|column|x|spalte|colonne",
    "cell": r"cell|pos|position|square",
    "piece": r"pi[eè]ces?|tile|teil",
}
_JSON_LIST_KEYS = ("hints", "pins", "clues")


class NumberRow(NamedTuple):
    line: int
    tokens: tuple[int | str, ...]
    values: tuple[int, ...]

    @property
    def words(self) -> list[str]:
        return [token for token in self.tokens if isinstance(token, str)]

    def create_length_error(self, expected_length: int) -> UserError:
        cause = f"found {len(self.values)} numbers where the other rows have {expected_length}"
        if self.words and len(self.tokens) <= expected_length + 1:
            cause = f'"{sanitise_name(self.words[-1])}" is not an integer'
        return MalformedInputError.at_line(self.line, cause)


class NumberTable(NamedTuple):
    rows: list[NumberRow]
    """The rows of the most common length."""
    other_rows: list[NumberRow]
    """Every other row that has a number: a size, a score, a title, or a mistyped record."""
    names: tuple[str, ...]
    """The name of each column of `rows`, or no names."""
    is_grid: bool
    """Whether the rows are `piece/turns` cells."""

    @property
    def roles(self) -> tuple[str | None, ...]:
        return tuple(map(_find_role, self.names))

    @property
    def is_native(self) -> bool:
        """Whether the table uses e2tui's own notation, which implies its conventions."""
        return self.is_grid or "turns" in self.names

    def check_complete(self, size: tuple[int, int]) -> None:
        """Raise if one of `other_rows` resembles a record, which would otherwise be dropped."""
        length = len(self.rows[0].values)
        for row in self.other_rows:
            is_header = row.line < self.rows[0].line and (
                sorted(row.values[:2]) == sorted(size)
                or row.values in ((len(self.rows),), tuple(range(len(row.values))))
            )
            is_enclosed = self.rows[0].line < row.line < self.rows[-1].line
            has_record_length = len(row.tokens) >= length - 1 and len(row.values) > 1
            is_numeric = len(row.values) >= len(row.words) + (isinstance(row.tokens[0], str))
            has_record_words = bool(row.words) and row.words[:2] == self.rows[0].words[:2]
            resembles_record = has_record_words or (
                is_numeric and (is_enclosed or has_record_length)
            )
            if resembles_record and not is_header:
                raise row.create_length_error(length)


@lru_cache(maxsize=1)
def read_number_table(text: str) -> NumberTable | None:
    """Return the table in `text`, or None if it has no integers. Several readers share it."""
    if len(_TOKEN.split(text, MAX_FIELDS + 1)) > MAX_FIELDS + 1:
        raise UserError(f"the limit for a table of placements is {MAX_FIELDS:,} fields")
    lines = _convert_json_to_lines(text) or text.splitlines()
    if len(lines) > MAX_LINES:
        raise UserError(f"{len(lines):,} lines are too many: the limit is {MAX_LINES:,}")
    rows, grid_rows, headers = [], [], []
    for line_number, line in enumerate(lines, 1):
        if prefix := _PIN_PREFIX.match(line):
            line = line[prefix.end() :]
        content = "" if _MARKDOWN_RULE.fullmatch(line) else _COMMENT.split(line, 1)[0]
        fields = _TOKEN.findall(content.replace("−", "-"))
        tokens = tuple(token for field in fields for token in _parse_field(field))
        if values := tuple(token for token in tokens if isinstance(token, int)):
            rows.append(NumberRow(line_number, tokens, values))
        else:
            headers.append((line_number, line))
        if grid_values := _parse_grid_row(fields):
            grid_rows.append(NumberRow(line_number, grid_values, grid_values))
    is_grid = any(max(row.values) >= 0 for row in grid_rows) and any(
        _GRID_CELL.search(lines[row.line - 1]) for row in grid_rows
    )
    if is_grid:
        rows = sorted(({row.line: row for row in (*rows, *grid_rows)}).values())
    if not rows:
        return None
    records = _select_records(grid_rows if is_grid else rows)
    record_lines = {row.line for row in records}
    other_rows = [row for row in rows if row.line not in record_lines]
    header_lines = [line for number, line in headers if number < records[0].line]
    if all(_PIN_PREFIX.match(lines[row.line - 1]) for row in records):
        header_lines = ["piece row column turns"]
    return NumberTable(records, other_rows, _find_names(records, header_lines), is_grid)


def _parse_field(field: str) -> tuple[int | str, ...]:
    if field.isdecimal() and len(field) < 10:
        return (int(field),)
    if is_number(field):
        return (max(-_MAX_VALUE, min(int(normalise_field(field)), _MAX_VALUE)),)
    if cell := _GRID_CELL.fullmatch(field):
        return int(cell[1]), int(cell[2])
    return (NO_VALUE,) if _EMPTY_MARKER.fullmatch(field) else (field,)


def _parse_grid_row(fields: list[str]) -> tuple[int, ...]:
    """Return the pieces and turns of a row of `piece/turns` cells, or () for any other row."""
    values: list[int] = []
    for field in fields if len(fields) > 1 else ():
        if cell := _GRID_CELL.fullmatch(field):
            values += map(int, cell.groups())
        elif _EMPTY_GRID_CELL.fullmatch(field):
            values += NO_VALUE, NO_VALUE
        else:
            return ()
    return tuple(values)


def _select_records(rows: list[NumberRow]) -> list[NumberRow]:
    """Return the rows of the length that holds most values, without titles of that length."""
    weights: Counter[int] = Counter()
    for row in reversed(rows):
        weights[len(row.values)] += len(row.values) * (1 if isinstance(row.tokens[0], str) else 2)
    length = weights.most_common(1)[0][0]
    records = [row for row in rows if len(row.values) == length]
    word_count = Counter(len(row.words) for row in reversed(records)).most_common(1)[0][0]
    return [
        row for row in records if isinstance(row.tokens[0], int) or len(row.words) <= word_count + 1
    ]


def _find_names(records: list[NumberRow], header_lines: list[str]) -> tuple[str, ...]:
    """Return the name of each column, from words before the values or from a header line."""
    tokens, length = records[0].tokens, len(records[0].values)
    indices = [index for index, token in enumerate(tokens) if isinstance(token, int)]
    candidates = [[str(tokens[index - 1]) if index else "" for index in indices]]
    for line in reversed(header_lines[-8:]):
        content = _COMMENT.split(line, 1)[-1].rpartition(":")[2]
        for names in (re.split("[,;|\t]", content), _TOKEN.findall(content)):
            names = [name.strip(" \"'") for name in names if name.strip(" \"'")]
            if len(names) == len(tokens):
                candidates.append([names[index] for index in indices])
            elif len(names) in (length, length - 1):  # An index column often has no name.
                candidates.append(["", *names][-length:])
    for names in candidates:
        roles = [role for role in map(_find_role, names) if role]
        if len(roles) == len(set(roles)) > 1:
            return tuple(name.lower() for name in names)
    return ()


def _find_role(name: str) -> str | None:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:40]).lower())
    for role, pattern in _ROLE_PATTERNS.items():
        if any(re.fullmatch(f"(?:{pattern})(?:id|index)?", word) for word in words):
            return role
    return None


def _convert_json_to_lines(text: str) -> list[str]:
    """Return the records of the main array in a JSON document, one on each line."""
    if re.match(r"\s*[\[{]", text):
        with suppress(ValueError):
            arrays = _find_arrays(json.loads(text), "")
            _, array = max(
                arrays, key=lambda found: (found[0] in _JSON_LIST_KEYS, len(found[1]))
            )  # No array raises ValueError too.
            items = [array] if all(isinstance(item, int) for item in array) else array
            first_length = next((len(item) for item in items if isinstance(item, list | dict)), 1)
            empty_record = [NO_VALUE] * first_length
            return [json.dumps(empty_record if item is None else item) for item in items]
    return []


def _find_arrays(value: object, key: str) -> Iterator[tuple[str, list[object]]]:
    if isinstance(value, list) and value:
        yield key, value
    elif isinstance(value, dict):
        for child_key, child in value.items():
            yield from _find_arrays(child, child_key)
