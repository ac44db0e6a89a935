import io
import json
import random
from string import ascii_lowercase
from xml.etree import ElementTree

import numpy as np
import pytest
from board_files import load_checked_boards
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageColor

from e2tui.errors import UserError
from e2tui.io.export import export_board, export_puzzle
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.io.loading import load_board, load_puzzle
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY
from e2tui.puzzle.pieces import (
    format_sides,
    mirror_sides,
    rotate_sides,
)
from e2tui.rendering.palette import get_colour_hex
from e2tui.search.random_fill import fill_randomly

deterministic = settings(derandomize=True, deadline=None, database=None, max_examples=60)
OFFICIAL = load_puzzle("official", clues=5)
SMALL, SOLUTION = generate_puzzle(5, 4, 2, 3, seed=1, clues=2)
JEF_MOTIF_ORDER = "atojeqlgbupkfrmhcwvsnid"


def create_random_board(puzzle, seed=1):
    return fill_randomly(puzzle, puzzle.pinned_board, np.random.default_rng(seed))


BOARD = create_random_board(OFFICIAL)
GRID = EdgeGrid.from_board(OFFICIAL, BOARD)


def build_query(grid, order=ascii_lowercase):
    """Return a link's query. `order` gives the canonical letter for each letter in the link."""
    letters = (ascii_lowercase[order.index(ascii_lowercase[c])] for s in grid.edges for c in s)
    return f"board_w={grid.width}&board_h={grid.height}&board_edges={''.join(letters)}"


@pytest.mark.parametrize(
    "source",
    [
        build_query(GRID),
        f"https://e2.bucas.name/#puzzle=x&{build_query(GRID, JEF_MOTIF_ORDER)}&motifs_order=jef",
        f"https://e2.bucas.name/#{build_query(GRID, JEF_MOTIF_ORDER)}",
        f"https://e2.bucas.name/#{build_query(GRID, 'awvutsrqponmlkjihgfedcb')}&motifs_order=new",
        "https://eternity2.dev/viewer?"
        + build_query(GRID).replace("board_w=16&board_h", "puzzle_size"),
        f'see <a href="https://e2.bucas.name/#{build_query(GRID).replace("&", "&amp;")}">it</a>.',
        f"{build_query(GRID)}&board_pieces={'001' * 256}&hints=135.3",
        build_query(GRID.rotate(1)),
        build_query(
            GRID._replace(edges=tuple(mirror_sides(GRID.edges[cell ^ 15]) for cell in range(256)))
        ),
    ],
    ids=[
        "bare",
        "jef",
        "undeclared",
        "unknown",
        "eternity2.dev",
        "HTML",
        "wrong extras",
        "rotated",
        "mirrored",
    ],
)
def test_link_variants_give_the_same_board(source):
    assert load_board(source, OFFICIAL) == BOARD
    (checked,) = load_checked_boards(source, None)
    assert (checked.grid.score, len(checked.satisfied_cells), checked.error) == (
        GRID.score,
        5,
        None,
    )


def test_a_file_may_hold_several_links(save_file):
    worse_board = create_random_board(SMALL)
    path = save_file(
        f"Notes\nold\t{build_bucas_link(SMALL, worse_board)}\n"
        f"new: {build_bucas_link(SMALL, SOLUTION)}\n"
    )
    assert [checked.name for checked in load_checked_boards(path, None)] == ["old", "new"]
    assert SMALL.compute_score(load_board(path, SMALL)) == SMALL.max_score
    assert SMALL.compute_score(load_board(f"{path}#1", SMALL)) == SMALL.compute_score(worse_board)


def test_a_partial_board_is_recognised_without_its_colour_order():
    pins = EdgeGrid.from_board(OFFICIAL, OFFICIAL.pinned_board)
    (checked,) = load_checked_boards(build_query(pins, JEF_MOTIF_ORDER), None)
    assert (len(checked.grid.placed), len(checked.satisfied_cells), checked.grid.score) == (5, 5, 0)


def test_a_stated_score_is_recounted(save_file):
    path = save_file(json.dumps({"name": "x", "size": 16, "score": 480, "board": BOARD}))
    assert load_checked_boards(path, None)[0].grid == GRID


def test_a_run_directory_and_its_json_lines_are_boards(tmp_path, save_file):
    (tmp_path / "best.json").write_bytes(export_board(SMALL, SOLUTION, "json"))
    assert load_board(str(tmp_path), SMALL) == SOLUTION
    assert load_puzzle(str(tmp_path)) == SMALL
    result = {"width": 5, "height": 4, "puzzle": "x", "edges": SMALL.get_edges(SOLUTION).tolist()}
    path = save_file('{"event": "start"}\n' + json.dumps(result))
    assert load_checked_boards(path, None)[0].grid.score == SMALL.max_score


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({20: GRID.edges[21]}, "placed too often"),
        ({20: (6, 6, 6, 6)}, "6 6 6 6 at row 1, column 4 is not in the puzzle"),
        ({1: rotate_sides(GRID.edges[1], 2)}, "grey must face the border"),
        ({135: rotate_sides(GRID.edges[135], 1)}, "piece 139 is pinned at row 8, column 7"),
    ],
)
def test_an_illegal_board_is_scored_but_starts_no_search(changes, message):
    grid = GRID._replace(edges=tuple(changes.get(*cell) for cell in enumerate(GRID.edges)))
    (checked,) = load_checked_boards(build_query(grid), OFFICIAL)
    assert message in str(checked.error)
    assert checked.grid.score == grid.score
    with pytest.raises(UserError, match=message):
        load_board(build_query(grid), OFFICIAL)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_grid_is_read_only_against_its_own_piece_file(save_file, direction):
    cells = [f"{tile // 4 + 1}/{direction * tile % 4}" for tile in SOLUTION]
    path = save_file("\n".join(format_sides(cells[row : row + 5]) for row in range(0, 20, 5)))
    assert SMALL.compute_score(load_board(path, SMALL)) == SMALL.max_score
    with pytest.raises(UserError, match="--puzzle"):
        load_checked_boards(path, None)
    with pytest.raises(UserError, match="another piece file"):
        load_checked_boards(path, generate_puzzle(5, 4, 2, 3, seed=2)[0])


def test_board_json_of_another_copy_of_the_official_set_has_canonical_numbers(parse_puzzle):
    copy = parse_puzzle(
        "\n".join(format_sides(rotate_sides(p, 1)) for p in reversed(OFFICIAL.pieces)), clues=5
    ).puzzle
    board = load_board(build_query(GRID), copy)
    assert json.loads(export_board(copy, board, "json"))["board"] == [*BOARD]
    assert build_bucas_link(copy, board).endswith("&hints=135.0-34.1-45.1-210.1-221.2")


@deterministic
@given(st.integers(2, 7), st.integers(2, 7), st.integers(1, 4), st.integers(0, 10**6))
def test_every_data_format_round_trips(save_file, width, height, colours, seed):
    inner = min(colours, max(width, height) - 2) or 1
    puzzle, _ = generate_puzzle(width, height, colours, inner, seed, clues=seed % 3)
    for format_name in ("table", "json", "toml"):
        loaded = load_puzzle(save_file(export_puzzle(puzzle, format_name)))
        assert loaded.pieces == puzzle.pieces
        assert EdgeGrid.from_board(loaded, loaded.pinned_board) == EdgeGrid.from_board(
            puzzle, puzzle.pinned_board
        )
    rng = random.Random(seed)
    board = tuple(
        EMPTY if rng.random() < seed % 2 / 3 else t for t in create_random_board(puzzle, seed)
    )
    for format_name in (
        "bucas",
        "json",
        *["eternity2"] * (width == height),
    ):
        path = save_file(export_board(puzzle, board, format_name))
        assert load_checked_boards(path, None)[0].grid == EdgeGrid.from_board(puzzle, board)
    assert load_board(
        save_file(export_board(puzzle, create_random_board(puzzle), "json")), puzzle
    ) == (create_random_board(puzzle))


def test_the_largest_puzzle_round_trips_but_has_no_link(save_file):
    puzzle, solution = generate_puzzle(64, 64, 20, 107, seed=1)
    assert load_puzzle(save_file(export_puzzle(puzzle, "table"))).pieces == puzzle.pieces
    assert load_board(save_file(export_board(puzzle, solution, "json")), puzzle) == solution
    assert build_bucas_link(puzzle, solution) is None


def test_a_name_is_escaped_in_every_format(save_file):
    document = json.loads(export_puzzle(SMALL, "json"))
    name = "\x1b[2J</title>&board_w=9#\n\ud800"
    puzzle = load_puzzle(save_file(json.dumps(document | {"name": name})))
    assert puzzle.name == "[2J</title>&board_w=9#"
    assert load_checked_boards(build_bucas_link(puzzle, SOLUTION), None)[0].name == puzzle.name
    svg = ElementTree.fromstring(export_board(puzzle, SOLUTION, "svg"))
    assert svg[0].text.startswith(puzzle.name)


def test_the_png_shows_each_side_in_its_colour():
    image = Image.open(io.BytesIO(export_board(SMALL, SOLUTION, "png")))
    for cell, sides in enumerate(SMALL.get_edges(SOLUTION).tolist()):
        for colour, (x, y) in zip(sides, [(30, 8), (52, 30), (30, 52), (8, 30)], strict=True):
            pixel = image.getpixel((60 * (cell % 5) + x, 60 * (cell // 5) + y))
            assert pixel == ImageColor.getrgb(get_colour_hex(colour))


SAMPLES = [
    *(export_puzzle(SMALL, format_name) for format_name in ("table", "json", "toml")),
    *(export_board(SMALL, SOLUTION, format_name) for format_name in ("bucas", "json")),
    "\n".join(",".join(f"{c or 65535:016b}" for c in p) + ",0,0,0" for p in SMALL.pieces).encode(),
    "\n".join(
        f"{n}," + ",".join(str(c or "") for c in p) for n, p in enumerate(SMALL.pieces)
    ).encode(),
    "\n".join(
        format_sides(f"{t // 4 + 1}/{t % 4}" for t in SOLUTION[r::4]) for r in range(4)
    ).encode(),
]
SPLICES = [b"", b"0", b"-1", b"9" * 30, b"\n", b",", b"[", b'"', b"\x1b", b"\xff", b"null", b"1e9"]


@settings(deterministic, max_examples=600)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(SPLICES)), max_size=3),
)
def test_a_corrupt_file_is_read_or_rejected_in_one_line(save_file, sample, mutations):
    for fraction, length, splice in mutations:
        start = int(fraction * len(sample))
        sample = sample[:start] + splice + sample[start + length :]
    path = save_file(sample)
    for reader in (
        load_puzzle,
        lambda p: load_checked_boards(p, None),
        lambda p: load_board(p, SMALL),
    ):
        try:
            reader(path)
        except UserError as error:
            assert str(error).startswith(path)
            assert str(error).isprintable()
