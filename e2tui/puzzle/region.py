"""Regions: the cells that `--free` lets a search change, while it holds the rest of a board."""

import re
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from e2tui.errors import UserError
from e2tui.puzzle.model import EMPTY, GREY, MAX_SIDE, Board, Puzzle

MISMATCHES = "mismatches"
_RANGE = r"(\d{1,9})(?:-(\d{1,9}))?"
_RECTANGLE_PATTERN = re.compile(f"{_RANGE},{_RANGE}")
_MISMATCHES_PATTERN = re.compile(MISMATCHES + r"(?:\+(\d{1,9}))?")


def find_mismatched_sides(puzzle: Puzzle, board: Board) -> NDArray[np.bool_]:
    """Return a mask indexed by cell and side. A side beside an empty cell is not mismatched."""
    edges, facing = puzzle.get_edges(board), puzzle.get_facing_colours(board)
    mismatched: NDArray[np.bool_] = (edges != facing) & (edges != GREY) & (facing != GREY)
    return mismatched


def format_rectangle(rows: range, columns: range) -> str:
    """Return the value of `--free` that selects `rows` and `columns`."""
    return ",".join(
        f"{each[0]}-{each[-1]}" if len(each) > 1 else f"{each[0]}" for each in (rows, columns)
    )


def select_cells(puzzle: Puzzle, board: Board, selectors: Sequence[str]) -> tuple[int, ...]:
    """Return the unpinned cells that are empty in `board` or that a value of `--free` selects."""
    is_free = np.array(board) == EMPTY
    for selector in selectors:
        is_free |= _build_mask(puzzle, board, selector)
    is_free &= np.array(puzzle.pinned_board) == EMPTY
    return tuple(np.flatnonzero(is_free).tolist())


def resolve_region(
    puzzle: Puzzle, start: Board | None, selectors: Sequence[str]
) -> tuple[int, ...]:
    """Return the free cells of a run, or none without `selectors`. An empty region is an error."""
    if not selectors:
        return ()
    if start is None:
        raise UserError("--free needs --start, the board whose other cells are held")
    if cells := select_cells(puzzle, start, selectors):
        return cells
    is_perfect = puzzle.compute_score(start) == puzzle.max_score
    cause = "the board has no mismatch" if is_perfect else "all of its cells are pinned"
    raise UserError(f"--free {' '.join(selectors)} frees no cell: {cause}")


def pin_held_cells(puzzle: Puzzle, start: Board | None, free_cells: Collection[int]) -> Puzzle:
    """Return `puzzle` with the tiles of `start` outside `free_cells`, if any, as more pins."""
    if start is None or not free_cells:
        return puzzle
    puzzle.check_board(start, partial=True)
    skipped_cells = {*free_cells, *dict(puzzle.pins)}
    held = tuple((cell, tile) for cell, tile in enumerate(start) if cell not in skipped_cells)
    return replace(puzzle, pins=puzzle.pins + held, is_region=bool(held))


def _build_mask(puzzle: Puzzle, board: Board, selector: str) -> NDArray[np.bool_]:
    text = "".join(re.split(r"\s*([-,+])\s*", selector.strip().lower()[:100]))
    if match := _MISMATCHES_PATTERN.fullmatch(text):
        mask = np.any(find_mismatched_sides(puzzle, board), axis=1)
        for _ in range(min(int(match[1] or 0), 2 * MAX_SIDE)):
            mask |= np.any(mask[puzzle.neighbours] & (puzzle.neighbours >= 0), axis=1)
        return np.asarray(mask)
    if match := _RECTANGLE_PATTERN.fullmatch(text):
        rows = _parse_range(selector, "rows", match[1], match[2], puzzle.height)
        columns = _parse_range(selector, "columns", match[3], match[4], puzzle.width)
        grid = np.zeros((puzzle.height, puzzle.width), np.bool_)
        grid[rows, columns] = True
        return grid.ravel()
    raise UserError(
        f"--free takes ROWS,COLUMNS such as 0-3,4-7, {MISMATCHES} or {MISMATCHES}+N, "
        f"not {selector!r}"
    )


def _parse_range(selector: str, noun: str, first: str, last: str | None, size: int) -> slice:
    start, end = int(first), int(last or first)
    if start > end:
        raise UserError(f"--free {selector}: write the {noun} in ascending order, {end}-{start}")
    if end >= size:
        raise UserError(f"--free {selector}: the {noun} are from 0 to {size - 1}, not {end}")
    return slice(start, end + 1)
