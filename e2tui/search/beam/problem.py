"""A beam's definition, expanded into the stages and tables that its passes run on."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from e2tui.errors import UserError
from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.beam import composition
from e2tui.search.beam.backend import KEPT_SHARE, MAX_KEPT_FACTOR
from e2tui.search.beam.evaluation import Evaluator
from e2tui.search.beam.fill_order import FillOrder, orient_grid
from e2tui.search.beam.heuristic import FEATURES, HEURISTIC, Heuristic
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels.tables import MAX_STAGE_LENGTH, StageTables
from e2tui.search.beam.placement_tables import OptionLists, build_placement_tables
from e2tui.search.beam.state import BeamDefinition
from e2tui.search.beam.widths import compute_width_factors, compute_width_features
from e2tui.search.exact.tree_size import estimate_log_branching

WEIGHT_LEVEL_COUNT = 32
"""Shares are rounded to this many levels, so that a large board's stages share their estimates."""
MIN_KEPT_COUNT = 1024
"""Up to this many states, a stage keeps its whole last layer."""
FIRST_STAGE_LENGTH = 4
"""The first stage is short, as it has only one parent, and so one task."""
MAX_ROOT_DEPTH = 32
"""Each root pass selects its first cells on its own, with noise that sets it apart."""


class Stage(NamedTuple):
    start: int
    end: int
    """The range of depths that the stage fills."""
    width_factors: NDArray[np.float64]
    """The width of each of its layers, as a multiple of the nominal width."""
    weights: NDArray[np.float64]
    """The weight of each of the heuristic's features."""

    def get_layer_widths(self, nominal_width: float) -> NDArray[np.float64]:
        widths = self.width_factors * nominal_width
        kept_count = min(KEPT_SHARE * widths[-1], MAX_KEPT_FACTOR * nominal_width)
        widths[-1] = max(kept_count, min(widths[-1], MIN_KEPT_COUNT))
        return widths


def fix_tiles(puzzle: Puzzle, fixed_tiles: tuple[tuple[int, int], ...]) -> Puzzle:
    """Return `puzzle` with more pins."""
    return replace(puzzle, pins=puzzle.pins + fixed_tiles) if fixed_tiles else puzzle


def compute_penalty(definition: BeamDefinition, filled_share: float) -> float:
    """Return β, the cost of a mismatch when `filled_share` of the board is filled."""
    return -definition.penalty_scale * float(
        np.interp(filled_share, HEURISTIC.shares, HEURISTIC.weights["mismatch"])
    )


def define_beam(
    puzzle: Puzzle,
    order: FillOrder,
    rng: np.random.Generator,
    *,
    use_composition: bool = True,
    fixed_tiles: tuple[tuple[int, int], ...] = (),
    heuristic: Heuristic = HEURISTIC,
) -> BeamDefinition:
    group = []
    if use_composition:
        inventory = PieceInventory(fix_tiles(puzzle, fixed_tiles))
        group = sorted(composition.anneal_group(inventory, heuristic.saved_shares, rng).tolist())
    return BeamDefinition(
        order.orientation, tuple(order.grid_indices.tolist()), fixed_tiles, group=tuple(group)
    )


def _check_grid_indices(definition: BeamDefinition, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Kernels check no bounds, so a stored definition must be a valid one."""
    indices, cell_count = np.array(definition.grid_indices, np.int64), math.prod(shape)
    has_valid_group = set(definition.group) <= set(range(cell_count))
    if has_valid_group and np.array_equal(np.sort(indices), range(cell_count)):
        depths = np.argsort(indices).reshape(shape)
        if (np.diff(depths, axis=0) > 0).all() and (np.diff(depths, axis=1) > 0).all():
            return indices
    raise UserError("the stored fill order of the beam search does not fit the puzzle")


class BeamProblem:
    """The stages do not depend on a pass's width, so any pass can continue any other's states."""

    def __init__(
        self,
        puzzle: Puzzle,
        definition: BeamDefinition,
        count_type: Any = None,
        *,
        heuristic: Heuristic = HEURISTIC,
        stage_length: int = MAX_STAGE_LENGTH,
    ) -> None:
        self.definition = definition
        self.inventory = PieceInventory(fix_tiles(puzzle, definition.fixed_tiles), count_type)
        grid = orient_grid(puzzle, definition.orientation)
        order = grid.build_order(_check_grid_indices(definition, grid.grid.shape))
        self.tables = build_placement_tables(self.inventory, order)
        self.tile_colours = np.ascontiguousarray(puzzle.tile_colours[:, order.sides])
        """The colours of each tile, in the fill order's orientation."""
        self.evaluator = Evaluator(self.inventory, order, self.tables, definition.group)
        self.option_lists = OptionLists(self.inventory, self.tables)
        """The lists of the one pass that runs at a time."""
        self.depth = len(self.tables.cells)
        self.root_depth = min(MAX_ROOT_DEPTH, self.depth // 2)
        log_branching = estimate_log_branching(self.inventory.puzzle, order)
        self.width_features = compute_width_features(log_branching)
        boundaries = self._find_boundaries(stage_length)
        self.stages = self._build_stages(boundaries, heuristic)
        self.stage_shares = np.array([s.start + s.end for s in self.stages]) / (2 * self.depth)
        """The filled share of the board in the middle of each stage."""
        self.stage_work = np.array([s.width_factors.sum() for s in self.stages])
        """The placements of each stage for each unit of width."""

    def find_stage_index(self, depth: int) -> int:
        starts = [stage.start for stage in self.stages]
        if depth not in starts:
            raise UserError(f"the beam search has no stage that starts at depth {depth}")
        return starts.index(depth)

    def build_boards(self, paths: NDArray[np.int16]) -> list[Board]:
        return self.inventory.build_boards(self.tables.cells, paths)

    def build_stage_tables(
        self,
        stage: Stage,
        max_mismatches: int,
        unused: NDArray[np.float64] | None = None,
        piece_noise: NDArray[np.float64] | float = 0.0,
        seam_count: int | None = None,
    ) -> StageTables:
        """The last three parameters are those of `Evaluator.build_tables`."""
        inventory = self.inventory
        values = self.evaluator.build_tables(
            stage.start, stage.end, stage.weights, piece_noise, unused, seam_count
        )
        return StageTables(
            **values._asdict(),
            options=self.option_lists.options,
            list_bounds=self.option_lists.bounds,
            probes=self.option_lists.probes,
            count_prototype=inventory.count_type(0),
            wildcard=inventory.wildcard,
            row_bytes=inventory.row_bytes,
            max_mismatches=max_mismatches - inventory.pinned_mismatches,
        )

    def _find_boundaries(self, stage_length: int) -> list[int]:
        boundaries = {0}
        first_depth = min(FIRST_STAGE_LENGTH, stage_length, self.root_depth)
        for start, end in pairwise((first_depth, self.root_depth, self.depth)):
            stage_count = math.ceil((end - start) / stage_length)
            boundaries.update(np.linspace(start, end, stage_count + 1).astype(int).tolist())
        return sorted(boundaries)

    def _build_stages(self, boundaries: list[int], heuristic: Heuristic) -> list[Stage]:
        shares = np.convolve(boundaries, (0.5, 0.5), "valid") / self.depth
        levels = (np.floor(WEIGHT_LEVEL_COUNT * shares) + 0.5) / WEIGHT_LEVEL_COUNT
        weights = heuristic.get_interpolation(levels) @ heuristic.get_weight_matrix()
        weights[:, FEATURES.index("mismatch")] *= self.definition.penalty_scale
        factors = np.split(compute_width_factors(self.width_features, heuristic), boundaries[1:-1])
        return list(map(Stage, boundaries, boundaries[1:], factors, weights))
