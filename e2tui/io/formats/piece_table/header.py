"""Parses the board size from the header lines of a piece table."""

import math
import re
from typing import NamedTuple

from e2tui.errors import UserError
from e2tui.io.formats.piece_table.rows import TableRow
from e2tui.puzzle.model import check_size

_SIZE_PATTERN = r"([0-9]{1,9}) ?[x×*, ] ?([0-9]{1,9})"
_WIDTH_PATTERN = re.compile(r"\b(?:w|width|cols|columns) ([0-9]{1,9})\b")
_HEIGHT_PATTERN = re.compile(r"\b(?:h|height|rows) ([0-9]{1,9})\b")
_COUNT_PATTERN = re.compile(r"(?:n|n_?tiles|n_?pieces|tiles|pieces|size|side) ([0-9]{1,9})")


class BoardSize(NamedTuple):
    width: int
    height: int


def parse_size(text: str, option: str = "--size") -> BoardSize:
    """Parse a size such as "12x6", or "8" for a square. `option` names it in errors."""
    match = re.fullmatch(_SIZE_PATTERN, text.strip().lower())
    match = match or re.fullmatch(r"(([0-9]{1,9}))", text)
    if not match:
        raise UserError(f"{option} must be a width and height such as 12x6, not {text!r}")
    size = BoardSize(int(match[1]), int(match[2]))
    check_size(*size)
    return size


def find_stated_size(header_rows: list[TableRow], piece_count: int) -> BoardSize | None:
    """Return the size in `header_rows`, if any. Raise if it contradicts `piece_count`."""
    lines = [" ".join(row.nonempty).lower() for row in header_rows]
    width, height = _WIDTH_PATTERN.search(" ".join(lines)), _HEIGHT_PATTERN.search(" ".join(lines))
    if width and height and int(width[1]) * int(height[1]) == piece_count:
        return BoardSize(int(width[1]), int(height[1]))
    candidates: list[tuple[TableRow, list[int]]] = []
    for row, line in zip(header_rows, lines, strict=True):
        size_match = re.fullmatch(f"(?:size )?{_SIZE_PATTERN}", line)
        if match := size_match or _COUNT_PATTERN.fullmatch(line):
            candidates.append((row, [int(number) for number in match.groups()]))
        elif len(row.numbers) == len(row.nonempty):
            candidates.append((row, row.numbers))
    if [len(numbers) for _, numbers in candidates[:2]] == [1, 1]:
        candidates.append((candidates[0][0], candidates[0][1] + candidates[1][1]))
    for _, numbers in candidates:
        if size := parse_header_size(numbers, piece_count):
            return size
    if candidates and not any(numbers[0] == piece_count for _, numbers in candidates):
        row = candidates[0][0]
        stated = " ".join(row.nonempty)
        raise row.create_error(f"the header says {stated}, but {piece_count} pieces follow")
    return None


def parse_header_size(numbers: list[int], piece_count: int) -> BoardSize | None:
    """Parse `N`, `W H`, `W H colours`, `H W frame inner` or `flag flag W H`, if it fits."""
    if len(numbers) == 4 and {*numbers[:2]} <= {0, 1}:
        numbers = numbers[2:]
        return (
            parse_header_size(numbers, piece_count) if math.prod(numbers) == piece_count else None
        )
    if len(numbers) > 1 and math.prod(numbers[:2]) == piece_count and min(numbers[:2]) > 1:
        return BoardSize(numbers[1], numbers[0]) if len(numbers) == 4 else BoardSize(*numbers[:2])
    if len(numbers) in (1, 2) and numbers[0] > 1 and numbers[0] ** 2 == piece_count:
        return BoardSize(numbers[0], numbers[0])
    return None
