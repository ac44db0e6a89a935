"""Ends a run of any optimising method once its best board is proved optimal."""

import math
import time

from e2tui.search.context import SearchContext, TimeSlice
from e2tui.search.exact.backtracker import NODES_PER_PLACEMENT, PLACEMENTS_PER_TURN
from e2tui.search.exact.tree_size import estimate_smallest_tree

MAX_CHEAP_WORK, MAX_REGION_WORK = 1e7, 3e9
"""In placements: the cost of one budget of mismatches, and of a region's whole proof."""
WORK_PER_ROUND = 4 * PLACEMENTS_PER_TURN


class OptimalityProver:
    """Runs the backtracker beside a method while that is cheap, for at most half of the time.

    A method's result is its own, so the backtracker's board is submitted only for a region: a
    puzzle with held or mostly pinned cells. The beam search submits it too, in `ExactSolvers`.
    """

    def __init__(self, context: SearchContext, is_enabled: bool) -> None:
        self._context, self._backtracker, puzzle = context, context.backtracker, context.puzzle
        self._is_enabled, self._is_reported = is_enabled, False
        self._is_region = puzzle.is_region or 2 * len(puzzle.pins) > puzzle.cell_count
        max_work = MAX_REGION_WORK if self._is_region else MAX_CHEAP_WORK
        self._may_search = (
            is_enabled
            and not self._backtracker.is_done
            and estimate_smallest_tree(puzzle).node_count < NODES_PER_PLACEMENT * max_work
        )
        if self._may_search:
            self._backtracker.prepare()
        self._next_turn_time = 0.0

    @property
    def is_proved(self) -> bool:
        return self._is_enabled and self._backtracker.min_energy == self._context.best_energy

    @property
    def is_region_pending(self) -> bool:
        """Whether a region's proof is within reach, so that a run outlasts a method that ends."""
        is_searching = self._is_region and self._may_search and not self._backtracker.is_done
        return is_searching and self._is_cheap()

    def advance_alone(self, time_slice: TimeSlice) -> None:
        """Search for the whole slice, in place of a method that has ended."""
        self._backtracker.advance(time_slice.deadline, math.inf)
        self._backtracker.submit_optimal_board()

    def report_proof(self) -> None:
        """Add the reason to the context's notices, once."""
        if not self._is_reported:
            self._context.notices.append(self._backtracker.describe_proof())
        self._is_reported = True

    def take_turn(self, time_slice: TimeSlice) -> bool:
        """Search if a turn is due, and return whether it was."""
        backtracker, rounds, start_time = (
            self._backtracker,
            self._context.rounds,
            time.perf_counter(),
        )
        if not self._may_search or backtracker.is_done:
            return False
        if time_slice.end_round is None:
            if start_time < self._next_turn_time or not self._is_cheap():
                return False
            backtracker.advance(time_slice.deadline, math.inf)
            self._next_turn_time = 2 * time.perf_counter() - start_time
        elif rounds < backtracker.state.next_round:
            return False
        elif (
            not self._is_cheap() or backtracker.advance(math.inf, WORK_PER_ROUND) >= WORK_PER_ROUND
        ):
            backtracker.state.next_round = rounds + 1
        if self._is_region:
            backtracker.submit_optimal_board()
        return True

    def _is_cheap(self) -> bool:
        return self._backtracker.estimate_budget_work() < MAX_CHEAP_WORK or (
            self._is_region and self._backtracker.estimate_work() < MAX_REGION_WORK
        )
