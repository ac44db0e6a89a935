import warnings
from pathlib import Path

import numpy as np
import pytest

import e2tui
from e2tui.batch import plan
from e2tui.io.loading import load_puzzle
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY
from e2tui.puzzle.region import resolve_region
from e2tui.search.random_fill import fill_randomly
from e2tui.search.registry import METHODS

PUZZLE = e2tui.load_puzzle("official")
START = fill_randomly(PUZZLE, PUZZLE.pinned_board, np.random.default_rng(1))
SMALL_PUZZLE, SOLUTION = generate_puzzle(6, 5, 3, 8, seed=1, clues=0)
OPTIMISERS = [name for name, spec in METHODS.items() if spec.is_optimiser]


def solve_region(free, **options):
    with warnings.catch_warnings(action="ignore"):
        return e2tui.solve(PUZZLE, start=START, free=free, seed=1, threads=1, **options)


def list_changed_cells(board):
    return {cell for cell, tile in enumerate(board) if tile != START[cell]}


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        (["0-1,4-5"], (4, 5, 10, 11)),
        (["4,0", " 3 - 4 , 0 "], (18, 24)),
        (["mismatches"], (1, 6, 7, 8, 13)),
        (["Mismatches+1"], (0, 1, 2, 6, 7, 8, 9, 12, 13, 14, 19)),
        (["mismatches+999999999"], tuple(range(30))),
    ],
)
def test_selectors_name_their_cells(selectors, expected):
    board = tuple(tile ^ (cell == 7) for cell, tile in enumerate(SOLUTION))
    assert resolve_region(SMALL_PUZZLE, board, selectors) == expected


def test_empty_cells_are_free_and_pins_are_not():
    assert resolve_region(PUZZLE, (EMPTY, *START[1:]), ["8,6-7"]) == (0, 8 * 16 + 6)


@pytest.mark.parametrize(
    ("puzzle", "start", "selector", "message"),
    [
        (PUZZLE, None, "0,0", "needs --start"),
        (PUZZLE, START, "0-3", "takes ROWS,COLUMNS"),
        (PUZZLE, START, "0-3,4-7,9", "takes ROWS,COLUMNS"),
        (PUZZLE, START, "3-0,1", "rows in ascending order, 0-3"),
        (PUZZLE, START, "0,12-16", "columns are from 0 to 15, not 16"),
        (PUZZLE, START, "8,7", "all of its cells are pinned"),
        (SMALL_PUZZLE, SOLUTION, "mismatches", "the board has no mismatch"),
    ],
)
def test_an_invalid_region_creates_no_run(runs_directory, puzzle, start, selector, message):
    with pytest.raises(e2tui.UserError, match=message):
        e2tui.solve(puzzle, start=start, free=selector, rounds=1)
    assert not list(runs_directory.iterdir())


def test_every_method_proves_the_same_optimum_of_a_small_region():
    results = [
        solve_region("0-2,0-2", method=name, seconds="2m", save=False) for name in OPTIMISERS
    ]
    assert len({result.score for result in results}) == 1
    for result in results:
        assert (result.stopped, result.score > PUZZLE.compute_score(START)) == ("optimal", True)
        assert f"{result.score} is optimal for this region" in result.notices[-1]
        assert list_changed_cells(result.board) <= set(result.free_cells)


@pytest.mark.parametrize("method", METHODS)
def test_a_large_region_holds_the_other_cells_after_resuming(method):
    first = solve_region(["0-15,0-8", "0-3,0-15"], method=method, rounds=1)
    with warnings.catch_warnings(action="ignore"):
        result = e2tui.resume(first, rounds=1)
    assert len(result.free_cells) == 9 * 16 + 4 * 7 - 1
    assert list_changed_cells(result.board) <= set(result.free_cells)
    assert result.score >= first.score > PUZZLE.compute_score(START)
    assert result.rules == "starter only"
    assert load_puzzle(str(Path(result.run_dir, "best.json"))).pins == PUZZLE.pins


def test_a_plan_sweeps_regions():
    start = solve_region("0,1", method="temper", rounds=1).run_dir

    def list_arms(free):
        jobs = plan.expand_jobs([{"start": start, "free": free, "rounds": 1, "seeds": 1}])
        return [job.arm.request.list_free_cells() for job in jobs]

    assert list_arms("0,1-2") == list_arms(["0,1", "0,2"]) == [(1, 2)]
    assert list_arms([["0,1"], ["0,2"], ["0-0,2"]]) == [(1,), (2,)]
