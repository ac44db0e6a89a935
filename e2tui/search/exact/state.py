"""The stored form of an exhaustive search. Only add fields to it."""

import msgspec

from e2tui.errors import UserError
from e2tui.puzzle.model import Board, Puzzle

LAYOUT_VERSION = 1
"""Raise this when `tables.py` numbers the tile bits differently: stored paths depend on them."""


class TreeSpec(msgspec.Struct, frozen=True):
    corner_pins: tuple[tuple[int, int], ...]
    """The pin that excludes rotations of the whole board, if the puzzle has no pins of its own."""
    order: tuple[int, ...]
    mismatch_limits: tuple[int, ...] = ()
    """For each level, the most mismatches so far. By default it is the plan's whole budget."""


class SearchPlan(msgspec.Struct, frozen=True):
    """Trees that together hold a rotation of every board with at most `max_mismatches`."""

    trees: tuple[TreeSpec, ...]
    max_mismatches: int
    """This excludes the mismatches between two pins."""
    seed: int
    log10_nodes: float
    """The estimated size of all the trees."""
    layout_version: int

    def list_roots(self) -> list[Subtree]:
        return [Subtree(index, (0,), 0) for index in range(len(self.trees))]

    def check_subtrees(self, puzzle: Puzzle, subtrees: list[Subtree]) -> None:
        """Raise `UserError` unless this plan and `subtrees`, read from a file, fit `puzzle`."""
        for tree in self.trees:
            pins = puzzle.pins + tree.corner_pins
            puzzle.check_placements(pins, "corner pin")
            if sorted([*tree.order, *dict(pins)]) != list(range(puzzle.cell_count)):
                raise UserError("the stored fill order does not list the unpinned cells")
            if limits := list(tree.mismatch_limits):
                is_ascending = limits == sorted(limits) and limits[0] >= 0
                if not is_ascending or limits[len(tree.order) - 1 :] != [self.max_mismatches]:
                    raise UserError("the stored mismatch limits do not fit the fill order")
        for each in subtrees:
            if not (
                0 <= each.tree_index < len(self.trees)
                and 0 <= each.fixed_length < len(each.path)
                and len(each.path) <= max(len(self.trees[each.tree_index].order), 1)
                and all(0 <= bit < 2**16 for bit in each.path)
            ):
                raise UserError("a stored subtree does not fit the fill order")


class Subtree(msgspec.Struct, frozen=True, array_like=True):
    """The paths from `path` onward in lexicographic order that share its first `fixed_length` bits.

    The last bit of `path` is only a lower bound, and is never fixed.
    """

    tree_index: int
    path: tuple[int, ...]
    fixed_length: int

    @property
    def can_split(self) -> bool:
        return len(self.path) > self.fixed_length + 1

    def split(self) -> list[Subtree]:
        """Return disjoint parts: the current branch and its later siblings, or else only this."""
        if not self.can_split:
            return [self]
        length = self.fixed_length
        sibling = (*self.path[:length], self.path[length] + 1)
        return [
            Subtree(self.tree_index, self.path, length + 1),
            Subtree(self.tree_index, sibling, length),
        ]


class ProofState(msgspec.Struct):
    min_mismatches: int = 0
    """Exhaustive search has excluded fewer than this many, apart from those between two pins."""
    optimal_board: Board | None = None
    plan: SearchPlan | None = None
    pending: list[Subtree] = []
    node_count: int = 0
    """The nodes of `plan` visited so far."""
    next_round: int = 0
    """Under a limit on rounds, the first round that has not had its share of the proof."""
