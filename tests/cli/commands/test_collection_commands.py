import json
from pathlib import Path

import numpy as np
import pytest
from board_files import load_checked_boards
from typer.testing import CliRunner

import e2tui
from e2tui.cli.commands.boards import commands
from e2tui.io import line_reader
from e2tui.io.export import export_board, export_puzzle
from e2tui.io.formats.viewer_link import MOTIF_ORDERS, build_bucas_link
from e2tui.io.loading import load_board
from e2tui.puzzle import official
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY, Puzzle
from e2tui.puzzle.pieces import mirror_sides, recolour_sides, rotate_sides
from e2tui.report.summaries import summarise_board
from e2tui.search.random_fill import fill_randomly

OFFICIAL = e2tui.load_puzzle("official")
PUZZLE, SOLUTION = generate_puzzle(8, 8, 3, 6, seed=1)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(*arguments):
    return CliRunner().invoke(commands, [*map(str, arguments)], catch_exceptions=False).stdout


def invoke_json(*arguments):
    return [json.loads(line) for line in invoke(*arguments, "--json").splitlines()]


def create_random_board(puzzle, seed):
    return fill_randomly(puzzle, puzzle.pinned_board, np.random.default_rng(seed))


def rotate_tiles(board, *cells):
    return tuple(tile ^ (cell in cells) for cell, tile in enumerate(board))


def format_link(grid, colours=None):
    edges = (recolour_sides(sides, colours or {}) for sides in grid.edges)
    letters = "".join(chr(ord("a") + colour) for sides in edges for colour in sides)
    return (
        f"https://e2.bucas.name/#board_w={grid.width}&board_h={grid.height}&board_edges={letters}"
    )


def write_links(name, puzzle, boards):
    Path(name).write_text("".join(f"{build_bucas_link(puzzle, board)}\n" for board in boards))


def test_diff_names_the_nearest_board_of_all_collections():
    write_links(
        "a.txt", PUZZLE, [create_random_board(PUZZLE, 1), rotate_tiles(SOLUTION, 9, 10, 11)]
    )
    near = EdgeGrid.from_board(PUZZLE, rotate_tiles(SOLUTION, 9, 20))
    far = EdgeGrid.from_board(PUZZLE, create_random_board(PUZZLE, 2))
    colours = {colour: 20 - colour for colour in range(1, 10)}
    Path("b.txt").write_text(f"{format_link(far, colours)}\n{format_link(near.rotate(1), colours)}")
    link = build_bucas_link(PUZZLE, SOLUTION)
    (summary,) = invoke_json("diff", link, "a.txt", "b.txt")
    keys = "nearest", "changed", "new", "relatives", "compared"
    assert [summary[key] for key in keys] == ["b.txt#2", 2, True, 2, 4]
    assert "is b.txt#2, which differs in 2 cells" in invoke("diff", link, "a.txt", "b.txt")
    (summary,) = invoke_json("diff", format_link(near), "a.txt", "b.txt")
    assert (summary["new"], summary["fingerprint_a"]) == (False, summary["fingerprint_b"])
    families = invoke_json("diff", "--families", "a.txt", "b.txt")
    assert (families[0]["members"], len(families)) == (["b.txt#2", "a.txt#2"], 3)
    assert "2 boards in 2 families" in invoke("diff", "a.txt")


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("puzzle", [None, OFFICIAL])
def test_validation_in_groups_equals_validation_of_each_board(monkeypatch, is_large, puzzle):
    sources = OFFICIAL, official.load_unpinned(), official.load_canonical(), OFFICIAL
    boards = [create_random_board(each, seed) for seed, each in enumerate(sources)]
    boards += [rotate_tiles(boards[0], 1), (EMPTY, *boards[0][1:])]
    boards += [(*board[:17], board[18], *board[18:]) for board in boards[:1] * 2]
    grids = [EdgeGrid.from_board(OFFICIAL, board) for board in boards]
    grids += [grids[0].rotate(1), grids[2].rotate(3)]
    for grid in grids[:3]:
        cells = np.arange(256).reshape(16, 16)[:, ::-1].ravel()
        grids.append(grid._replace(edges=tuple(mirror_sides(grid.edges[c]) for c in cells)))
    links = [*map(format_link, grids), *(format_link(g, MOTIF_ORDERS["jef"]) for g in grids[:3])]
    expected = [summarise_board(load_checked_boards(link, puzzle)[0]) for link in links]
    Path("links.txt").write_text("\n".join(["My boards", *links]))
    if is_large:
        monkeypatch.setattr(line_reader, "_MAX_FILE_BYTES", 2000)
    summaries = invoke_json("score", "links.txt", *(["--puzzle", "official"] if puzzle else []))
    fingerprints = [summary.pop("fingerprint") for summary in summaries]
    assert [each | {"name": "link"} for each in summaries] == expected
    assert fingerprints[:3] == fingerprints[-3:] == fingerprints[-6:-3]


def test_commands_take_the_kept_boards_of_a_listed_run(run_tempering):
    result = run_tempering(keep=0, out=Path("elsewhere", "trial").absolute())
    puzzle, summaries = e2tui.load_puzzle("10x10"), invoke_json("score", "trial/boards.jsonl")
    assert [each["score"] for each in summaries] == [*map(puzzle.compute_score, result.kept_boards)]
    assert {(each["legal"], each["puzzle"]) for each in summaries} == {(True, puzzle.name)}
    assert summaries[2]["fingerprint"] in invoke("score", "trial/boards.jsonl#3")
    link = invoke("export", "trial/boards.jsonl#3").strip()
    assert load_board(link, puzzle) == result.kept_boards[2]
    assert run_tempering(start="trial/boards.jsonl").improvements[0].score == result.score


def test_commands_take_a_batch(cli_main):
    options = "--method", "restart", "--rounds", 5, "--seeds", 2, "--workers", 1, "--keep", 0
    process = cli_main("batch", "6x6", "7x7", *options, "--out", "sweep")
    assert process.returncode == 0, process.stderr
    summaries = invoke_json("score", "sweep")
    assert len(summaries) > 10
    assert {path.suffix for path in Path("sweep/boards").iterdir()} == {".json"}
    assert invoke_json("score", "sweep#7") == summaries[6:7]
    small = e2tui.load_puzzle("6x6")
    best_score = max(each["score"] for each in summaries if each["width"] == 6)
    assert small.compute_score(load_board("sweep", small)) == best_score
    assert not invoke_json("diff", invoke("export", "sweep").strip(), "sweep")[0]["new"]


@pytest.mark.parametrize("format_name", ["grid", "csv"])
@pytest.mark.parametrize("placed_count", [256, 100])
def test_placements_use_the_numbering_of_the_puzzle_file(format_name, placed_count):
    pieces = tuple(rotate_sides(piece, 1) for piece in reversed(OFFICIAL.pieces))
    Path("pieces.txt").write_bytes(export_puzzle(Puzzle("mine", 16, 16, pieces), "table"))
    board = create_random_board(OFFICIAL, 1)[:placed_count] + (EMPTY,) * (256 - placed_count)
    link, options = build_bucas_link(OFFICIAL, board), ("--puzzle", "pieces.txt")
    invoke("export", link, "--format", format_name, "--out", "board.txt", *options)
    piece, turns = 256 - board[0] // 4, (board[0] - 1) % 4
    first = {"grid": f"{piece}/{turns} ", "csv": f"row,column,piece,turns\n0,0,{piece},{turns}\n"}
    assert Path("board.txt").read_text().lstrip().startswith(first[format_name])
    assert invoke_json("diff", link, "board.txt", *options)[0]["changed"] == 0


@pytest.mark.parametrize("format_name", ["grid", "csv"])
@pytest.mark.parametrize("size", [(2, 2), (4, 3), (4, 4), (4, 7), (9, 5)])
def test_every_written_board_reads_back(format_name, size):
    rng = np.random.default_rng(1)
    for seed, share in enumerate([1, 1, 1, 0.8, 0.5, 0.2, 0.01]):
        puzzle, _ = generate_puzzle(*size, 2, 3, seed=seed)
        is_placed = rng.permutation(puzzle.cell_count) < share * puzzle.cell_count
        board = tuple(np.where(is_placed, create_random_board(puzzle, seed), EMPTY).tolist())
        Path("board").write_bytes(export_board(puzzle, board, format_name))
        assert load_checked_boards("board", puzzle)[0].grid == EdgeGrid.from_board(puzzle, board)


@pytest.mark.parametrize(
    ("options", "message"), [((), "give --puzzle"), (("--puzzle", "8x8"), "not a legal board")]
)
def test_placements_need_the_boards_own_puzzle(options, message):
    with pytest.raises(e2tui.UserError, match=message):
        invoke("export", build_bucas_link(PUZZLE, SOLUTION), "--format", "csv", *options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("notes", "line 2: expected a JSON object"),
        ('{"width":10,"height":10,"board_edges":"abcd"}', "line 2: found 1 cells"),
        ('{"score":1,"fing', "line 2: broken JSON"),
    ],
)
def test_an_invalid_line_is_named(run_tempering, line, message):
    first_line = Path(run_tempering().run_dir, "boards.jsonl").read_text().splitlines()[0]
    Path("boards.jsonl").write_text(f"{first_line}\n{line}\n")
    with pytest.raises(e2tui.UserError, match=message):
        invoke("score", "boards.jsonl")
