"""`generate --unique`, checked against a plain backtracker that shares no code with it."""

import pytest

from e2tui.errors import UserError
from e2tui.io.export import export_puzzle
from e2tui.io.loading import load_puzzle
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.search.unique_puzzles import generate_unique_puzzle


def list_solutions(puzzle):
    """Return every perfect board as placed colours, with rotated boards as one."""
    tiles, pins, width = (
        [*map(tuple, puzzle.tile_colours.tolist())],
        dict(puzzle.pins),
        puzzle.width,
    )
    borders = (puzzle.neighbours < 0).tolist()

    def extend(edges, unused):
        if (cell := len(edges)) == puzzle.cell_count:
            grid = EdgeGrid(width, puzzle.height, tuple(edges))
            yield min(grid.rotate(turns) for turns in range(4))
            return
        up, left = edges[-width][2] if cell >= width else 0, edges[-1][1] if cell % width else 0
        options = [pins[cell]] if cell in pins else [4 * p + t for p in unused for t in range(4)]
        for sides, tile in {tiles[tile]: tile for tile in options}.items():
            if (sides[0], sides[3]) == (up, left) and [not c for c in sides] == borders[cell]:
                yield from extend([*edges, sides], unused - {tile // 4})

    return set(extend([], set(range(puzzle.cell_count)) - {tile // 4 for tile in pins.values()}))


@pytest.mark.parametrize(
    ("size", "colours", "clues", "needs_pins"),
    [((4, 4), (3, 4), 0, False), ((4, 4), (1, 2), 0, True), ((5, 3), (1, 2), 1, True)],
)
def test_the_written_puzzle_has_exactly_one_solution(tmp_path, size, colours, clues, needs_pins):
    for seed, format_name in enumerate(("toml", "json", "table")):
        result = generate_unique_puzzle(*size, *colours, seed, clues)
        assert len(result.puzzle.pins) == clues + result.added_pin_count
        assert bool(result.added_pin_count) == needs_pins
        result.puzzle.check_board(result.solution)
        assert result.puzzle.compute_score(result.solution) == result.puzzle.max_score
        (tmp_path / "puzzle").write_bytes(export_puzzle(result.puzzle, format_name))
        assert len(list_solutions(load_puzzle(tmp_path / "puzzle"))) == 1


def test_too_few_colours_are_refused_with_the_remedy():
    with pytest.raises(UserError, match=r"cannot prove one solution .* Raise --inner-colours"):
        generate_unique_puzzle(16, 16, 2, 2, seed=1)


def test_the_command_reports_the_proof_and_info_the_estimate(cli_main, tmp_path):
    path = tmp_path / "six.toml"
    result = cli_main("generate", "6x6", "--unique", "--seed", 1, "--out", path)
    (summary,) = cli_main.json("info", path)
    assert f"exactly one solution, with {len(summary['pins'])} added pins" in result.stderr
    assert summary["log10_expected_solutions"] < 1 < summary["log10_search_nodes"]
