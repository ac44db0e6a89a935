import numpy as np
import pytest

from e2tui.puzzle import board_arrays
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.fingerprint import compute_fingerprint
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.pieces import recolour_sides
from e2tui.search.random_fill import fill_randomly


@pytest.mark.parametrize("size", [(2, 2), (5, 5), (7, 4)])
def test_fingerprint_ignores_colour_names_and_rotation(size):
    puzzle, solution = generate_puzzle(*size, 3, 4, seed=1)
    grid, rng = EdgeGrid.from_board(puzzle, solution), np.random.default_rng(1)
    for turns in range(4):
        colours = dict(enumerate(rng.permutation(np.arange(1, 128)).tolist(), 1))
        renamed = grid._replace(edges=tuple(recolour_sides(s, colours) for s in grid.edges))
        assert compute_fingerprint(renamed.rotate(turns)) == compute_fingerprint(grid)


def test_fingerprints_differ_between_boards_and_never_change():
    puzzle, _ = generate_puzzle(6, 6, 3, 5, seed=1)
    rng = np.random.default_rng(1)
    boards = [fill_randomly(puzzle, puzzle.pinned_board, rng) for _ in range(50)]
    assert len({compute_fingerprint(EdgeGrid.from_board(puzzle, b)) for b in boards}) == 50
    edges = (0, 1, 2, 0), (0, 0, 3, 1), (2, 4, 0, 0), (3, 0, 0, 4)
    assert compute_fingerprint(EdgeGrid(2, 2, edges)) == "cdcf362c86ff4808"


def test_array_operations_agree_with_those_on_one_board():
    puzzle, _ = generate_puzzle(6, 5, 1, 2, seed=1, clues=3)  # It has duplicate pieces.
    rng = np.random.default_rng(1)
    boards = [fill_randomly(puzzle, puzzle.pinned_board, rng) for _ in range(20)]
    codes = board_arrays.encode_tiles(puzzle, np.array(boards, np.int16))
    assert board_arrays.compute_scores(codes).tolist() == [*map(puzzle.compute_score, boards)]
    rotated = board_arrays.decode_grid(board_arrays.rotate_boards(codes, 1)[0])
    assert rotated == EdgeGrid.from_board(puzzle, boards[0]).rotate(1)
    tiles = board_arrays.find_tiles(puzzle, codes)
    assert np.array_equal(board_arrays.encode_tiles(puzzle, tiles), codes)
    tiles[0, 0] ^= 1
    tiles[1, 7] = tiles[1, 8]
    tiles[2, puzzle.pins[0][0]] ^= 1
    tiles[3, 7] = 30_000
    assert board_arrays.is_legal(puzzle, tiles).tolist() == [False] * 4 + [True] * 16
