"""Properties that hold on any puzzle: any shape, colour count, duplicates and pins."""

from functools import cache
from itertools import product

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from e2tui.puzzle.model import EMPTY, Puzzle, build_neighbour_table
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.exact import backtracker, proofs
from e2tui.search.local.replica import Replica, SlotLayout
from e2tui.search.random_fill import fill_randomly
from e2tui.search.registry import METHODS

SEEDS = range(24)
plan_search_once = cache(backtracker.plan_search)


def create_random_puzzle(seed, max_side=12):
    """Return a puzzle with random colours. It is rarely solvable, and its pins may conflict."""
    rng = np.random.default_rng(seed)
    width, height = rng.integers(2, max_side + 1, 2).tolist()
    colours = rng.integers(1, rng.choice([2, 3, 6, 20, 128]), (width * height, 4))
    pieces = np.where(build_neighbour_table(width, height) < 0, 0, colours).tolist()
    puzzle = Puzzle("odd", width, height, tuple(map(tuple, pieces)))
    board = fill_randomly(puzzle, puzzle.pinned_board, rng)
    pinned = np.flatnonzero(rng.random(puzzle.cell_count) < rng.choice([0, 0.1, 0.6]))
    return replace(puzzle, pins=tuple((cell, board[cell]) for cell in pinned.tolist()))


def create_replica(puzzle, seed):
    board = fill_randomly(puzzle, puzzle.pinned_board, np.random.default_rng(seed))
    return Replica(SlotLayout(puzzle), board, seed)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_chain_stays_legal_and_its_energy_matches_a_recount(seed):
    puzzle = create_random_puzzle(seed, max_side=22)
    replica = create_replica(puzzle, seed)
    for temperature in (1000, 1, 0.2, 0.01):
        replica.run_metropolis_steps(temperature, 1500)
        for board, energy in (
            (replica.board, replica.energy),
            (replica.lowest_board, replica.lowest_energy),
        ):
            puzzle.check_board(board)
            assert energy == puzzle.max_score - puzzle.compute_score(board)


@pytest.mark.parametrize("seed", SEEDS)
def test_incremental_weights_equal_recomputed_ones(seed):
    """Each call recomputes all weights, so any drift would make the two chains diverge."""
    puzzle = create_random_puzzle(seed, max_side=22)
    whole, chunked = create_replica(puzzle, seed), create_replica(puzzle, seed)
    whole.run_metropolis_steps(0.3, 1000)
    for _ in range(20):
        chunked.run_metropolis_steps(0.3, 50)
    assert whole.get_state() == chunked.get_state()


@pytest.mark.parametrize("seed", range(8))
def test_each_step_of_a_climb_is_the_steepest(seed):
    puzzle = create_random_puzzle(seed, max_side=5)
    replica = create_replica(puzzle, seed)
    rim, grey = puzzle.neighbours < 0, puzzle.tile_colours == 0
    free = [cell for cell, tile in enumerate(puzzle.pinned_board) if tile == EMPTY]

    def iterate_neighbours(board):
        for a, b, turn_a, turn_b in product(free, free, range(4), range(4)):
            moved = list(board)
            moved[a], moved[b] = board[b] ^ turn_a, board[a] ^ turn_b
            if a <= b and (grey[moved] == rim).all():
                yield tuple(moved)

    for steps in (0, 2, 1000):
        replica.run_ascent_steps(steps)
        best = max(
            map(puzzle.compute_score, iterate_neighbours(replica.board)),
            default=puzzle.compute_score(replica.board),
        )
        replica.run_ascent_steps(1)
        assert puzzle.compute_score(replica.board) == best == puzzle.max_score - replica.energy


@pytest.mark.parametrize("seed", SEEDS)
def test_the_beam_completes_any_puzzle_and_counts_its_mismatches(seed, run_search, monkeypatch):
    monkeypatch.setattr(proofs, "MAX_REGION_WORK", 0)  # A proof could end the run before the beam.
    puzzle = create_random_puzzle(seed)
    search = run_search(puzzle, 1, "build", width=700)
    if EMPTY in puzzle.pinned_board and search.rounds:
        state = msgspec.json.decode(search.get_state())["builder"]
        board = tuple(state["best"]["board"])
        puzzle.check_board(board)
        assert max(map(int, state["final_counts"])) == puzzle.compute_score(board)
    else:
        assert search.stop_reason


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(4))
def test_no_method_reports_less_than_its_start(seed, method, run_search, monkeypatch):
    monkeypatch.setattr(backtracker, "plan_search", plan_search_once)  # All methods share plans.
    puzzle = create_random_puzzle(seed + 100, max_side=9)
    full = run_search(puzzle, 1, "build", width=300).best.board
    partial = tuple(
        tile if cell < puzzle.cell_count * 0.7 else EMPTY for cell, tile in enumerate(full)
    )
    options = {"width": 50} if method in ("build", "hybrid") else {}
    for start in (full, partial):
        best = run_search(puzzle, 2, method, start=start, **options).best
        puzzle.check_board(best.board)
        assert best.score == puzzle.compute_score(best.board) >= puzzle.compute_score(start)


def test_the_beam_handles_counts_that_overflow_sixteen_bits(run_search):
    colours = np.random.default_rng(1).integers(1, 3, (900, 4))
    pieces = np.where(build_neighbour_table(30, 30) < 0, 0, colours).tolist()
    puzzle = Puzzle("two colours", 30, 30, tuple(map(tuple, pieces)))
    assert PieceInventory(puzzle).count_type == np.uint32
    # One beam of this width leaves 4 to 16 mismatches, depending on the seed.
    scores = [run_search(puzzle, 1, "build", width=50, seed=seed).best.score for seed in range(5)]
    assert np.median(scores) >= puzzle.max_score - 10
