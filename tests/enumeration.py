"""A puzzle small enough to enumerate, and its exact thermodynamics."""

from functools import cache
from itertools import permutations, product

import numpy as np

from e2tui.puzzle.model import Puzzle

CORNERS = [(0, 0, 1, 2), (0, 0, 2, 1), (0, 0, 2, 2), (0, 0, 1, 3)]
EDGES = [(0, 1, 4, 2), (0, 2, 5, 1), (0, 2, 6, 3), (0, 3, 4, 3), (0, 1, 6, 1), (0, 3, 5, 2)]
INNER = [(4, 5, 6, 4), (5, 6, 4, 6)]
# 4×3 has swaps of adjacent cells, both inner and edge, and pieces that turn in place.
PUZZLE = Puzzle("enumerable", 4, 3, (*CORNERS, *EDGES, *INNER))


@cache
def enumerate_boards(puzzle):
    """Return every legal board."""
    border, grey = puzzle.neighbours < 0, puzzle.tile_colours == 0
    boards = np.zeros((1, puzzle.cell_count), np.int8)
    for grey_count in range(3):
        cells = np.flatnonzero(border.sum(1) == grey_count)
        pieces = np.flatnonzero(grey[::4].sum(1) == grey_count)
        fitting_tiles = {
            (cell, piece): 4 * piece
            + np.flatnonzero((grey[4 * piece : 4 * piece + 4] == border[cell]).all(1))
            for cell, piece in product(cells, pieces)
        }
        arrangements = [
            tiles
            for order in permutations(pieces)
            for tiles in product(*(fitting_tiles[pair] for pair in zip(cells, order, strict=True)))
        ]
        boards = np.repeat(boards, len(arrangements), axis=0)
        boards[:, cells] = np.tile(arrangements, (len(boards) // len(arrangements), 1))
    for cell, tile in puzzle.pins:
        boards = boards[boards[:, cell] == tile]
    return boards


@cache
def count_boards_by_energy(puzzle):
    grid = puzzle.tile_colours[enumerate_boards(puzzle)].reshape(-1, puzzle.height, puzzle.width, 4)
    across, down = grid[:, :, :-1, 1] != grid[:, :, 1:, 3], grid[:, :-1, :, 2] != grid[:, 1:, :, 0]
    return np.bincount(across.sum((1, 2)) + down.sum((1, 2)), minlength=puzzle.max_score + 1)


def compute_probabilities(puzzle, temperature):
    """Return the Boltzmann probability of each energy."""
    counts = count_boards_by_energy(puzzle)
    weights = counts * np.exp(-np.arange(len(counts)) / temperature)
    return weights / weights.sum()


def compute_exact_values(puzzle, temperature):
    """Return the mean energy, the heat capacity, and the entropy as −Σ p ln p over boards."""
    counts, probabilities = (
        count_boards_by_energy(puzzle),
        compute_probabilities(puzzle, temperature),
    )
    energies = np.flatnonzero(counts)
    counts, probabilities = counts[energies], probabilities[energies]
    mean = probabilities @ energies
    return {
        "mean_energy": mean,
        "heat_capacity": probabilities @ (energies - mean) ** 2 / temperature**2,
        "entropy": -probabilities @ np.log(probabilities / counts),
    }


def find_freezing_point(puzzle):
    temperatures = np.geomspace(0.2, 1, 1000)
    return max(temperatures, key=lambda t: compute_exact_values(puzzle, t)["heat_capacity"])
