"""Counts and proofs agree with an independent brute force."""

import itertools
import math
import random
from pathlib import Path

import pytest
from exact_reference import (
    SHAPES,
    create_random_puzzle,
    get_colour_rows,
    list_boards,
    normalise_board,
)
from msgspec.structs import replace

from e2tui.io.loading import load_puzzle
from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.context import SearchContext
from e2tui.search.exact import tables
from e2tui.search.exact.colour_balance import count_side_colours
from e2tui.search.exact.counting import count_solutions
from e2tui.search.exact.estimate import estimate_search, format_log10_seconds, format_magnitude
from e2tui.search.exact.kernels.backtracking import HAS_PAIRS
from e2tui.search.exact.planning import plan_search
from e2tui.search.exact.state import LAYOUT_VERSION, SearchPlan, TreeSpec
from e2tui.search.exact.subtrees import SubtreeSearcher
from e2tui.search.registry import Settings

INPUTS = Path(__file__).parent / "inputs"


def check_count(seed, **options):
    puzzle = create_random_puzzle(seed, max_flaws=seed % 3 // 2, **options)
    count = count_solutions(puzzle)
    for board in count.boards:
        puzzle.check_board(board)
    actual = sorted(normalise_board(get_colour_rows(puzzle, board)) for board in count.boards)
    assert actual == sorted(set(map(normalise_board, list_boards(puzzle, 0)))), seed
    assert count.complete
    return count.solutions


def check_subtrees(seed):
    rng, puzzle = random.Random(seed), create_random_puzzle(seed, 2, SHAPES[:-1])
    budget = rng.randrange(5 if puzzle.cell_count < 10 else 2)
    order = [cell for cell in range(puzzle.cell_count) if cell not in dict(puzzle.pins)]
    rng.shuffle(order)
    plan = SearchPlan((TreeSpec((), tuple(order)),), budget, seed, 0, LAYOUT_VERSION)
    searcher, pending, boards = SubtreeSearcher(puzzle, plan), plan.list_roots(), []
    while pending:
        result = searcher.search(pending.pop(), rng.choice([0, 30, 3000]), rng.choice([1, 7, 500]))
        boards += [get_colour_rows(puzzle, board) for board in result.boards.tolist()]
        if result.remainder:
            pending += result.remainder.split() if rng.random() < 0.5 else [result.remainder]
    expected = list_boards(puzzle, budget + count_side_colours(puzzle).pinned_mismatches)
    assert sorted(boards) == sorted(expected), seed


def check_optimum(seed):
    puzzle = create_random_puzzle(seed, 4, SHAPES[:-1])
    context = SearchContext(puzzle, Settings(), seed, 1)
    while not context.backtracker.is_done:
        context.backtracker.advance(math.inf, math.inf)
    context.backtracker.submit_optimal_board()
    expected = next(budget for budget in itertools.count() if list_boards(puzzle, budget))
    assert context.backtracker.min_energy == context.best_energy == expected, seed
    return expected


def test_counts_equal_brute_force():
    counts = [check_count(seed) for seed in range(80)]
    assert {0, 1, 2} < set(counts) and max(counts) > 10


@pytest.mark.parametrize("block_size", [1, 3, 512])
def test_split_and_resumed_subtrees_hold_each_board_once_in_any_order(block_size, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BLOCK_SIZE", block_size)
    for seed in range(15):
        check_subtrees(100 * block_size + seed)


def test_the_first_cell_keeps_to_a_budget_of_zero_when_colours_are_odd():
    check_subtrees(10936)


@pytest.mark.parametrize(
    ("shapes", "palette"), [([(7, 7), (11, 10)], [1]), ([(6, 7), (9, 9)], range(1, 128))]
)
def test_counts_over_several_words_equal_brute_force(shapes, palette):
    assert sum(check_count(seed, shapes=shapes, palette=palette) for seed in (0, 1, 3, 4)) >= 4


def test_every_cell_of_a_row_scan_takes_the_fast_path():
    for seed in range(6):
        tree = tables.SearchTree(generate_puzzle(7, 7, 3, 7, seed)[0], range(49), 0, 0)
        assert tree.tables.steps[:, HAS_PAIRS].all()


def test_identical_pieces_shrink_the_estimate():
    estimate = estimate_search(generate_puzzle(14, 14, 1, 1, seed=1)[0])
    assert estimate.log10_nodes < 3


def test_a_sample_that_dies_out_gives_way_to_owens_estimate():
    puzzle = generate_puzzle(24, 24, 7, 27, seed=1)[0]
    expected = estimate_search(puzzle).log10_nodes
    assert plan_search(puzzle, 0, 0).log10_nodes == pytest.approx(expected, abs=1.5)


def test_proved_optima_equal_brute_force():
    assert {check_optimum(seed) for seed in range(60)} >= {0, 1, 2, 3, 4}


@pytest.mark.parametrize(("size", "colours", "clues"), [(14, 1, 0), (12, 2, 9), (20, 70, 3)])
def test_rows_and_colour_groups_of_several_words_give_legal_solutions(size, colours, clues):
    puzzle, _ = generate_puzzle(size, size, max(colours // 4, 1), colours, 1, clues)
    count = count_solutions(puzzle, limit=1, max_nodes=10**7)
    puzzle.check_board(count.boards[0])
    assert puzzle.compute_score(count.boards[0]) == puzzle.max_score


def test_limits_leave_a_count_incomplete():
    puzzle = generate_puzzle(7, 7, 2, 3, seed=1)[0]
    assert count_solutions(puzzle, limit=5)[:2] == (5, False)
    assert not count_solutions(generate_puzzle(6, 6, 3, 5, seed=1)[0], max_nodes=1).complete


def test_both_estimates_predict_a_complete_count():
    puzzle = generate_puzzle(6, 6, 3, 5, seed=1)[0]
    count, estimate = count_solutions(puzzle), estimate_search(puzzle)
    assert estimate.log10_nodes == pytest.approx(math.log10(count.nodes), abs=0.4)
    assert estimate.log10_solutions == pytest.approx(math.log10(count.solutions), abs=0.5)
    assert plan_search(puzzle, 0, 0).log10_nodes == pytest.approx(math.log10(count.nodes), abs=0.1)


def test_the_official_puzzle_has_owens_published_estimate(official):
    estimate = estimate_search(official)
    assert format_magnitude(estimate.log10_solutions) == "14,702"
    assert format_log10_seconds(estimate.log10_seconds).endswith("e31 years")


@pytest.mark.parametrize("method", ["hybrid", "build", "temper", "anneal"])
def test_an_unsolvable_puzzle_stops_as_optimal(method, run_search):
    search = run_search(load_puzzle(str(INPUTS / "no_solution_5x5.txt")), 20_000, method)
    assert (search.stop_reason, search.best.score) == ("optimal", 38)
    assert search.take_notices() == [
        "38 is optimal: exhaustive search rules out more than 39; colour parity rules out 39"
    ]
    assert run_search(search._context.puzzle, 1, method, state=search.get_state()).stop_reason


def test_odd_colours_prove_a_board_optimal(run_search):
    search = run_search(load_puzzle(str(INPUTS / "odd_colours_6x6.txt")), 1000, "hybrid")
    assert (search.stop_reason, search.best.score) == ("optimal", 59)
    assert search.take_notices() == ["59 is optimal: colour parity rules out more than 59"]


@pytest.mark.parametrize("method", ["climb", "build"])
def test_separate_regions_are_solved_exactly_under_any_method(method, run_search):
    puzzle, solution = generate_puzzle(16, 16, 5, 17, seed=1)
    board = list(solution)
    board[100], board[101], board[37] = board[101], board[100], board[37] ^ 1
    free_cells = {16 * row + column for row in range(4) for column in range(4)} | {200, 201, 216}
    pins = tuple(pin for pin in enumerate(board) if pin[0] not in free_cells)
    search = run_search(replace(puzzle, pins=pins), 100, method)
    assert search.stop_reason == "optimal"
    assert search.best.score == puzzle.compute_score(tuple(board))
