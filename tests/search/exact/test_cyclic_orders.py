import random

import pytest
from exact_reference import create_random_puzzle, get_colour_rows, list_boards

from e2tui.search.exact import cyclic_orders
from e2tui.search.exact.colour_balance import count_side_colours
from e2tui.search.exact.state import LAYOUT_VERSION, SearchPlan
from e2tui.search.exact.subtrees import SubtreeSearcher


@pytest.mark.parametrize("max_rotations", [3, 32])
def test_rotated_trees_hold_exactly_the_boards_within_the_budget(monkeypatch, max_rotations):
    monkeypatch.setattr(cyclic_orders, "MAX_ROTATIONS", max_rotations)
    board_count = pruned_count = 0
    for seed in range(25):
        rng, puzzle = random.Random(seed), create_random_puzzle(seed, 3, [(3, 3), (4, 2), (2, 3)])
        if len(puzzle.pins) == puzzle.cell_count:
            continue
        order, budget = list(cyclic_orders.list_angular_order(puzzle)), rng.randrange(1, 6)
        rng.shuffle(order)
        trees = cyclic_orders.list_rotated_trees(puzzle, order, budget)
        plan = SearchPlan(trees, budget, seed, 0, LAYOUT_VERSION)
        plan.check_subtrees(puzzle, plan.list_roots())
        searcher = SubtreeSearcher(puzzle, plan)
        boards = [
            repr(get_colour_rows(puzzle, board))
            for root in plan.list_roots()
            for board in searcher.search(root, 10**9, 10**5).boards.tolist()
        ]
        expected = list_boards(puzzle, budget + count_side_colours(puzzle).pinned_mismatches)
        assert set(boards) == set(map(repr, expected)), seed
        board_count += len(expected)
        pruned_count += len(trees) * len(expected) - len(boards)
    assert board_count > 100 and pruned_count > 100
