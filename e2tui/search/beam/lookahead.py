"""Looking ahead: how well the unused pieces suit the colours along a partial board's frontier.

The states of a pass have mostly the same pieces left, so tiles are counted once for each stage, in
the average inventory. A factor of several seams compares the ways to tile their cells with the
number that its parts predict. A cell next to a pin counts only the tiles that match the pin.
"""

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import GREY
from e2tui.search.beam.fill_order import FillOrder
from e2tui.search.beam.frontier import MAX_SEAM_COUNT, RIM, Factor, Shape, StagePlan
from e2tui.search.beam.heuristic import CHAIN_FEATURES, SEAM_FEATURES
from e2tui.search.beam.inventory import PieceInventory, find_inward_sides
from e2tui.search.beam.kernels.tables import count_tiles

PIN_MISMATCH_WEIGHT = 0.02
ANY_OFFSET, MANY_OFFSET = 0.2, 1.0
"""Offsets in the logarithms of counts. They stand for the tiles that fit with a mismatch."""

type Table = NDArray[np.float32]


class Lookahead:
    """Sides are up, left, right and down in the fill order's orientation."""

    def __init__(self, inventory: PieceInventory, order: FillOrder) -> None:
        self._size = inventory.wildcard
        self._colours = inventory.puzzle.tile_colours[:, list(order.sides)].astype(np.int64)
        self._is_supply = ~_find_oriented_inward_sides(self._colours == GREY)

    def compute_potentials(
        self, plan: StagePlan, unused: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> Table:
        """`unused` is the share of states that have each piece left.

        `weights` are those of `FRONTIER_FEATURES`.
        """
        size, factors = self._size, self._compute_factors(plan, unused, weights)
        entries = np.zeros(plan.entry_count, np.float32)
        for start, seam_count, summands in plan.potentials:
            table = entries[start : start + size**seam_count].reshape([size] * seam_count)
            for factor, axes in summands:
                other_axes = [axis for axis in range(seam_count) if axis not in axes]
                view = table.transpose(*other_axes, *axes)
                view += factors[factor]
        return entries

    def _compute_factors(
        self, plan: StagePlan, unused: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> dict[Factor, Table]:
        size, class_count = self._size, len(plan.constraints)
        has_triples = any(each.seam_count == MAX_SEAM_COUNT for each in plan.potentials)
        counts = np.zeros((2 * class_count, 3, size, size), np.float32)
        transfers = np.zeros((class_count * has_triples, 2, size, size, size), np.float32)
        constraints = np.vstack([plan.constraints, np.minimum(plan.constraints, GREY)])
        tile_weights = np.repeat(unused, 4)
        count_tiles(
            self._colours, tile_weights, constraints, PIN_MISMATCH_WEIGHT, counts, transfers
        )
        seam_weights, chain_weights = np.split(weights, [len(SEAM_FEATURES)])
        seams = self._compute_seam_values(plan.constraints, counts, unused, seam_weights)
        weights_by_name = dict(zip(CHAIN_FEATURES, chain_weights.tolist(), strict=True))
        is_frame = (plan.constraints == RIM).any(1).tolist()

        def compute_factor(shape: Shape, side: int, classes: tuple[int, ...]) -> Table:
            if shape == Shape.SEAM:
                return np.asarray(seams[classes[0], side])
            suffixes = [
                "",
                *[", on the frame"] * any(is_frame[each] for each in classes),
                *[", in a column"] * side,
            ]
            measure_weights = (
                sum(weights_by_name.get(f"{shape}: {measure}{suffix}", 0) for suffix in suffixes)
                for measure in ("any", "many", "expected")
            )
            # Chains of tiles are counted from the last cell, by the colour that enters them.
            chains = counts[classes[-1], 0] if side else counts[classes[-1], 0].T
            if shape in (Shape.BEND, Shape.LINE):
                chains = transfers[classes[-2], side] @ chains
            if shape in (Shape.PAIR, Shape.LINE):
                chains = counts[classes[0], 1 + side] @ chains
            values = _weigh_counts(chains, *measure_weights)
            # So far the middle of three seams is the first axis.
            return values.swapaxes(0, 1) if values.ndim == MAX_SEAM_COUNT else values

        factors = {factor for potential in plan.potentials for factor, _ in potential.summands}
        return {factor: compute_factor(*factor) for factor in factors}

    def _compute_seam_values(
        self,
        constraints: NDArray[np.int64],
        counts: Table,
        unused: NDArray[np.float64],
        weights: NDArray[np.float64],
    ) -> Table:
        """Return a value for each class, its upper and left side, and each colour."""
        by_tiles, by_supply, (by_pins,) = np.split(weights, (3, 6))
        supply = np.bincount(
            self._colours[::4].ravel(), (self._is_supply[::4] * unused[:, None]).ravel(), self._size
        )
        # Each side's colours, among the tiles that match the pins and among all that fit the rim.
        pinned, free = np.split(counts[:, 1:].sum(3), 2)
        pinned *= free.sum(2, keepdims=True) / (pinned.sum(2, keepdims=True) + 1e-9)
        # A seam's type is 0 if it is inner, 1 if inward, and 2 if along the frame.
        is_rim = constraints == RIM
        types = (2 * is_rim.any(1)[:, None] - _find_oriented_inward_sides(is_rim))[:, :2, None]
        values = by_tiles[types] * np.log(free + 0.3) + by_supply[types] * np.log1p(supply)
        values += by_pins * np.log((pinned + 0.1 * free + 0.01) / (1.1 * free + 0.01))
        return np.asarray(values, np.float32)


def _weigh_counts(counts: Table, by_any: float, by_many: float, by_expected: float) -> Table:
    """Weigh two measures of the counts' excess over their expectation, and that expectation."""
    expected = _compute_expectation(counts)
    values: Table = np.log((counts + MANY_OFFSET) / (expected + MANY_OFFSET))
    values *= by_many
    if by_any or by_expected:
        values += by_any * np.log(counts + ANY_OFFSET)
        values += (by_expected - by_any) * np.log(expected + ANY_OFFSET)
    return values


def _compute_expectation(counts: Table) -> Table:
    """Return tables with the same row and column sums, in which the two colours are independent."""
    row_sums, column_sums = counts.sum(-1, keepdims=True), counts.sum(-2, keepdims=True)
    expected: Table = row_sums / (row_sums.sum(-2, keepdims=True) + 1e-9) * column_sums
    return expected


def _find_oriented_inward_sides(is_grey: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Like `find_inward_sides`, for sides in the order up, left, right, down."""
    return find_inward_sides(is_grey[:, [0, 1, 3, 2]])[:, [0, 1, 3, 2]]
