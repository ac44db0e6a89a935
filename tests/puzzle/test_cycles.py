import random

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from e2tui.io.loading import load_puzzle
from e2tui.puzzle.cycles import find_cycles
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY
from e2tui.search.random_fill import fill_randomly

deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=60)
OFFICIAL = load_puzzle("official", clues=5)


def create_random_board(puzzle, seed=1):
    return fill_randomly(puzzle, puzzle.pinned_board, np.random.default_rng(seed))


BOARD = create_random_board(OFFICIAL)
GRID = EdgeGrid.from_board(OFFICIAL, BOARD)


def test_cycles_are_found_with_their_scores():
    moved = list(BOARD)
    moved[17], moved[18], moved[19] = BOARD[19], BOARD[17], BOARD[18]
    moved[100] ^= 2
    three_cycle, rotation = find_cycles(GRID, EdgeGrid.from_board(OFFICIAL, moved))
    assert three_cycle == ((17, 18, 19), True, OFFICIAL.compute_score((*moved[:100], *BOARD[100:])))
    assert rotation == ((100,), True, OFFICIAL.compute_score((*BOARD[:100], *moved[100:])))


@deterministic
@given(st.integers(0, 10**6))
def test_each_cycle_alone_leaves_a_legal_board(seed):
    rng = random.Random(seed)
    puzzle, _ = generate_puzzle(5, 5, 1, 2, seed)
    before, after = (
        EdgeGrid.from_board(puzzle, [EMPTY if rng.random() < seed % 2 / 4 else t for t in board])
        for board in (create_random_board(puzzle, seed), create_random_board(puzzle, seed + 1))
    )
    cycles = find_cycles(before, after)
    changed = [cell for cell in range(25) if before.edges[cell] != after.edges[cell]]
    assert sorted(cell for cycle in cycles for cell in cycle.cells) == changed
    for cycle in cycles:
        edges = tuple((after if cell in cycle.cells else before).edges[cell] for cell in range(25))
        board = before._replace(edges=edges).to_board(puzzle)
        puzzle.check_board(board, partial=True)
        assert puzzle.compute_score(board) == cycle.score
