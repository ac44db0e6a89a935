"""Which potentials a stage reads: the groups of open seams that each placement adds and ends.

A factor is a table of values for the colours of one to three open seams that enter one cell or a
line of adjacent cells. A potential is a sum of factors that the kernels read in one lookup.
Sides are up, left, right and down in the fill order's orientation.
"""

from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.fill_order import FillOrder
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.placement_tables import PlacementTables

MAX_SEAM_COUNT = 3
POTENTIALS_PER_CLASS = 4
RIM = -1
"""What a cell's constraints hold for a side on the rim. They hold a pin's colour, or else grey."""

type Seam = tuple[int, int]
"""The depth of the empty cell that it enters, and the side."""


class Shape(StrEnum):
    SEAM = auto()
    CORNER = auto()
    """The upper and the left seam of one cell."""
    PAIR = auto()
    """Parallel seams that enter two adjacent cells."""
    BEND = auto()
    """The other seam of a pair's first cell, and the pair."""
    LINE = auto()
    """Parallel seams that enter three adjacent cells."""


class Factor(NamedTuple):
    shape: Shape
    side: int
    """The side of its last seam."""
    classes: tuple[int, ...]
    """The class of each of its cells. A class is a set of constraints."""


class Potential(NamedTuple):
    offset: int
    seam_count: int
    summands: list[tuple[Factor, list[int]]]
    """Each factor, with the axis of the potential for each of its seams."""


class StagePlan(NamedTuple):
    steps: NDArray[np.int32]
    terms: NDArray[np.int32]
    constraints: NDArray[np.int64]
    """A row for each class."""
    potentials: list[Potential]
    entry_count: int


class _PotentialList:
    """Gives each distinct potential an offset. Offset 0 has only zeros."""

    def __init__(self, stride: int, cell_classes: list[int]) -> None:
        self._stride, self._cell_classes = stride, cell_classes
        self.classes: dict[int, int] = {}
        """The index in this stage of each class that it uses."""
        self.potentials: dict[tuple[object, ...], Potential] = {}
        self.entry_count = stride**2

    def get_offset(self, axes: list[Seam], *spans: tuple[int, int]) -> int:
        """Return the offset of the potential over `axes` with a factor for each range of them."""
        is_ascending = axes[0] < axes[-1]
        key = spans, is_ascending, *[(self._cell_classes[cell], side) for cell, side in axes]
        if key not in self.potentials:
            summands = [self._define_summand(axes, axes[start:end]) for start, end in spans]
            self.potentials[key] = Potential(self.entry_count, len(axes), summands)
            self.entry_count += self._stride ** len(axes)
        return self.potentials[key].offset

    def _define_summand(self, axes: list[Seam], seams: list[Seam]) -> tuple[Factor, list[int]]:
        cells, (_, side) = sorted({cell for cell, _ in seams}), max(seams)
        seams = sorted(seams, key=lambda seam: (seam[1] == side, seam))
        is_straight = len(cells) == len(seams)
        shapes = (Shape.SEAM, Shape.PAIR, Shape.LINE) if is_straight else (Shape.CORNER, Shape.BEND)
        classes = (self.classes.setdefault(self._cell_classes[c], len(self.classes)) for c in cells)
        return Factor(shapes[len(cells) - 1], side, tuple(classes)), [*map(axes.index, seams)]


class FrontierPlanner:
    def __init__(
        self, inventory: PieceInventory, order: FillOrder, tables: PlacementTables
    ) -> None:
        puzzle, sides = inventory.puzzle, list(order.sides)
        self._steps, self._stride = tables.steps, inventory.wildcard
        self._row_length = order.row_length
        depths = np.full(puzzle.cell_count + 1, -1)
        depths[tables.cells] = np.arange(len(tables.cells))
        across = puzzle.neighbours[tables.cells][:, sides]
        self._neighbours = depths[across]
        """The depth of the free cell across each side of each free cell, or -1."""
        constraints = np.where(
            across < 0, RIM, inventory.pin_colours[tables.cells][:, sides].astype(np.int64)
        )
        self._constraints, classes = np.unique(constraints, axis=0, return_inverse=True)
        self._classes: list[int] = classes.tolist()
        self._neighbour_lists: list[list[int]] = self._neighbours.tolist()
        self._slots = tables.steps[:, rows.FRONTIER : rows.FRONTIER + 2].tolist()

    def estimate_potential_count(self, start: int, end: int) -> int:
        """Return about how many potentials the plan for these depths has, without making it."""
        return POTENTIALS_PER_CLASS * len(set(self._classes[start : end + self._row_length]))

    def plan_stage(self, start: int, end: int, seam_count: int) -> StagePlan:
        """Plan the depths from `start` to `end`, with up to `seam_count` seams in a potential."""
        potentials = _PotentialList(self._stride, self._classes)

        def define_term(seam: Seam, depth: int) -> list[int]:
            """Return the offset of the factors that `seam` completed, and the slots of its axes."""
            axes = [*self._list_partners(seam, depth)[: seam_count - 1][::-1], seam]
            offset = potentials.get_offset(axes, *[(i, len(axes)) for i in range(len(axes))])
            # The count of grey, which is always zero, stands for a missing partner.
            slots = [rows.COUNTS] * MAX_SEAM_COUNT + [self._slots[c][side] for c, side in axes]
            return [offset, *slots[-MAX_SEAM_COUNT:]]

        steps = self._steps[start:end].tolist()
        for step, depth in zip(steps, range(start, end), strict=True):
            corner = [(depth, 0), (depth, 1)]
            lines = [self._follow_line(seam, depth)[:seam_count] for seam in corner]
            spans = [(side, side + 1) for side in (0, 1) if lines[side]] + [(0, 2)] * all(lines)
            step[rows.ENDED_CORNER] = potentials.get_offset(corner, *spans)
            for side in (0, 1):
                if (target := self._neighbour_lists[depth][3 - side]) >= 0:
                    offset, far, near, _ = define_term((target, side), depth + 1)
                    step[rows.ADDED + side] = offset
                    step[rows.FAR_PARTNER + side], step[rows.NEAR_PARTNER + side] = far, near
                if len(line := lines[1 - side]) > 1:
                    spans = [(index, len(line)) for index in range(len(line) - 1)]
                    step[rows.ENDED_LINE + side] = potentials.get_offset(line[::-1], *spans)
                    if all(lines) and seam_count == MAX_SEAM_COUNT:
                        bend = [line[1], *corner]
                        step[rows.ENDED_BEND + side] = potentials.get_offset(bend, (0, 3))
        earlier = self._neighbours[start:, :2]
        terms = [
            define_term((start + index, side), start)
            for index, side in np.argwhere((earlier >= 0) & (earlier < start)).tolist()
        ]
        return StagePlan(
            np.array(steps, np.int32),
            np.array(terms, np.int32).reshape(-1, rows.TERM_SIZE),
            self._constraints[[*potentials.classes]],
            [*potentials.potentials.values()],
            potentials.entry_count,
        )

    def _follow_line(self, seam: Seam, depth: int, is_forward: bool = True) -> list[Seam]:
        """Return the seams in a line from or to `seam`, for as far as they are open at `depth`."""
        line: list[Seam] = []
        (cell, side), neighbours = seam, self._neighbour_lists
        while len(line) < MAX_SEAM_COUNT and 0 <= neighbours[cell][side] < depth <= cell:
            line.append((cell, side))
            cell = neighbours[cell][2 + side if is_forward else 1 - side]
        return line

    def _list_partners(self, seam: Seam, depth: int) -> list[Seam]:
        """Return the seams along the frontier, nearest first, that were open before `seam`."""
        line, neighbours = self._follow_line(seam, depth, is_forward=False), self._neighbour_lists
        first_cell, side = line[-1]
        partners = line[1:] + self._follow_line((first_cell, 1 - side), depth)
        opening_depth = neighbours[seam[0]][side]
        return [(cell, side) for cell, side in partners if neighbours[cell][side] < opening_depth]
