"""Decides which beam to run, when a new one takes over, and how wide its passes are."""

import math

import numpy as np
from msgspec.structs import replace

from e2tui.puzzle.model import EMPTY
from e2tui.search.beam.fill_order import choose_fill_order
from e2tui.search.beam.problem import define_beam, fix_tiles
from e2tui.search.beam.start_board import (
    choose_fixed_tiles,
    count_matches_by_cell,
    find_forced_corner,
)
from e2tui.search.beam.state import BeamDefinition, BeamKind, StreamingBeam
from e2tui.search.context import RandomStream, SearchContext
from e2tui.search.exact.solvers import ExactSolvers
from e2tui.search.state import BeamState

FIRST_PASS_PLACEMENTS = 1_000_000
PASS_GROWTH, RESTART_GROWTH = 6, 3
"""The factors on the width from one pass to the next, and from one bounded beam to the next."""
SLOW_GROWTH, SLOW_GROWTH_RATIO = 2, 30
"""Beyond this multiple of the first width, a pass takes long enough to delay the next board."""
MIN_PASSES_LEFT = 20
"""If the time left allows fewer than this many of the next pass, passes take their full width."""
UNLIMITED_WIDTH = 2**40
NEARLY_SOLVED_MISMATCHES = 4
SOFT_SCORE_MARGIN = 2
"""Boards this far below the best are still completed, since they count in the soft score."""
NARROW_ORDER_RATIO = 3000
"""A beam seeks the solution if it places one part in so many of what a complete search would."""


class BeamPlanner:
    """One beam normally widens without end.

    Bounded beams follow each other where a new corner may help more than width: with --width, on a
    start board that is still unbeaten, and near a solution.
    """

    def __init__(self, context: SearchContext, state: BeamState, solvers: ExactSolvers) -> None:
        self._context, self._state, self._solvers = context, state, solvers
        cell_count = context.puzzle.cell_count
        self._first_width: int = math.ceil(FIRST_PASS_PLACEMENTS / max(cell_count, 256) ** 1.25)
        """Narrow enough for a board within a second, on any size."""
        colour_counts = np.bincount(context.puzzle.tile_colours[::4].ravel())
        self._has_odd_colour = bool((colour_counts % 2).any())
        start = state.start
        self._start_score = (
            context.puzzle.compute_score(start) if start and EMPTY not in start else None
        )

    @property
    def best_mismatches(self) -> int:
        best = self._state.best
        return self._context.puzzle.max_score - (best.score if best else -1)

    @property
    def _is_nearly_solved(self) -> bool:
        return self.best_mismatches <= NEARLY_SOLVED_MISMATCHES

    def get_max_mismatches(self, next_width: float) -> int:
        """Near a solution, only boards that would beat the best are worth their slots."""
        if not self._is_nearly_solved:
            # A much wider pass will beat the best, so boards below it add little to the soft score.
            is_much_wider = next_width >= PASS_GROWTH * self._state.width
            allowed = self.best_mismatches + (0 if is_much_wider else SOFT_SCORE_MARGIN)
            keep_score, max_score = self._context.settings.keep, self._context.puzzle.max_score
            return allowed if keep_score is None else max(allowed, max_score - keep_score)
        allowed = self.best_mismatches - 1
        # One mismatch would leave two colours with an odd number of sides.
        return 0 if allowed == 1 and not self._has_odd_colour else allowed

    def get_steered_limits(self, beam: StreamingBeam, best_score: int | None) -> tuple[int, int]:
        """Return the largest pass width and the most mismatches for a heated or cooled `beam`.

        It starts narrow and completes boards near its own `best_score`, to show a score at once.
        """
        max_score = self._context.puzzle.max_score
        max_width = max((PASS_GROWTH - 1) * beam.summary.width, self._first_width)
        return max_width, max_score - (0 if best_score is None else best_score - SOFT_SCORE_MARGIN)

    def choose_pass_width(self, affordable_width: float | None) -> int:
        """`affordable_width` is what the time left allows: None while the speed is unknown."""
        fixed_width, state = self._context.settings.width, self._state
        if fixed_width is not None:
            # A wide pass takes long, so a narrow one gives a first board.
            is_first = not state.passes and fixed_width >= MIN_PASSES_LEFT * self._first_width
            return self._first_width if is_first else fixed_width
        if not state.passes or affordable_width is None or self._solvers.hint:
            return self._first_width
        is_slow = state.width > SLOW_GROWTH_RATIO * self._first_width
        width = (SLOW_GROWTH if is_slow else PASS_GROWTH) * state.width
        if self._is_nearly_solved or affordable_width <= MIN_PASSES_LEFT * width:
            return UNLIMITED_WIDTH
        return width

    def is_obsolete(self, beam: StreamingBeam, next_width: float) -> bool:
        """Return whether another beam should replace `beam` before it reaches its target."""
        if self._context.settings.width is not None or not beam.summary.width:
            return False
        if beam.target_width is None and self._is_nearly_solved:
            return True
        kind = self._choose_kind(max(beam.summary.width, next_width))
        return kind != beam.kind and (kind, beam.kind) != (BeamKind.FULL, BeamKind.NARROW)

    def create_beam(
        self, previous_width: int, next_width: float, penalty_scale: float = 1.0
    ) -> StreamingBeam:
        """`previous_width` is the effective width of the beam that ends, if any."""
        target_width = self._context.settings.width
        restart_width = max(RESTART_GROWTH * previous_width, self._first_width)
        if target_width is None and self._is_nearly_solved:
            target_width = restart_width
        kind = self._choose_kind(target_width or max(next_width, previous_width))
        if self._context.settings.width is None and kind in (BeamKind.HINT, BeamKind.REGROW):
            target_width = self._first_width if kind == BeamKind.HINT else restart_width
        definition = replace(self._define_beam(kind), penalty_scale=penalty_scale)
        return StreamingBeam(kind, definition, target_width)

    def _choose_kind(self, width: float) -> BeamKind:
        best, start_score = self._state.best, self._start_score
        if self._solvers.hint:
            return BeamKind.HINT
        # A full start board that has been beaten no longer constrains the beam.
        if self._state.start and not (
            best and start_score is not None and best.score > start_score
        ):
            return BeamKind.REGROW
        placement_count = width * self._context.puzzle.cell_count
        is_tight = self._solvers.tree_size.node_count < NARROW_ORDER_RATIO * placement_count
        return BeamKind.NARROW if is_tight else BeamKind.FULL

    def _define_beam(self, kind: BeamKind) -> BeamDefinition:
        context, state, puzzle = self._context, self._state, self._context.puzzle
        rng = context.create_rng(RandomStream.COMPOSE, state.passes)
        if kind == BeamKind.NARROW:
            return define_beam(puzzle, self._solvers.tree_size.order, rng, use_composition=False)
        start = {BeamKind.HINT: self._solvers.hint, BeamKind.REGROW: state.start}.get(kind)
        # As a pin, a forced corner is seen by the look-ahead, and does not decide the orientation.
        forced_tiles = () if start else find_forced_corner(puzzle)
        cell_weights = 4 * (np.array(fix_tiles(puzzle, forced_tiles).pinned_board) != EMPTY)
        if start:
            cell_weights += count_matches_by_cell(puzzle, start)
        order = choose_fill_order(puzzle, cell_weights, rng)
        keeps_all = kind == BeamKind.HINT or not state.passes
        return define_beam(
            puzzle,
            order,
            rng,
            use_composition=context.settings.composition and kind != BeamKind.HINT,
            fixed_tiles=choose_fixed_tiles(puzzle, start, order.cells, keeps_all)
            if start
            else forced_tiles,
        )
