"""Highly constrained puzzles, with many colours or pins, that the exact solvers can solve."""

import math

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.context import SearchContext
from e2tui.search.exact.belief_propagation import BeliefPropagation
from e2tui.search.exact.counting import count_solutions
from e2tui.search.exact.tree_size import estimate_smallest_tree
from e2tui.search.random_fill import fill_randomly
from e2tui.search.registry import Settings


def run_backtracker(puzzle):
    backtracker = SearchContext(puzzle, Settings(), 1, 1).backtracker
    backtracker.advance(math.inf, math.inf)
    return backtracker


def corrupt_pieces(puzzle, count=1):
    """Swap two adjacent sides of `count` unpinned inner pieces."""
    pieces, pinned = list(puzzle.pieces), {tile // 4 for _, tile in puzzle.pins}
    free = [n for n, (a, b, *_) in enumerate(pieces) if a != b and 0 not in pieces[n]]
    for index in [n for n in free if n not in pinned][:count]:
        first, second, *others = pieces[index]
        pieces[index] = (second, first, *others)
    return replace(puzzle, pieces=tuple(pieces))


@pytest.mark.parametrize("seed", range(20))
def test_the_backtracker_finds_a_planted_solution_in_any_shape(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(3, 7, 2).tolist()
    colours = int(rng.choice([1, min(2 * (width - 2) * (height - 2), 12)]))
    puzzle, _ = generate_puzzle(width, height, 3, colours, seed, clues=int(rng.choice([0, 2, 7])))
    board = run_backtracker(puzzle).board
    puzzle.check_board(board)
    assert puzzle.compute_score(board) == puzzle.max_score


def test_the_tree_size_estimate_predicts_a_complete_search():
    puzzle = corrupt_pieces(generate_puzzle(16, 16, 5, 36, seed=1)[0], count=30)
    count = count_solutions(puzzle)
    assert not count.solutions
    assert 1 / 5 < count.nodes / estimate_smallest_tree(puzzle).node_count < 5


@pytest.mark.parametrize(("width", "height", "clues"), [(2, 2, 0), (5, 9, 0), (16, 7, 12)])
def test_the_smallest_tree_order_fills_neighbours_first(width, height, clues):
    puzzle, _ = generate_puzzle(width, height, 2, 9, seed=1, clues=clues)
    order = estimate_smallest_tree(puzzle).order
    assert sorted(order.cells) == list(range(puzzle.cell_count))
    positions = np.append(np.argsort(order.cells), -1)
    assert (positions[puzzle.neighbours[:, order.sides[:2]]] < positions[:-1, None]).all()


@pytest.mark.parametrize("method", ["hybrid", "build"])
@pytest.mark.parametrize(
    "parameters",
    [(16, 16, 5, 40, 0), (16, 16, 5, 100, 0), (16, 16, 5, 17, 45), (30, 20, 7, 27, 120)],
)
def test_highly_constrained_puzzles_are_solved_in_a_few_rounds(parameters, method, run_search):
    *shape, clues = parameters
    assert (
        run_search(generate_puzzle(*shape, seed=1, clues=clues)[0], 5, method).stop_reason
        == "solved"
    )


@pytest.mark.parametrize("parameters", [(16, 16, 5, 60, 0), (16, 16, 5, 17, 45)])
def test_one_mistyped_piece_costs_only_a_few_seams(parameters, run_search):
    *shape, clues = parameters
    puzzle = corrupt_pieces(generate_puzzle(*shape, seed=1, clues=clues)[0])
    assert run_search(puzzle, 12, "hybrid").best.score >= puzzle.max_score - 4


def test_exact_solvers_give_the_same_search_on_any_thread_count(run_search):
    puzzle = generate_puzzle(16, 16, 5, 17, seed=1, clues=24)[0]
    one_thread, three_threads = (run_search(puzzle, 4, "hybrid", threads=n) for n in (1, 3))
    assert one_thread.get_state() == three_threads.get_state()


def test_a_long_backtrack_shows_in_the_status(run_search):
    search, solver_names = run_search(generate_puzzle(16, 16, 5, 32, seed=1)[0], 0, "build"), set()
    while not run_search.advance(search, 1).stop_reason:
        solver_names.add(search.get_status().beam.exact_solver)
    assert "backtracking" in solver_names
    assert search.best.source == "backtracker"


@pytest.mark.parametrize("seed", range(10))
def test_belief_propagation_with_conflicting_pins_gives_a_legal_partial_board(seed):
    rng = np.random.default_rng(seed)
    puzzle, _ = generate_puzzle(9, 6, 3, int(rng.choice([1, 6, 60])), seed)
    board = fill_randomly(puzzle, puzzle.pinned_board, rng)
    cells = rng.permutation(puzzle.cell_count)[: rng.integers(6, puzzle.cell_count)].tolist()
    puzzle = replace(puzzle, pins=tuple((cell, board[cell]) for cell in cells))
    beliefs = BeliefPropagation(PieceInventory(puzzle), rng)
    beliefs.advance(math.inf, math.inf)
    assert 0 <= beliefs.progress <= 1
    puzzle.check_board(beliefs.board, partial=True)
    assert all(beliefs.board[cell] != EMPTY for cell in cells)


def test_a_remote_proof_takes_no_time_from_the_search(run_search):
    puzzle, solution = generate_puzzle(10, 10, 4, 10, seed=1)
    cells = [cell for cell in range(11, 89, 2) if 0 < cell % 10 < 9 and cell // 10 % 2]
    pins = tuple(zip(cells, (solution[cell] for cell in reversed(cells)), strict=True))
    search = run_search(replace(puzzle, pins=pins), 8, "temper")
    proof = msgspec.json.decode(search.get_state())["proof"]
    assert (proof["min_mismatches"], proof["plan"]) == (1, None)
