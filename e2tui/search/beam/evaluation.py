"""Turns the heuristic's weights into the tables from which the kernels compute values."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.composition import compute_piece_features
from e2tui.search.beam.estimate import compute_colour_features, convert_to_units
from e2tui.search.beam.fill_order import FillOrder
from e2tui.search.beam.frontier import FrontierPlanner, StagePlan
from e2tui.search.beam.heuristic import FEATURE_GROUPS
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.row import NAT
from e2tui.search.beam.lookahead import Lookahead
from e2tui.search.beam.placement_tables import PlacementTables

ENTRIES_PER_PLACEMENT = {3: 6, 2: 16}
"""For each number of seams in a potential, the table entries that one placement repays."""
MAX_REPAYING_COUNT = 125_000
"""More placements in a stage allow no larger tables, so that all wide passes have the same."""
_GROUP_ENDS = np.cumsum([len(group) for group in FEATURE_GROUPS]).tolist()
_GROUPS = [slice(*bounds) for bounds in zip([0, *_GROUP_ENDS], _GROUP_ENDS, strict=False)]
_BYTE_BITS = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.float32)


class ValueTables(NamedTuple):
    """The fields of `StageTables` that depend on the weights."""

    steps: NDArray[np.int32]
    estimates: NDArray[np.int32]
    merits: NDArray[np.int32]
    potentials: NDArray[np.int32]
    potential_stride: int
    terms: NDArray[np.int32]
    penalty: int


class Evaluator:
    def __init__(
        self,
        inventory: PieceInventory,
        order: FillOrder,
        tables: PlacementTables,
        group: tuple[int, ...],
    ) -> None:
        self._inventory, self._steps = inventory, tables.steps
        self._lookahead = Lookahead(inventory, order)
        self._planner = FrontierPlanner(inventory, order, tables)
        self._piece_features = compute_piece_features(inventory, np.array(group, np.int64))
        self._plans: dict[tuple[int, int, int], StagePlan] = {}
        self._estimate_key, self._estimates = b"", np.zeros(0, np.int32)
        # The kind of piece that each bit of the inventory counts, and how many copies.
        offsets, masks = inventory.kind_fields.astype(np.int64).T
        kinds, bits = np.nonzero(masks[:, None] >> np.arange(16) & 1)
        self._bit_indices = 8 * (offsets[kinds] - inventory.counter_bytes.start) + bits
        self._bit_pieces = inventory.kind_pieces[kinds]
        self._bit_copies = (1 << bits) // (masks & -masks)[kinds]

    def choose_seam_count(self, start: int, end: int, placement_count: float) -> int:
        """Return the most seams in a potential that `placement_count` placements repay, or 0."""
        potential_count = self._planner.estimate_potential_count(start, end)
        for seam_count, entries_per_placement in ENTRIES_PER_PLACEMENT.items():
            entry_count = potential_count * self._inventory.wildcard**seam_count
            if entry_count <= entries_per_placement * min(placement_count, MAX_REPAYING_COUNT):
                return seam_count
        return 0

    def _get_plan(self, start: int, end: int, seam_count: int) -> StagePlan:
        key = start, end, seam_count
        if key not in self._plans:
            self._plans[key] = self._planner.plan_stage(*key)
        return self._plans[key]

    def build_tables(
        self,
        start: int,
        end: int,
        weights: NDArray[np.float64],
        piece_noise: NDArray[np.float64] | float,
        unused: NDArray[np.float64] | None,
        seam_count: int | None,
    ) -> ValueTables:
        """Return the tables for the depths from `start` to `end`, under `weights` of `FEATURES`.

        `unused` is the share of states that have each piece left. Without it, potentials are zero.
        With it, each spans up to `seam_count` seams, by default as many as in the widest pass.
        """
        inventory, lookahead = self._inventory, self._lookahead
        inner, frame, piece, frontier, (dead_end, mismatch) = (weights[g] for g in _GROUPS)
        if unused is None:
            steps, terms = self._steps[start:end].copy(), np.zeros((0, rows.TERM_SIZE), np.int32)
            potentials, stride = np.zeros(256, np.int32), 0
        else:
            seam_count = seam_count or self.choose_seam_count(start, end, math.inf) or 2
            plan = self._get_plan(start, end, seam_count)
            steps, terms, stride = plan.steps.copy(), plan.terms, inventory.wildcard
            potentials = convert_to_units(lookahead.compute_potentials(plan, unused, frontier))
        steps[: len(self._steps) - start - 1, rows.DEAD_END_PENALTY] = max(
            round(-NAT * dead_end), 0
        )
        # A row loses the merit of each unused piece, by one term for each byte of its inventory.
        merits = convert_to_units(piece @ self._piece_features + piece_noise)
        byte_count = len(inventory.counter_bytes)
        bit_values = np.zeros((byte_count, 8), np.float32)
        bit_values.ravel()[self._bit_indices] = -merits[self._bit_pieces] * self._bit_copies
        merit_terms = np.full((byte_count, rows.TERM_SIZE), rows.COUNTS, np.int32)
        merit_terms[:, 0] = len(potentials) + 256 * np.arange(byte_count)
        merit_terms[:, -1] = inventory.counter_bytes
        return ValueTables(
            steps=steps,
            estimates=self._get_estimates(inner, frame),
            merits=np.repeat(merits, 4),
            potentials=np.append(potentials, (bit_values @ _BYTE_BITS).astype(np.int32)),
            potential_stride=stride,
            terms=np.vstack([terms, merit_terms]),
            penalty=round(-NAT * mismatch),
        )

    def _get_estimates(
        self, inner_weights: NDArray[np.float64], frame_weights: NDArray[np.float64]
    ) -> NDArray[np.int32]:
        inventory, key = self._inventory, inner_weights.tobytes() + frame_weights.tobytes()
        if key != self._estimate_key:
            features = compute_colour_features(inventory.max_supply, inventory.span)
            parts = [
                weights.astype(np.float32) @ features[:, : (max_supply + 1) * inventory.span]
                for weights, max_supply in zip(
                    (inner_weights, frame_weights), inventory.max_supplies, strict=True
                )
            ]
            self._estimate_key, self._estimates = key, convert_to_units(np.concatenate(parts))
        return self._estimates
