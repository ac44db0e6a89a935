import json
import random

import pytest

from e2tui.errors import UserError
from e2tui.io.loading import load_puzzle
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.official import is_official
from e2tui.puzzle.pieces import (
    count_piece_types,
    format_sides,
    mirror_sides,
    recolour_sides,
    rotate_sides,
)

OFFICIAL = load_puzzle("official", clues=5)
CLUES = {
    (8, 7): (8, 9, 9, 12),
    (2, 2): (22, 11, 12, 13),
    (2, 13): (22, 18, 22, 20),
    (13, 2): (20, 9, 21, 12),
    (13, 13): (16, 21, 15, 17),
}


def get_pin_colours(puzzle):
    edges = EdgeGrid.from_board(puzzle, puzzle.pinned_board).edges
    return {divmod(cell, puzzle.width): edges[cell] for cell, _ in puzzle.pins}


def scramble_official_pieces(rng):
    colours = dict(zip(range(1, 23), rng.sample(range(1, 23), 22), strict=True))
    pieces = [
        rotate_sides(recolour_sides(piece, colours), rng.randrange(4)) for piece in OFFICIAL.pieces
    ]
    rng.shuffle(pieces)
    return [*map(mirror_sides, pieces)] if rng.random() < 0.5 else pieces


def format_table(pieces):
    return "\n".join(map(format_sides, pieces))


def test_the_bundled_set_has_the_published_clue_colours():
    assert get_pin_colours(OFFICIAL) == CLUES


@pytest.mark.parametrize("seed", range(12))
def test_the_set_is_recognised_under_any_numbering_order_and_mirroring(parse_puzzle, seed):
    text = format_table(scramble_official_pieces(random.Random(seed)))
    puzzle = parse_puzzle(text).puzzle
    assert count_piece_types(puzzle.pieces) == count_piece_types(OFFICIAL.pieces)
    assert get_pin_colours(puzzle) == {(8, 7): CLUES[8, 7]}
    assert get_pin_colours(parse_puzzle(text, clues=5).puzzle) == CLUES


@pytest.mark.parametrize("seed", range(16))
def test_a_near_miss_names_its_pieces(parse_puzzle, seed):
    rng = random.Random(seed)
    pieces, expected = scramble_official_pieces(rng), []
    for index in sorted(rng.sample(range(256), rng.randint(1, 3))):
        piece = [*pieces[index]]
        side = rng.choice([side for side in range(4) if piece[side]])
        piece[side] = rng.choice([colour for colour in range(1, 25) if colour != piece[side]])
        expected.append(
            f"piece {index + 1} is {format_sides(piece)} "
            f"and should be {format_sides(pieces[index])}"
        )
        pieces[index] = tuple(piece)
    parsed = parse_puzzle(format_table(pieces))
    assert not parsed.official
    assert parsed.puzzle.warnings[0] == f"nearly the official set, but {'; '.join(expected)}"
    with pytest.raises(UserError, match="nearly the official set"):
        parse_puzzle(format_table(pieces), clues=5)


def test_a_typo_that_copies_another_piece_names_both(parse_puzzle):
    (warning, _) = parse_puzzle(format_table([(0, 0, 1, 4), *OFFICIAL.pieces[1:]])).puzzle.warnings
    assert warning.endswith("piece 1 or 2 is 0 0 1 4 and should be 0 0 1 3")


def test_a_set_with_the_same_colour_counts_is_no_near_miss(parse_puzzle):
    puzzle = parse_puzzle(format_table(generate_puzzle(16, 16, 5, 17, seed=1)[0].pieces)).puzzle
    assert (is_official(puzzle), puzzle.warnings, puzzle.pins) == (False, (), ())


def test_the_hints_of_a_mirrored_file_are_mirrored_with_it(parse_puzzle):
    hints = [
        {"pos": cell + 15 - 2 * (cell % 16), "piece": tile // 4, "rot": -tile % 4}
        for cell, tile in OFFICIAL.pins
    ]
    pieces = [*map(mirror_sides, OFFICIAL.pieces)]
    parsed = parse_puzzle(json.dumps({"width": 16, "height": 16, "pieces": pieces, "hints": hints}))
    assert get_pin_colours(parsed.puzzle) == CLUES


def test_the_binary_csv_keeps_its_hints(parse_puzzle):
    hints = {t // 4: f"{cell % 16},{cell // 16},{t % 4}" for cell, t in OFFICIAL.pins}
    rows = [
        ",".join([*(f"{colour or 65535:016b}" for colour in piece), hints.get(number, "0,0,0")])
        for number, piece in enumerate(OFFICIAL.pieces)
    ]
    text = "\n".join(["16", *rows])
    assert get_pin_colours(parse_puzzle(text).puzzle) == CLUES
    with pytest.raises(UserError, match=r"line 2: .*spreadsheet"):
        parse_puzzle(text.replace("1" * 16, "1.11111E+15"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clues": 3}, "0, 1 or 5"),
        ({"pins": ["257,1,1,0"]}, "no piece 257"),
        ({"pins": ["100,16,1,0"]}, "off the 16×16 board"),
        ({"pins": ["100,1,1"]}, "needs its turns"),
        ({"pins": ["100,0,1"]}, "grey must face the border"),
        ({"pins": ["100,8,7,0"]}, "piece 139 is already pinned"),
        ({"pins": ["piece"]}, "PIECE,ROW,COLUMN,TURNS"),
        ({"size": "16x16"}, "only for piece tables"),
    ],
)
def test_impossible_rules_are_rejected(options, message):
    with pytest.raises(UserError, match=message):
        load_puzzle("official", **options)
