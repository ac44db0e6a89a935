"""The exact solvers that run between beam passes, on highly constrained puzzles."""

from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.context import RandomStream, SearchContext
from e2tui.search.exact.backtracker import Backtracker
from e2tui.search.exact.belief_propagation import BeliefPropagation
from e2tui.search.exact.tree_size import estimate_smallest_tree
from e2tui.search.state import BeamState

MIN_PINNED_FRACTION, MIN_PINS = 0.08, 6
"""With fewer pins than either of these, belief propagation stays inconclusive."""
MAX_CLASHES_PER_PIN = 0.15
"""With more mismatches between pins, they belong to no solution that could be inferred."""
MIN_HINT_CONFIDENCE = 0.5
"""The confidence above which the inferred board is the start of a pass."""
MAX_TREE_TO_BUDGET_RATIO = 20
"""A run backtracks if that is expected to take at most this many times the run's placements."""
LIKELY_TREE_TO_BUDGET_RATIO, LIKELY_WORK_FACTOR = 3, 20
"""Below this ratio a perfect board is in reach, and its search gets so many passes' work."""
UNLIMITED_RUN_PLACEMENTS = 1e11
"""The work expected of a run with no limit, once the first passes have failed: about an hour."""
MAX_TREE_NODES = 1e16


def is_heavily_pinned(puzzle: Puzzle) -> bool:
    return len(puzzle.pins) >= max(MIN_PINNED_FRACTION * puzzle.cell_count, MIN_PINS)


class ExactSolvers:
    """Belief propagation runs first, once. The backtracker then runs before each pass."""

    def __init__(self, context: SearchContext, inventory: PieceInventory, state: BeamState) -> None:
        self._context, self._state, puzzle = context, state, context.puzzle
        self.tree_size = estimate_smallest_tree(puzzle)
        self._beliefs: BeliefPropagation | None = None
        self._backtracker: Backtracker | None = None
        if context.settings.width is None and len(inventory.free_pieces):
            has_few_clashes = inventory.pinned_mismatches <= MAX_CLASHES_PER_PIN * len(puzzle.pins)
            if is_heavily_pinned(puzzle) and has_few_clashes and not state.inferred:
                rng = context.create_rng(RandomStream.INFER, state.passes)
                self._beliefs = BeliefPropagation(inventory, rng)
            if self.tree_size.node_count < MAX_TREE_NODES:
                self._backtracker = context.backtracker
                self._backtracker.prepare()
        self.hint: Board | None = None
        """A partial board for the next pass to complete."""
        self._remaining_work, self._passes = 0.0, state.passes

    @property
    def is_inferring(self) -> bool:
        return self._beliefs is not None or self.hint is not None

    @property
    def current(self) -> BeliefPropagation | Backtracker | None:
        if not self._state.passes or self.hint:  # a pass runs first, to give a full board
            return None
        return self._beliefs or (self._backtracker if self._remaining_work > 0 else None)

    def finish_inference(self) -> None:
        """Record that a pass has completed the hint, so that a resumed run keeps its beam."""
        self.hint, self._state.inferred = None, True

    def allocate_work(self, next_pass_work: float, expected_work: float) -> None:
        """Set the backtracker's budget from the placements of the next pass and of the run."""
        if self._backtracker is None or self._passes >= self._state.passes:
            return
        self._passes, limits = self._state.passes, self._context.limits
        if limits.seconds is None and limits.rounds is None:
            expected_work = max(expected_work, UNLIMITED_RUN_PLACEMENTS)
        ratio = self._backtracker.estimate_work() / (self._state.placements + expected_work)
        is_likely = ratio < LIKELY_TREE_TO_BUDGET_RATIO and not self._backtracker.min_energy
        factor = LIKELY_WORK_FACTOR if is_likely else ratio < MAX_TREE_TO_BUDGET_RATIO
        self._remaining_work = factor * next_pass_work

    def advance(self, deadline: float, max_work: float) -> int:
        """Advance the current solver, and return the work done, in placements."""
        work = 0
        if beliefs := self._beliefs:
            work = beliefs.advance(deadline, max_work)
            if beliefs.is_done:
                self._beliefs = None
                self.hint = beliefs.board if beliefs.progress > MIN_HINT_CONFIDENCE else None
                self._state.inferred = self.hint is None
        elif backtracker := self._backtracker:
            work = backtracker.advance(deadline, min(max_work, self._remaining_work))
            # Each budget of mismatches has its own cost, so a new one waits for a new allocation.
            self._remaining_work = 0 if backtracker.is_at_root else self._remaining_work - work
            backtracker.submit_optimal_board()
            self._state.backtracked = backtracker.state.min_mismatches > 0
        return work
