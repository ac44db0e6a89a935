"""Detects a board whose piece numbers or turns refer to a slightly different piece file."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from e2tui.io.formats.placements.search import count_seams
from e2tui.puzzle.model import EMPTY, GREY, Board, Puzzle

_MAX_SUSPECT_CELLS = 48
_MAX_CHANGES = 4
_MIN_GAIN = 2
_MIN_MATCHED_FRACTION = 0.9
"""A weaker board has improving exchanges whatever its piece file."""
_MIN_SEAMS_FOR_CHANCE_TEST = 20


def describe_renumbering(puzzle: Puzzle, board: Board) -> str | None:
    """Return a warning if a few changes to the piece file would remove mismatches outright."""
    seam_count = count_seams(puzzle, np.array(board))
    score = puzzle.compute_score(board)
    if score + 8 * _MAX_CHANGES < _MIN_MATCHED_FRACTION * seam_count:
        return None
    tiles = list(board)
    descriptions: list[str] = []
    while len(descriptions) < _MAX_CHANGES and (change := _find_best_change(puzzle, tiles)):
        numbers = sorted(tile // 4 + 1 for tile in change.values())
        verb = "exchanging pieces" if len(change) > 1 else "turning piece"
        descriptions.append(f"{verb} {' and '.join(map(str, numbers))}")
        for cell, tile in change.items():
            tiles[cell] = tile
    new_score = puzzle.compute_score(tuple(tiles))
    if not descriptions or new_score < _MIN_MATCHED_FRACTION * seam_count:
        return None
    return (
        f"the board seems numbered for another piece file: {', '.join(descriptions)} "
        f"would make it {new_score}/{puzzle.max_score}"
    )


def describe_low_score(puzzle: Puzzle, board: Board) -> str | None:
    """Return a warning if most seams mismatch, as they do with an unrelated piece file."""
    seam_count = count_seams(puzzle, np.array(board))
    if seam_count >= _MIN_SEAMS_FOR_CHANCE_TEST and 2 * puzzle.compute_score(board) < seam_count:
        return "most seams mismatch, so the board may be numbered for another piece file"
    return None


def _find_best_change(puzzle: Puzzle, tiles: list[int]) -> dict[int, int] | None:
    """Return the tiles, by cell, of the best change that leaves its cells without a mismatch."""
    edges, facing = puzzle.get_edges(tuple(tiles)), puzzle.get_facing_colours(tuple(tiles))
    mismatch_counts = ((edges != facing) & (facing != GREY) & (edges != GREY)).sum(1)
    worst_cells = np.argsort(-mismatch_counts, kind="stable")[:_MAX_SUSPECT_CELLS].tolist()
    cells = [cell for cell in worst_cells if mismatch_counts[cell]]
    colours, neighbours = puzzle.tile_colours, puzzle.neighbours

    def is_matched(cell: int, change: dict[int, int]) -> bool:
        for side, neighbour in enumerate(neighbours[cell].tolist()):
            colour = colours[change[cell], side]
            if (neighbour < 0) != (colour == GREY):
                return False
            other = EMPTY if neighbour < 0 else change.get(neighbour, tiles[neighbour])
            if other != EMPTY and colours[other, side ^ 2] != colour:
                return False
        return True

    def count_gain(change: dict[int, int]) -> int:
        return sum(int(mismatch_counts[cell]) for cell in change)

    changes = (
        change
        for change in _list_changes(tiles, cells)
        if count_gain(change) >= _MIN_GAIN and all(is_matched(cell, change) for cell in change)
    )
    return max(changes, key=count_gain, default=None)


def _list_changes(tiles: list[int], cells: list[int]) -> Iterator[dict[int, int]]:
    for first, second in combinations(cells, 2):
        difference = 4 * (tiles[second] // 4 - tiles[first] // 4)
        yield {first: tiles[first] + difference, second: tiles[second] - difference}
    for cell in cells:
        for turns in (1, 2, 3):
            yield {cell: tiles[cell] ^ turns}
