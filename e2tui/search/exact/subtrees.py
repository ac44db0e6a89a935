"""Searches the subtrees of a plan. Each search is a pure function, so any thread can repeat it."""

from queue import Empty, SimpleQueue
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.exact.kernels.backtracking import Workspace, search_subtree
from e2tui.search.exact.planning import build_tree
from e2tui.search.exact.state import SearchPlan, Subtree


class SubtreeResult(NamedTuple):
    remainder: Subtree | None
    node_count: int
    boards: NDArray[np.int64]
    """One row for each solution."""


class SubtreeSearcher:
    def __init__(self, puzzle: Puzzle, plan: SearchPlan) -> None:
        self.trees = [build_tree(puzzle, s, plan.max_mismatches, plan.seed) for s in plan.trees]
        self._idle_workspaces: list[SimpleQueue[Workspace]] = [SimpleQueue() for _ in self.trees]

    def search(self, subtree: Subtree, max_nodes: int, max_solutions: int) -> SubtreeResult:
        """Search until about `max_nodes` nodes or exactly `max_solutions` solutions."""
        tree, workspaces = self.trees[subtree.tree_index], self._idle_workspaces[subtree.tree_index]
        solutions = np.empty((max_solutions, len(tree.order)), np.uint16)
        if not len(tree.order):
            return SubtreeResult(None, 0, tree.build_boards(solutions[:1]))
        path = np.zeros(len(tree.order), np.uint16)
        path[: len(subtree.path)] = subtree.path
        try:
            workspace = workspaces.get_nowait()
        except Empty:
            workspace = tree.create_workspace()
        fixed_length = subtree.fixed_length
        length, node_count, solution_count = search_subtree(
            tree.tables, workspace, path, len(subtree.path), fixed_length, max_nodes, solutions
        )
        workspaces.put(workspace)
        remainder = Subtree(subtree.tree_index, tuple(path[:length].tolist()), fixed_length)
        boards = tree.build_boards(solutions[:solution_count])
        return SubtreeResult(remainder if length else None, node_count, boards)

    def build_partial_board(self, subtree: Subtree) -> Board:
        paths = np.array([subtree.path[:-1]], np.uint16)
        return tuple(self.trees[subtree.tree_index].build_boards(paths)[0].tolist())
