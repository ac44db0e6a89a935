"""Counts perfect boards, up to rotating the whole board and exchanging identical pieces."""

from typing import NamedTuple

from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.exact.colour_balance import count_side_colours
from e2tui.search.exact.planning import plan_search
from e2tui.search.exact.state import LAYOUT_VERSION, SearchPlan, Subtree
from e2tui.search.exact.subtrees import SubtreeResult, SubtreeSearcher
from e2tui.search.exact.symmetry import select_canonical_boards

NODES_PER_CALL, SOLUTION_CELLS_PER_CALL = 4_000_000, 1 << 17


class SolutionCount(NamedTuple):
    solutions: int
    complete: bool
    nodes: int
    boards: list[Board]


class SubtreeCounter:
    """Finds each solution in exactly one subtree of `plan`."""

    def __init__(self, puzzle: Puzzle, plan: SearchPlan) -> None:
        self._searcher = SubtreeSearcher(puzzle, plan)
        self._tree_puzzles = [tree.puzzle for tree in self._searcher.trees]
        self._solutions_per_call = SOLUTION_CELLS_PER_CALL // puzzle.cell_count
        for root in plan.list_roots()[:1]:
            self._searcher.search(root, 0, 1)  # compiles

    def count(self, subtree: Subtree, max_solutions: int | None) -> SubtreeResult:
        """Search for some milliseconds, or until `max_solutions`."""
        capacity = min(max_solutions or self._solutions_per_call, self._solutions_per_call)
        result = self._searcher.search(subtree, NODES_PER_CALL, capacity)
        if not len(result.boards):
            return result
        boards = select_canonical_boards(result.boards, self._tree_puzzles, subtree.tree_index)
        return result._replace(boards=boards)


def plan_count(puzzle: Puzzle) -> tuple[SearchPlan, list[Subtree]]:
    """Return a plan and its subtrees, of which there are none if the colours exclude a solution."""
    is_impossible = count_side_colours(puzzle).min_mismatches > 0
    plan = SearchPlan((), 0, 0, 0.0, LAYOUT_VERSION) if is_impossible else plan_search(puzzle, 0, 0)
    return plan, plan.list_roots()


def count_solutions(
    puzzle: Puzzle, *, limit: int | None = None, max_nodes: int | None = None
) -> SolutionCount:
    """Count on the calling thread, up to `limit` solutions or about `max_nodes` nodes."""
    plan, pending = plan_count(puzzle)
    counter, node_count = SubtreeCounter(puzzle, plan), 0
    boards: list[Board] = []
    while pending and len(boards) != limit and (max_nodes is None or node_count < max_nodes):
        result = counter.count(pending.pop(), None if limit is None else limit - len(boards))
        pending += [result.remainder] if result.remainder else []
        boards += map(tuple, result.boards.tolist())
        node_count += result.node_count
    return SolutionCount(len(boards), not pending, node_count, boards)
