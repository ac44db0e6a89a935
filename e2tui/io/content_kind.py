"""Says what a text looks like, for the error when it is given in place of another kind of file."""

from contextlib import suppress
from itertools import permutations

import numpy as np

from e2tui.errors import UserError
from e2tui.io.formats.piece_table.parser import TableOptions
from e2tui.io.formats.placements.decoding import convert_degrees
from e2tui.io.formats.placements.number_table import NO_VALUE, NumberTable, read_number_table
from e2tui.io.registry import FORMATS, load_function

_MAX_OTHER_ROWS = 4
"""More rows of another length suggest pieces whose grey is an empty field."""
_MIN_BOARD_LINE_LENGTH = 18
"""The pieces and turns of a 3×3 board."""


def contains_puzzle(text: str) -> bool:
    readers = (load_function(entry.read_puzzle) for entry in FORMATS.values() if entry.read_puzzle)
    with suppress(UserError):
        return any(read(text, "puzzle", TableOptions()) for read in readers)
    return False


def contains_placements(text: str, *, min_record_count: int = 1) -> bool:
    """Return whether `text` looks like a list of clues or a board of piece numbers.

    A table without column names needs `min_record_count` rows.
    """
    with suppress(UserError):
        if table := read_number_table(text):
            roles = set(table.roles)
            is_named = table.is_grid or ("piece" in roles and bool(roles & {"turns", "row"}))
            return is_named or (
                len(table.rows) >= min_record_count and _has_placement_columns(table)
            )
    return False


def _has_placement_columns(table: NumberTable) -> bool:
    """Return whether one column holds turns, and the others identify each piece and cell once."""
    values = np.array([row.values for row in table.rows])
    if len(values[0]) >= _MIN_BOARD_LINE_LENGTH:
        numbers, counts = np.unique(values[0], return_counts=True)
        is_large = numbers > 3
        return bool(3 * is_large.sum() > len(values[0]) - 9 and np.median(counts[is_large]) == 1)
    values = values[(values != NO_VALUE).all(1)]
    if len(table.other_rows) > _MAX_OTHER_ROWS:
        return False
    if values.shape[1] not in (2, 3, 4) or values.size < 3:
        return False

    def is_unique(*indices: int) -> bool:
        return len(np.unique(values[:, indices], axis=0)) >= len(values) - len(values) // 16

    for turns_index, *indices in permutations(range(values.shape[1])):
        turns = convert_degrees(values[:, turns_index])
        has_keys = is_unique(*indices[:2]) and (len(indices) < 3 or is_unique(indices[2]))
        if turns.min() >= 0 and turns.max() <= 3 + (turns.min() > 0) and has_keys:
            return True
    return False
