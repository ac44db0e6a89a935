"""Infers which value of a piece table is grey, and numbers the other colours."""

import math
from collections import Counter
from itertools import count

from e2tui.errors import AmbiguousInputError, UserError, WrongContentError
from e2tui.io.formats.piece_table import frame
from e2tui.io.formats.piece_table.rows import TableRow, is_number
from e2tui.puzzle.model import GREY, MAX_COLOUR
from e2tui.puzzle.pieces import can_close_ring, find_odd_colours

_DEFAULT_GREY_VALUES = ("", "0")
_MAX_PIECES_FOR_CHANCE_FRAME = 36
"""In a table this small, an ordinary colour may occur as often as grey would by chance."""
_UNFRAMED = "only framed puzzles are supported, and this one has no frame of its own colour"


def find_grey(table: list[TableRow]) -> str:
    """Infer grey: the value that occurs twice on exactly four pieces, and never three times."""
    counts = Counter(pair for row in table for pair in Counter(row.fields).items())
    values = dict.fromkeys(value for value, _ in counts)
    corner_values = [v for v in values if counts[v, 2] == 4 and not counts[v, 3] + counts[v, 4]]
    rectangular_values = [v for v in corner_values if frame.solve_size(len(table), counts[v, 1])]
    ring_values = [value for value in rectangular_values if _closes_ring(table, grey=value)]
    candidates = ring_values or rectangular_values
    if len(candidates) > 1 and not set(candidates) & set(_DEFAULT_GREY_VALUES):
        message = f"grey could be {' or '.join(candidates)}: select one with --grey"
        raise AmbiguousInputError(message, "--grey", candidates)
    near_values = candidates or [v for v in values if _is_near_frame(counts, v, len(table))]
    for value in _DEFAULT_GREY_VALUES:
        if value in near_values:
            return value
    if not near_values:
        cause = "no value is on two sides of four corner pieces and one side of each edge piece"
        raise WrongContentError(f"{_UNFRAMED}: {cause}", "unframed puzzle", "puzzle")
    grey = near_values[0]
    is_consistent = grey in ring_values and not _has_odd_colours(table, grey)
    if len(table) <= _MAX_PIECES_FOR_CHANCE_FRAME and not is_consistent:
        raise WrongContentError(
            f"{_UNFRAMED}: with {grey} as grey the pieces cannot all match. "
            f"If {grey} is grey nonetheless, give --grey {grey}",
            "unframed puzzle",
            "puzzle",
        )
    return grey


def _is_near_frame(counts: Counter[tuple[str, int]], value: str, piece_count: int) -> bool:
    """Return whether `value` occurs as grey would in a table with a few wrong or missing rows."""
    error_count = abs(counts[value, 2] - 4) + counts[value, 3] + counts[value, 4]
    min_edge_count = 4 * math.sqrt(piece_count) - 8
    has_edges = counts[value, 1] >= min_edge_count / 2
    return has_edges and error_count <= 1 + min(3, piece_count // 12)


def _closes_ring(table: list[TableRow], grey: str) -> bool:
    colour_rows = convert_rows(table, assign_colour_numbers(table, grey))
    return any(map(can_close_ring, frame.list_side_orders(colour_rows).values()))


def _has_odd_colours(table: list[TableRow], grey: str) -> bool:
    colour_rows = convert_rows(table, assign_colour_numbers(table, grey))
    return bool(find_odd_colours(frame.reorder_sides(colour_rows, frame.SIDE_ORDERS[0])))


def assign_colour_numbers(table: list[TableRow], grey: str) -> dict[str, int]:
    """Map each value to a colour: `grey` to 0, and a number in range to itself."""
    values = sorted({field for row in table for field in row.fields} - {grey})
    if len(values) > MAX_COLOUR:
        raise UserError(f"{len(values)} colours are too many: the limit is {MAX_COLOUR}")
    numeric_values = [value for value in values if is_number(value)]
    preserved = {value: int(value) for value in numeric_values if 0 < int(value) <= MAX_COLOUR}
    unused_numbers = (number for number in count(1) if str(number) not in preserved)
    return {grey: GREY} | {value: preserved.get(value) or next(unused_numbers) for value in values}


def convert_rows(table: list[TableRow], numbers: dict[str, int]) -> list[list[int]]:
    return [[numbers[field] for field in row.fields] for row in table]
