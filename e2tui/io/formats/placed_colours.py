"""Boards as the placed colours of each cell, in numbers or in bare `board_edges` letters.

These need no piece file. The border decides the size, the side order and the row order.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, groupby, permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.errors import AmbiguousInputError, UserError
from e2tui.io.formats.piece_table.rows import MAX_LINES
from e2tui.io.formats.placements.number_table import NO_VALUE, read_number_table
from e2tui.io.parsed import URDL, ParsedBoard
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import (
    GREY,
    MAX_COLOUR,
    MAX_SIDE,
    MIN_SIDE,
    Puzzle,
    build_neighbour_table,
    count_matched_seams,
)
from e2tui.puzzle.pieces import count_piece_types

_SIDE_ORDERS = list(dict.fromkeys([URDL, "UDLR", *map("".join, permutations(URDL))]))
"""The conventional orders come first, and so win over their mirror images."""
_LETTER_RUN = re.compile(r"(?<![^\W_])[a-z]{16,}+(?![^\W_])", re.IGNORECASE)
_LETTER_LINE = re.compile(r"""(?:[\s,;"']*+[a-z]{4})++[\s,;"']*+""")
_BORDER_CELLS_PER_ERROR = 8


class _Arrangement(NamedTuple):
    edges: NDArray[np.int64]
    """The colours, indexed by row, column and side."""
    description: str

    def to_grid(self) -> EdgeGrid:
        height, width, _ = self.edges.shape
        cells = self.edges.reshape(-1, 4).tolist()
        return EdgeGrid(width, height, tuple((a, b, c, d) for a, b, c, d in cells))

    def compute_symmetry_key(self) -> tuple[tuple[int, ...], bytes]:
        """Return a value that is equal for rotations and mirror images of the whole board."""
        grids = self.edges, self.edges[:, ::-1, [0, 3, 2, 1]]
        images = (np.roll(np.rot90(g, -turns), turns, 2) for g in grids for turns in range(4))
        return min((image.shape, image.tobytes()) for image in images)


def read_numbers(text: str, puzzle: Puzzle | None) -> list[ParsedBoard] | None:
    """Read four colours for each cell, with one cell or one board row on each line."""
    table = read_number_table(text)
    if table is None or table.is_grid:
        return None
    values = np.array([row.values for row in table.rows])
    blocks = [] if values.shape[1] % 4 else [values]
    if 4 < values.shape[1] <= 8:  # The cell's position or piece comes first.
        blocks.append(values[:, -4:])
    # A header may have as many numbers as a cell has.
    for rows in (block[start:] for block in blocks for start in (0, 1)):
        for colours in _list_colour_numberings(rows.reshape(-1, 4)):
            if arrangement := _find_arrangement(colours, _SIDE_ORDERS, puzzle):
                reading = f"placed colours {arrangement.description}"
                return [ParsedBoard("", arrangement.to_grid(), reading=reading)]
    return None


def read_letters(text: str, puzzle: Puzzle | None) -> list[ParsedBoard] | None:
    """Read `board_edges` values that have no link around them."""
    if len(_LETTER_RUN.findall(text)) > MAX_LINES:
        raise UserError(f"the limit is {MAX_LINES:,} runs of letters, each a board or a board row")
    boards = []
    for is_block, group in groupby(text.splitlines(), lambda x: bool(_LETTER_LINE.fullmatch(x))):
        lines = list(group)
        if is_block and (grid := _decode_letters(re.sub("[^a-z]", "", "".join(lines)), puzzle)):
            boards.append(ParsedBoard("", grid))
            continue
        for line in lines:
            for run in _LETTER_RUN.finditer(line):
                if grid := _decode_letters(run[0].lower(), puzzle):
                    label = re.split("[,;\t]", line[: min(run.start(), 40)])[0].strip(" :=\"'")
                    boards.append(ParsedBoard("" if "board_edges" in label else label, grid))
    return boards or None


def is_letter_run(text: str) -> bool:
    """Return whether `text` is only letters, and starts with the top left cell of a board."""
    return _LETTER_RUN.fullmatch(text) is not None and text[0] == text[3] == "a"


def _decode_letters(letters: str, puzzle: Puzzle | None) -> EdgeGrid | None:
    if len(letters) % 4 or not letters.isascii() or letters.count("a") ** 2 < 4 * len(letters):
        return None
    colours = np.frombuffer(letters.encode(), np.uint8).astype(np.int64) - ord("a")
    arrangement = _find_arrangement(colours.reshape(-1, 4), [URDL], puzzle)
    return arrangement.to_grid() if arrangement else None


def _list_colour_numberings(values: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """Yield `values` with grey as 0, for each value that the first corner could have as grey."""
    is_empty = (values == NO_VALUE).all(1, keepdims=True)
    first_cell = values[0].tolist() if len(values) else []
    for grey in dict.fromkeys([GREY, *(v for v in first_cell if first_cell.count(v) == 2)]):
        used_values = set(np.unique(values).tolist()) - {grey}
        # As in a piece table, a colour 0 takes the lowest unused number.
        zero_colour = next(number for number in count(1) if number not in used_values)
        colours = np.where(values == 0, zero_colour, values)
        colours = np.where(is_empty | (values == grey), GREY, colours)
        if len(colours) and colours.min() >= 0 and colours.max() <= MAX_COLOUR:
            yield colours


def _find_arrangement(
    colours: NDArray[np.int64], side_orders: Sequence[str], puzzle: Puzzle | None
) -> _Arrangement | None:
    """Return the arrangement of `colours` that has grey on the border and most matching seams."""
    ranked = list(_list_arrangements(colours, side_orders, puzzle))
    if not ranked:
        return None
    best_rank = max(rank for rank, _ in ranked)
    best = [arrangement for rank, arrangement in ranked if rank == best_rank]
    if len(best) == 1:
        return best[0]
    distinct = {each.compute_symmetry_key(): each.description for each in reversed(best)}
    if len(distinct) > 1:
        raise AmbiguousInputError(
            f"too few cells are placed to tell the size and side order from {len(distinct)} "
            "readings: give --puzzle, or a viewer link",
            "--puzzle",
            distinct.values(),
        )
    if puzzle is None:
        return best[0]
    piece_types = count_piece_types(puzzle.pieces)
    # Only the pieces tell a board from its mirror image.
    return max(
        best, key=lambda each: (count_piece_types(each.to_grid().placed) & piece_types).total()
    )


@lru_cache(maxsize=64)
def _get_border_mask(width: int, height: int) -> NDArray[np.bool_]:
    return build_neighbour_table(width, height) < 0


def _list_arrangements(
    colours: NDArray[np.int64], side_orders: Sequence[str], puzzle: Puzzle | None
) -> Iterator[tuple[tuple[int, ...], _Arrangement]]:
    """Yield (rank, arrangement) for each arrangement that has grey on nearly all its border."""
    is_placed, is_grey = colours.any(1), colours == GREY
    if not is_placed.any() or len(colours) > MAX_SIDE**2:
        return
    for width in range(MIN_SIDE, MAX_SIDE + 1):
        height, remainder = divmod(len(colours), width)
        if remainder or not MIN_SIDE <= height <= MAX_SIDE:
            continue
        is_border = _get_border_mask(width, height)
        tolerance = int(is_border[is_placed].any(1).sum()) // _BORDER_CELLS_PER_ERROR
        if (is_border.sum(1) != is_grey.sum(1))[is_placed].sum() > tolerance:
            continue
        has_puzzle_size = puzzle and sorted((width, height)) == sorted(
            (puzzle.width, puzzle.height)
        )
        for sides, step in product(side_orders, (1, -1)[: len(side_orders)]):
            edges = colours[:, [*map(sides.index, URDL)]].reshape(height, width, 4)[::step]
            cells = edges.reshape(-1, 4)
            error_count = int((((cells == GREY) != is_border).any(1) & cells.any(1)).sum())
            if error_count <= tolerance:
                score = count_matched_seams(cells.astype(np.uint8), width)
                description = sides if step == 1 else f"{sides}, bottom row first"
                rank = -error_count, bool(has_puzzle_size), score, width == height
                yield rank, _Arrangement(edges, description)
