"""Decomposes the permutation between two boards into independent cycles."""

from collections import defaultdict
from typing import NamedTuple

from e2tui.puzzle.edge_grid import BLANK, EdgeGrid
from e2tui.puzzle.model import Sides
from e2tui.puzzle.pieces import normalise_rotation


class Cycle(NamedTuple):
    cells: tuple[int, ...]
    """The piece in each cell moves to the next cell. A single cell is a rotation in place."""
    closed: bool
    """Whether this is a cycle. Between partial boards, a path may start or end off the board."""
    score: int
    """The score of the first board after applying only this cycle."""


def find_cycles(before: EdgeGrid, after: EdgeGrid) -> list[Cycle]:
    """Return the cycles, longest first. A duplicate piece stays in its cell if it can."""
    changed = [cell for cell, sides in enumerate(before.edges) if sides != after.edges[cell]]
    target_by_cell = {
        cell: cell
        for cell in changed
        if normalise_rotation(before.edges[cell]) == normalise_rotation(after.edges[cell])
    }
    vacancies: dict[Sides, list[int]] = defaultdict(list)
    for cell in reversed(changed):
        if cell not in target_by_cell and after.edges[cell] != BLANK:
            vacancies[normalise_rotation(after.edges[cell])].append(cell)
    for cell in changed:
        candidates = vacancies[normalise_rotation(before.edges[cell])]
        if cell not in target_by_cell and candidates:
            target_by_cell[cell] = candidates.pop()

    cycles, visited, target_cells = [], set(), set(target_by_cell.values())
    for start in sorted(changed, key=target_cells.__contains__):
        cells, cell = [], start
        while cell not in visited:
            visited.add(cell)
            cells.append(cell)
            cell = target_by_cell.get(cell, cell)
        if cells:
            score = _compute_cycle_score(before, after, cells)
            cycles.append(Cycle(tuple(cells), start in target_cells, score))
    return sorted(cycles, key=lambda cycle: (-len(cycle.cells), -cycle.score))


def _compute_cycle_score(before: EdgeGrid, after: EdgeGrid, cells: list[int]) -> int:
    edges = list(before.edges)
    for cell in cells:
        edges[cell] = after.edges[cell]
    return before._replace(edges=tuple(edges)).score
