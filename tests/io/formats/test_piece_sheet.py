from xml.etree import ElementTree

import msgspec
import pytest

from e2tui.io.export import export_puzzle
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.pieces import count_piece_types

PUZZLE, SOLUTION = generate_puzzle(9, 8, 3, 9, seed=1, clues=2)


def parse_sheet(data):
    """Return the root element, and the (sides, label, element) of each piece."""
    root = ElementTree.fromstring(data)
    numbers = {f"#{g.get('id')}": g.findtext("{*}text", "0") for g in root.find("{*}defs")}
    return root, [
        (tuple(int(numbers[u.get("href")]) for u in g.findall("{*}use")), g.findtext("{*}text"), g)
        for g in root.findall("{*}g/{*}g")
    ]


@pytest.mark.parametrize("piece_size", [10, 33.5, 90])
def test_each_piece_is_numbered_to_scale_and_within_a_page(piece_size):
    root, pieces = parse_sheet(export_puzzle(PUZZLE, "sheet", piece_size=piece_size))
    assert count_piece_types(piece[0] for piece in pieces) == count_piece_types(PUZZLE.pieces)
    assert root.get("viewBox") == f"0 0 210 {root.get('height').removesuffix('mm')}"
    for *_, element in pieces:
        x, y, scale = (float(v.strip("translec()")) for v in element.get("transform").split())
        assert 100 * scale == pytest.approx(piece_size)
        assert (x + piece_size / 2 <= 190, y + piece_size / 2 <= 277) == (True, True)


def test_pins_are_upright_and_labelled_with_their_cell():
    edges = EdgeGrid.from_board(PUZZLE, SOLUTION).edges
    _, pieces = parse_sheet(export_puzzle(PUZZLE, "sheet"))
    expected = {f"{cell // 9},{cell % 9}": edges[cell] for cell, _ in PUZZLE.pins}
    assert {label: sides for sides, label, _ in pieces if label} == expected


def test_a_puzzle_in_solved_order_is_shuffled_and_its_name_escaped():
    solved = EdgeGrid.from_board(PUZZLE, SOLUTION).derive_puzzle("solved")
    root, pieces = parse_sheet(export_puzzle(msgspec.structs.replace(solved, name="<a>&"), "sheet"))
    assert sum(p[0] == sides for p, sides in zip(pieces, solved.pieces, strict=True)) < 5
    assert root.findtext("{*}title") == "<a>&"


def test_the_piece_size_option_is_only_for_sheets(cli_main):
    assert "25 mm wide" in cli_main("export", "4x4", "--format", "sheet", "--piece-size", 25).stdout
    assert "only for --format sheet" in cli_main("export", "4x4", "--piece-size", 25).stderr
