import numpy as np
import pytest

from e2tui.puzzle import board_arrays
from e2tui.similarity import neighbour_search
from e2tui.similarity.families import compute_distances, find_families, get_family_radius


@pytest.mark.parametrize(
    ("width", "height", "base_count"),
    [(8, 8, 1), (8, 8, 250), (7, 7, 200), (9, 6, 3), (2, 2, 5), (40, 40, 2)],
)
def test_families_equal_those_of_comparing_all_pairs(width, height, base_count, monkeypatch):
    monkeypatch.setattr(neighbour_search, "MAX_UNFILTERED_CELLS", 2000)
    rng, radius = np.random.default_rng(1), get_family_radius(width * height)
    bases = rng.integers(2**32, size=(base_count, height, width), dtype=np.uint32)
    codes = bases[rng.integers(base_count, size=500)]
    for board in codes:
        board.flat[rng.choice(board.size, rng.integers(radius + 2), replace=False)] = rng.integers(
            9
        )
        turns = int(rng.integers(4)) & (3 if width == height else 2)
        board[:] = board_arrays.rotate_boards(board[None].copy(), turns)[0]
    scores = rng.integers(5, size=len(codes))
    expected, unassigned = [], np.argsort(-scores, kind="stable")
    while len(unassigned):
        is_near = compute_distances(codes[unassigned], codes[unassigned[:1]]) <= radius
        expected.append(unassigned[is_near].tolist())
        unassigned = unassigned[~is_near]
    assert [family.members.tolist() for family in find_families(codes, scores)] == expected
    assert 1 < len(expected) < len(codes)
