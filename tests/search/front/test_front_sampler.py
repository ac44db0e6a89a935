"""On a puzzle small enough to enumerate, replicas must follow the gradient's distribution."""

from itertools import permutations, product

import numpy as np
import pytest
from msgspec.structs import replace

from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.front.gradient import Gradient
from e2tui.search.front.sampler import GradientSampler, resample_systematically
from e2tui.search.local.kernels.gradient import WEIGHT_UNIT
from e2tui.search.local.replica import Phase, SlotLayout

# On 5×4, these include adjacent and distant pairs of both inner and edge cells.
INNER_CELLS, EDGE_CELLS = [6, 7, 11, 13], [1, 2, 16]
REPLICA_COUNT, TOLERANCE = 30_000, 0.015
_UNPINNED, SOLUTION = generate_puzzle(5, 4, 2, 3, seed=3)
PUZZLE = replace(
    _UNPINNED,
    pins=tuple(pin for pin in enumerate(SOLUTION) if pin[0] not in INNER_CELLS + EDGE_CELLS),
)
SEAMS = Gradient(PUZZLE, 0).seams
PENALTIES = (np.arange(PUZZLE.cell_count) % 5).astype(np.uint8)


def list_arrangements(cells):
    arrangements = []
    for pieces in permutations(SOLUTION[cell] // 4 for cell in cells):
        choices = [
            [tile for tile in range(4 * piece, 4 * piece + 4) if PUZZLE.fits_border([cell], [tile])]
            for cell, piece in zip(cells, pieces, strict=True)
        ]
        arrangements += product(*choices)
    return arrangements


@pytest.fixture(scope="module")
def all_boards():
    pairs = list(product(list_arrangements(INNER_CELLS), list_arrangements(EDGE_CELLS)))
    boards = np.tile(np.array(SOLUTION, np.int16), (len(pairs), 1))
    boards[:, INNER_CELLS + EDGE_CELLS] = [inner + edge for inner, edge in pairs]
    assert len(boards) == 24 * 4**4 * 6
    return boards


class Distribution:
    """exp(−cost), for seams of unequal temperature and a melt."""

    def __init__(self, molten_cells, scale=1):
        self.is_molten = np.isin(np.arange(PUZZLE.cell_count), molten_cells)
        weights = scale * (1 + np.arange(len(SEAMS)) % 4)
        self.betas = WEIGHT_UNIT * weights * ~self.is_molten[SEAMS // 4].any(1)

    def compute_costs(self, boards):
        sides = PUZZLE.tile_colours[boards].reshape(len(boards), -1)[:, SEAMS]
        penalties = PENALTIES[boards[:, ~self.is_molten] // 4].sum(1)
        return (sides[..., 0] != sides[..., 1]) @ self.betas + WEIGHT_UNIT * penalties

    def sample_boards(self, moves):
        layout = SlotLayout(PUZZLE, np.where(self.is_molten, Phase.MOLTEN, Phase.ACTIVE))
        boards = np.tile(np.array(SOLUTION, np.int16), (REPLICA_COUNT, 1))
        streams = np.random.default_rng(1).integers(2**63, size=len(boards), dtype=np.uint64)
        GradientSampler(layout, SEAMS, self.betas, PENALTIES, moves).move_replicas(boards, streams)
        return boards

    def compute_distance(self, boards, all_boards):
        """Return the largest total variation distance, over the cost and each solid cell's tile."""
        costs = self.compute_costs(all_boards)
        probabilities = np.exp(-costs) / np.exp(-costs).sum()
        cells = [cell for cell in INNER_CELLS + EDGE_CELLS if not self.is_molten[cell]]
        pairs = [(all_boards[:, cell], boards[:, cell]) for cell in cells]
        pairs.append(
            [
                np.rint(each / WEIGHT_UNIT).astype(int)
                for each in (costs, self.compute_costs(boards))
            ]
        )
        return max(
            abs(
                np.bincount(exact, probabilities, 999) - np.bincount(drawn, None, 999) / len(drawn)
            ).sum()
            / 2
            for exact, drawn in pairs
        )


@pytest.mark.parametrize("molten_cells", [[], [13], [11, 13, 16]])
def test_the_moves_sample_the_distribution(all_boards, molten_cells):
    distribution = Distribution(molten_cells)
    boards = distribution.sample_boards(moves=500)
    assert distribution.compute_distance(boards, all_boards) < TOLERANCE


def test_resampling_alone_cools_the_population(all_boards):
    hot, cold = Distribution([11, 13, 16]), Distribution([11, 13, 16], scale=2)
    boards = hot.sample_boards(moves=200)
    parents = resample_systematically(hot.compute_costs(boards) - cold.compute_costs(boards), 0.5)
    assert cold.compute_distance(boards, all_boards) > 10 * TOLERANCE
    assert cold.compute_distance(boards[parents], all_boards) < 2 * TOLERANCE
