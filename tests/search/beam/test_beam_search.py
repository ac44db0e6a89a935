import msgspec
import pytest

from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY
from e2tui.search.beam.start_board import find_forced_corner


def test_a_narrow_beam_far_outdoes_the_ladder(official, run_search):
    best = run_search(official, 1, "build", width=4000).best
    assert best.score >= 457
    assert best.source == "builder, width 4,000"


def test_a_wide_beam_begins_with_a_quick_board(official, run_search):
    search = run_search(official, 0, "build", width=200_000)
    while not search.advance(None, 1):
        pass
    assert (search.rounds, search.get_status().beam.passes) == (0, 1)


def test_a_partial_start_is_completed_around_its_tiles(official, run_search):
    built = run_search(official, 1, "build", width=500).best
    top = built.board[:96] + (EMPTY,) * 160
    best = run_search(official, 1, "build", width=500, seed=2, start=top).best
    assert best.board[:96] == top[:96]
    assert best.source.startswith("builder")


def test_a_weak_full_start_does_not_hold_the_search_back(official, run_search):
    weak = run_search(official, 1, "anneal").best.board
    assert run_search(official, 2, "build", width=4000, start=weak).best.score >= 457


@pytest.mark.parametrize("corners", [(0, 7, 56), (0, 7), (0, 7, 56, 63)])
def test_the_fourth_corner_is_fixed_when_three_are_pinned(run_search, corners):
    puzzle, solution = generate_puzzle(8, 8, 3, 7, seed=2)
    puzzle = msgspec.structs.replace(puzzle, pins=tuple((c, solution[c]) for c in corners))
    expected = ((63, solution[63]),) if len(corners) == 3 else ()
    assert find_forced_corner(puzzle) == expected
    best = run_search(puzzle, 1, "build", width=50).best
    puzzle.check_board(best.board)
    assert best.score == puzzle.compute_score(best.board)
