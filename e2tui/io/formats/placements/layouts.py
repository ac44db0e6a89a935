"""Groups a table's numbers into records, in each way that their count allows."""

from collections.abc import Iterator, Sequence

import numpy as np

from e2tui.io.formats.placements.decoding import IntArray, Records
from e2tui.io.formats.placements.number_table import NumberRow, NumberTable
from e2tui.io.formats.placements.search import MAX_COLUMNS

_MAX_HEADER_ROWS = 3
_MAX_EXTRA_FIELDS = 8
"""A board on one line may have this many other numbers, such as a score, before or after it."""


def list_table_layouts(table: NumberTable, size: tuple[int, int]) -> list[Records]:
    """Return the layouts with one record or one board row on each line."""
    cell_count = size[0] * size[1]
    values = np.array([row.values for row in table.rows])
    lines = np.array([row.line for row in table.rows])
    layouts = []
    if values.shape[1] <= MAX_COLUMNS and not table.is_grid:
        surplus = len(values) - cell_count
        for start in {0, max(surplus, 0)} if surplus <= _MAX_HEADER_ROWS else ():
            rows = slice(start, start + cell_count)
            layouts.append(Records(values[rows], lines[rows], table.roles, is_one_per_line=True))
    if table.roles and layouts:
        return layouts
    # A spreadsheet may add a row or a column of labels.
    for first_row, first_column in ((0, 0), (1, 0), (0, 1), (1, 1))[: 1 if table.is_grid else 4]:
        block = values[first_row:, first_column:]
        block_lines = np.repeat(lines[first_row:], block.shape[1])
        if len(block) in size or (block.size == 2 * cell_count and not table.is_grid):
            layouts += _group_values(block.ravel(), block_lines, cell_count)
    if table.is_grid:
        pairs = [each for each in layouts[:1] if each.values.shape[1] == 2]
        return [each._replace(roles=("piece", "turns")) for each in pairs]
    return layouts


def list_line_layouts(row: NumberRow, cell_count: int) -> list[Records]:
    """Return the layouts of a line that holds a whole board. Their order is always the same."""
    values = np.array(row.values)
    extra_count = len(values) % cell_count
    length = len(values) - extra_count
    if extra_count > _MAX_EXTRA_FIELDS or len(values) <= _MAX_EXTRA_FIELDS:
        return []
    lines = np.full(length, row.line)
    return [
        records
        for start in range(extra_count + 1)
        for records in _group_values(values[start : start + length], lines, cell_count)
    ]


def _group_values(values: IntArray, lines: IntArray, cell_count: int) -> Iterator[Records]:
    """Yield `values` as consecutive records, and as consecutive columns."""
    field_count, remainder = divmod(len(values), cell_count)
    if not remainder and 1 <= field_count <= 4:
        yield Records(values.reshape(cell_count, -1), lines[::field_count])
        if field_count > 1:
            yield Records(values.reshape(-1, cell_count).T, lines[:cell_count])


def find_layout_index(layouts: Sequence[Records], records: Records) -> int:
    return next(index for index, each in enumerate(layouts) if each.values is records.values)
