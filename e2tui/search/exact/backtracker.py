"""Finds an optimal board, and proves it so, by iterative deepening on the number of mismatches."""

import math
import time

from e2tui.puzzle.model import Board
from e2tui.search.context import RandomStream, SearchContext
from e2tui.search.exact.colour_balance import count_side_colours
from e2tui.search.exact.estimate import estimate_search
from e2tui.search.exact.state import LAYOUT_VERSION, ProofState, SearchPlan
lazy from e2tui.search.exact.planning import plan_search
lazy from e2tui.search.exact.subtrees import SubtreeResult, SubtreeSearcher

QUEUE_LENGTH, SUBTREES_PER_THREAD = 128, 4
"""Subtrees take turns in a queue, so the thread count cannot change which one finishes first."""
PLACEMENTS_PER_TURN = 100_000
NODES_PER_PLACEMENT, BUDGETED_NODES_PER_PLACEMENT = 8, 2
"""The nodes that take as long as a placement of the beam search, without and with mismatches."""
GROWTH_PER_MISMATCH = 4
"""A low estimate of the factor by which one more mismatch enlarges the tree."""
MAX_LOG10_WORK = 100
MAX_PROOF_GAP, MAX_CELLS_FOR_ANY_GAP = 6, 49
"""On more free cells than this, a proof waits until the best is this close to the lower bound."""


class Backtracker:
    """Its work is measured in placements of the beam search."""

    name = "backtracking"

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self.state = context.get_state("proof", ProofState, ProofState)
        self._balance = count_side_colours(context.puzzle)
        self._min_counted_mismatches = self._balance.forced_mismatches
        self._searcher: SubtreeSearcher | None = None
        self._log10_solutions = 0.0
        if self.state.plan and self.state.plan.layout_version != LAYOUT_VERSION:
            self.state.plan = None
        if self.state.plan:
            self.state.plan.check_subtrees(context.puzzle, self.state.pending)

    @property
    def min_energy(self) -> int:
        """The proved lower bound on the mismatches of any board."""
        return self._balance.pinned_mismatches + self._budget

    @property
    def is_done(self) -> bool:
        return self.state.optimal_board is not None or self.min_energy == self._context.best_energy

    @property
    def is_proof_remote(self) -> bool:
        """Whether so many budgets are left that planning the next one would waste its time."""
        context = self._context
        free_cell_count = context.puzzle.cell_count - len(context.puzzle.pins)
        is_far = context.best_energy - self.min_energy > MAX_PROOF_GAP
        return is_far and self.state.min_mismatches > 0 and free_cell_count > MAX_CELLS_FOR_ANY_GAP

    @property
    def is_at_root(self) -> bool:
        """Whether the search of the current budget of mismatches has yet to start."""
        return not self.state.node_count

    @property
    def progress(self) -> float:
        log10_nodes = self.state.plan.log10_nodes if self.state.plan else 0
        return min(self.state.node_count * 10**-log10_nodes, 0.99)

    @property
    def board(self) -> Board:
        """The optimal board, or else the partial board of the next subtree."""
        if self._searcher is None or not self.state.pending:
            return self.state.optimal_board or self._context.puzzle.pinned_board
        return self._searcher.build_partial_board(self.state.pending[0])

    @property
    def _budget(self) -> int:
        budget = max(self.state.min_mismatches, self._min_counted_mismatches)
        # A single mismatch would unbalance two colours.
        return 2 if budget == 1 and not self._min_counted_mismatches else budget

    @property
    def _nodes_per_placement(self) -> int:
        return BUDGETED_NODES_PER_PLACEMENT if self._budget else NODES_PER_PLACEMENT

    def describe_proof(self) -> str:
        """Return why no board has fewer than `min_energy` mismatches."""
        puzzle, balance = self._context.puzzle, self._balance
        top_score = puzzle.max_score - balance.pinned_mismatches
        reasons = []
        if balance.pinned_mismatches:
            tiles = "held tiles" if puzzle.is_region else "pinned tiles"
            reasons.append(f"mismatches between {tiles} rule out more than {top_score}")
        if forced := self._min_counted_mismatches:
            reasons.append(f"colour parity rules out more than {top_score - forced}")
        if (searched := self.state.min_mismatches) > forced:
            reasons.append(f"exhaustive search rules out more than {top_score - searched}")
        if self._budget > max(searched, forced):
            reasons.append(f"colour parity rules out {top_score - searched}")
        score = puzzle.max_score - self.min_energy
        scope = " with these pins" * bool(puzzle.pins)
        if puzzle.is_region:
            scope = " for this region, with every other cell held"
        return f"{score} is optimal{scope}: {'; '.join(reasons)}"

    def prepare(self) -> SearchPlan:
        """Plan the search of the current budget. The first call compiles the kernels."""
        context, state = self._context, self.state
        if state.plan is None:
            seed = int(context.create_rng(RandomStream.BACKTRACK).integers(2**31))
            state.plan, self._searcher = plan_search(context.puzzle, self._budget, seed), None
            state.pending, state.node_count = state.plan.list_roots(), 0
        if self._searcher is None:
            self._searcher = SubtreeSearcher(context.puzzle, state.plan)
            self._searcher.search(state.plan.list_roots()[0], 0, 1)
            if not self._budget and self.estimate_budget_work() > PLACEMENTS_PER_TURN:
                self._log10_solutions = max(estimate_search(context.puzzle).log10_solutions, 0)
        return state.plan

    def estimate_budget_work(self) -> float:
        """Return the work to search the current budget. It is never less than the work so far."""
        if self.is_proof_remote:
            return math.inf
        node_count = 10 ** min(self.prepare().log10_nodes, MAX_LOG10_WORK)
        return max(node_count, self.state.node_count) / self._nodes_per_placement

    def estimate_work(self) -> float:
        """Return the expected work to find a perfect board, or else to prove the best optimal."""
        if self.is_done:
            return 0.0
        if not self._budget:
            return self.estimate_budget_work() / 10 ** min(self._log10_solutions, MAX_LOG10_WORK)
        budget_count = min(self._context.best_energy - self.min_energy, MAX_LOG10_WORK)
        return self.estimate_budget_work() * math.pow(GROWTH_PER_MISMATCH, budget_count - 1)

    def advance(self, deadline: float, max_work: float) -> int:
        """Search until `deadline`, `max_work` or the end of the current budget. Return the work."""
        if self.is_done:
            return 0
        self.prepare()
        state, work = self.state, 0
        while state.pending and work < max_work:
            turn_count = math.ceil(min((max_work - work) / PLACEMENTS_PER_TURN, QUEUE_LENGTH))
            for result in self._search_next_subtrees(turn_count):
                work += result.node_count // self._nodes_per_placement + 1
                self._apply_result(result)
                if not state.pending or work >= max_work:
                    break
            if time.perf_counter() > deadline:
                break
        return work

    def submit_optimal_board(self) -> None:
        if self.state.optimal_board is not None:
            self._context.submit_board(self.state.optimal_board, "backtracker")

    def _search_next_subtrees(self, max_count: int) -> list[SubtreeResult]:
        context, searcher = self._context, self._searcher
        assert searcher is not None
        subtrees = self.state.pending[: min(max_count, SUBTREES_PER_THREAD * context.threads)]
        max_nodes, results = PLACEMENTS_PER_TURN * self._nodes_per_placement, {}

        def search_subtree(index: int) -> None:
            results[index] = searcher.search(subtrees[index], max_nodes, 1)

        context.run_parallel(search_subtree, range(len(subtrees)))
        return [results[index] for index in range(len(subtrees))]

    def _apply_result(self, result: SubtreeResult) -> None:
        """Replace the first pending subtree with what `result` leaves of it."""
        state = self.state
        del state.pending[0]
        state.node_count += result.node_count
        if len(result.boards):
            state.optimal_board, state.pending = tuple(result.boards[0].tolist()), []
        elif remainder := result.remainder:
            state.pending += remainder.split() if len(state.pending) < QUEUE_LENGTH else [remainder]
        elif not state.pending:
            state.min_mismatches, state.plan, state.node_count = self._budget + 1, None, 0
