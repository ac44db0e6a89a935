"""Built boards share the ladder's rounds by their scores."""

import msgspec
import numpy as np
import pytest

from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.finalists import MAX_TILE_COUNT, MAX_TURN_ROUNDS, FinalistPool
from e2tui.search.state import HybridState

PUZZLE, SOLUTION = generate_puzzle(16, 16, 5, 17, seed=1)


@pytest.fixture(scope="module")
def boards_by_deficit():
    """Boards with 4, 5, 6 and 7 mismatches: the solution with two pieces rotated."""
    rng, boards = np.random.default_rng(0), {}
    inner_cells = np.flatnonzero((PUZZLE.neighbours >= 0).all(1))
    while not set(boards) >= {0, 1, 2, 3}:
        tiles = np.array(SOLUTION)
        tiles[rng.choice(inner_cells, 2)] ^= rng.integers(1, 4, 2)
        board = tuple(tiles.tolist())
        boards[476 - PUZZLE.compute_score(board)] = board
    return [boards[deficit] for deficit in range(4)]


def test_each_seam_below_the_best_gets_a_fifth_of_the_rounds(boards_by_deficit):
    state = HybridState()
    pool = FinalistPool(PUZZLE, state)
    pool.add_boards(boards_by_deficit[::-1], 476)
    turns = []
    for _ in range(1000):
        index, round_count = pool.choose_turn()
        turns.append((pool.take_board(index, round_count), round_count))
    assert state.finalists == boards_by_deficit[:3]
    assert np.divide(state.finalist_rounds, state.finalist_rounds[2]) == pytest.approx(
        [25, 5, 1], rel=0.05
    )
    best_turns = [round_count for board, round_count in turns if board == boards_by_deficit[0]]
    assert (best_turns[:5], best_turns[-1]) == ([1, 1, 2, 4, 8], MAX_TURN_ROUNDS)


def test_a_full_pool_drops_its_worst_boards(boards_by_deficit):
    state, capacity = HybridState(), MAX_TILE_COUNT // PUZZLE.cell_count
    pool = FinalistPool(PUZZLE, state)
    pool.add_boards([boards_by_deficit[0]] * capacity, 476)
    pool.add_boards([boards_by_deficit[1]], 476)
    assert state.finalists == [boards_by_deficit[0]] * capacity


def test_finalists_that_were_stored_without_rounds_get_their_turns(boards_by_deficit):
    state = msgspec.convert({"finalists": boards_by_deficit[1::-1]}, HybridState)
    pool = FinalistPool(PUZZLE, state)
    assert pool.take_board(*pool.choose_turn()) == boards_by_deficit[0]


def test_the_ladder_does_not_melt_on_a_puzzle_with_few_colours(run_search):
    puzzle, _ = generate_puzzle(16, 16, 4, 6, seed=404, clues=20)
    chains = run_search(puzzle, 3, "hybrid", moves=20_000).get_status().chains
    # The ladder that suits the official puzzle, 0.2 to 0.26, gives a mean of 24 or more.
    assert sum(chain.energy for chain in chains) / len(chains) < 12
