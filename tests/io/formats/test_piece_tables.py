import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2tui.errors import UserError
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import GREY
from e2tui.puzzle.pieces import recolour_sides

PUZZLE, SOLUTION = generate_puzzle(6, 4, 3, 4, seed=1)


def format_table(pieces=PUZZLE.pieces, *, separator=" ", order=(0, 1, 2, 3), grey="0", ids=False):
    rows = ([str(piece[side] or grey) for side in order] for piece in pieces)
    return "".join(separator.join([str(n)] * ids + row) + "\n" for n, row in enumerate(rows, 1))


def format_each_line(pattern, text):
    return "".join(pattern.format(line) + "\n" for line in text.splitlines())


CSV = format_table(separator=",")
EQUIVALENT_TABLES = {
    "plain": format_table(),
    "tabs": format_table(separator="\t"),
    "aligned with tabs": format_table(separator="\t\t"),
    "spaces after commas": format_table(separator=", "),
    "semicolons": format_table(separator=";"),
    "quoted": format_each_line('"{}"', format_table(separator='","')),
    "brackets": format_each_line("  ({}),", CSV),
    "markdown": "|U|R|D|L|\n|---|---|---|---|\n"
    + format_each_line("| {} |", format_table(separator=" | ")),
    "CRLF and byte-order mark": "\ufeff" + format_table().replace("\n", "\r\n"),
    "CR": format_table().replace("\n", "\r"),
    "UTF-16": format_table(separator="\t").encode("utf-16"),
    "Windows title": ("Pièces du puzzle\n" + format_table()).encode("cp1252"),
    "titles with numbers": "Clue 2 12 6\nMade in 2007\n\n" + format_table() + "\n24 pieces\n",
    "comments": "# 1 2 3 4\n" + format_each_line("{} // note 5", format_table()),
    "column names": "Top;Right;Bottom;Left\n" + format_table(separator=";"),
    "hash over the ids": "#,N,S,W,E\n" + format_table(separator=",", order=(0, 2, 3, 1), ids=True),
    "named anticlockwise": "up left down right\n" + format_table(order=(0, 3, 2, 1)),
    "spreadsheet padding": ",My pieces,,,,\n,,,,,\n,6,4,,,\n"
    + format_each_line(",{},", CSV)
    + ",,,,,\n",
    "pandas": ",0,1,2,3\n" + format_table(separator=",", ids=True),
    "lettered columns": "A;B;C;D\n" + format_table(separator=";"),
    "numbered columns": "Piece,Side 1,Side 2,Side 3,Side 4\n"
    + format_table(separator=",", ids=True),
    "floats": format_each_line("{}.0", format_table(separator=".0,")),
    "W H": "6 4\n" + format_table(),
    "W and H on two lines": "6\n4\n" + format_table(),
    "WxH": "size: 6x4\n" + format_table(),
    "H W frame inner": "4,6,3,4\n" + CSV,
    "header like a corner": "4,6,0,0\n" + CSV,
    "count": "ntiles: 24\n" + format_table(),
    "ids": format_table(ids=True),
    "ids in reverse": "".join(reversed(format_table(ids=True).splitlines(keepends=True))),
    "ids with words": format_each_line("piece {} ok", format_table(ids=True)),
    "empty grey": format_table(separator=",", grey=""),
    "empty grey, lettered size": "w 6\nh 4\n" + format_table(separator=",", grey="", ids=True),
    "empty grey and tabs": format_table(separator="\t", grey=""),
    "empty grey, ids, header": "4,6,3,4,\n" + format_table(separator=",", grey="", ids=True),
    "empty grey, padded": "6;4;;;\n"
    + format_each_line("{};", format_table(separator=";", grey="")),
    "empty grey, trimmed": "\n".join(
        r.rstrip(",") for r in format_table(separator=",", grey="").split()
    ),
    "grey -1": format_table(grey="-1"),
    "grey 255": format_table(grey="255"),
    "grey X": format_table(grey="X"),
    "N S W E": format_table(order=(0, 2, 3, 1)),
    "U L R D": format_table(order=(0, 3, 1, 2)),
    "letters": format_table().translate(str.maketrans("01234567", "abcdefgh")),
}


@pytest.mark.parametrize("variant", EQUIVALENT_TABLES)
def test_every_variant_gives_the_same_puzzle(parse_puzzle, variant):
    puzzle = parse_puzzle(EQUIVALENT_TABLES[variant]).puzzle
    assert (puzzle.width, puzzle.height, puzzle.pieces) == (6, 4, PUZZLE.pieces)


def test_a_title_with_a_date_is_not_reported_as_a_pin(parse_puzzle):
    assert parse_puzzle("# fixed on 2020-05-01\n" + format_table()).puzzle.warnings == ()


def test_zero_may_be_a_real_colour(parse_puzzle):
    parsed = parse_puzzle(
        format_table(recolour_sides(piece, {GREY: 9, 7: 0}) for piece in PUZZLE.pieces)
    )
    assert (parsed.grey, parsed.puzzle.pieces) == ("9", PUZZLE.pieces)


def test_the_header_or_the_size_option_sets_the_width(parse_puzzle):
    assert parse_puzzle("4 6\n" + format_table()).puzzle.width == 4
    assert parse_puzzle("height = 6\nwidth = 4\n" + format_table()).puzzle.width == 4
    assert parse_puzzle(format_table(), size="4x6").puzzle.width == 4
    assert "assumed" in parse_puzzle(format_table()).size_origin


def test_a_first_piece_that_resembles_a_header_is_kept(parse_puzzle):
    pieces = sorted(generate_puzzle(8, 8, 3, 8, seed=1)[0].pieces, key=lambda piece: GREY in piece)
    up, right = next(piece[:2] for piece in pieces if piece[0] != piece[1])
    pieces.sort(key=lambda piece: piece[:2] != (up, right) or GREY in piece)
    shifted = {colour: colour + 20 for colour in range(1, 12)} | {up: 7, right: 9}
    text = format_table(recolour_sides(piece, shifted) for piece in pieces)
    assert text.startswith("7 9 ")
    assert parse_puzzle(text).puzzle.cell_count == 64


def test_a_header_that_resembles_an_inner_piece_is_dropped(parse_puzzle):
    puzzle = parse_puzzle(
        "7 9 3 8\n" + format_table(generate_puzzle(9, 7, 3, 8, seed=1)[0].pieces)
    ).puzzle
    assert (puzzle.width, puzzle.height) == (9, 7)


def test_a_square_with_a_missing_piece_is_not_read_as_a_rectangle(parse_puzzle):
    pieces = sorted(generate_puzzle(8, 8, 3, 8, seed=1)[0].pieces, key=lambda piece: GREY in piece)
    with pytest.raises(UserError, match=r"8×8 with one piece missing.*--size 9x7"):
        parse_puzzle(format_table(pieces[1:]))


def test_an_ambiguous_side_order_requires_the_sides_option(parse_puzzle):
    text = "1 0 0 2\n2 0 0 3\n3 0 0 4\n4 0 0 5\n"
    with pytest.raises(UserError, match="--sides URDL or --sides UDLR"):
        parse_puzzle(text)
    assert parse_puzzle(text, sides="NSWE").puzzle.pieces[0] == (1, 2, 0, 0)


def test_an_ambiguous_grey_requires_the_grey_option(parse_puzzle):
    with pytest.raises(UserError, match=r"1 or 2.*--grey"):
        parse_puzzle("1 1 2 2\n" * 4)
    assert parse_puzzle("1 1 2 2\n" * 4, grey="2").puzzle.pieces[0] == (1, 1, 0, 0)


def replace_line(number, line, text=None):
    lines = (text or format_table()).splitlines()
    lines[number - 1] = line
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (replace_line(1, "1 2 n/a 4"), 'line 1: "n/a" is not a colour'),
        (replace_line(5, "4 5 6x 4"), 'line 5: "6x" is not a colour'),
        (replace_line(5, "4 5 O 4"), 'line 5: "O" is not a colour'),
        (replace_line(5, "4 5 6"), "line 5: a piece has four colours"),
        (replace_line(5, "4 5 6 7 4"), "line 5: found 5 values where the other rows have 4"),
        (replace_line(5, "0 0 0 4"), "line 5: a piece has two grey sides at most"),
        (replace_line(5, "4 4 5 6 7", format_table(ids=True)), "line 5: the id 4 is used twice"),
        ("6 4\n" + replace_line(5, ""), "line 1: the header says 6 4, but 23 pieces follow"),
        ("N S W E\n" + format_table(), "named UDLR, but .* only as URDL: .*--sides"),
        ("", "found no table"),
        (b"PK\3\4\0\0\1\2\3", "not a text file"),
        ("1 2 3 4\n" * 5000, "5,000 pieces are too many"),
        (" " * 4_000_001, "limit for a file is 4 MB"),
        ("0 0 1 1\n" * 4 + "0 1 2 1\n" * 126, "65×2, but sizes run from"),
        ("0 0 1 1\n" * 4 + "".join(f"0 1 {n} 1\n" for n in range(1, 129)), "128 colours"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_an_error_names_the_line_and_the_cause(parse_puzzle, content, message):
    with pytest.raises(UserError, match=f"sample.txt: .*{message}"):
        parse_puzzle(content)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.integers(3, 9), st.integers(3, 9), st.integers(0, 10**6))
def test_any_generated_table_is_parsed_correctly(parse_puzzle, width, height, seed):
    rng = random.Random(seed)
    puzzle, _ = generate_puzzle(width, height, rng.randint(2, 5), rng.randint(2, 4), seed)
    separator = rng.choice(",;\t")
    header = rng.choice(
        [f"{width}{separator}{height}", separator.join(map(str, (height, width, 5, 4)))]
    )
    text = format_table(
        puzzle.pieces,
        separator=separator,
        order=rng.choice([(0, 1, 2, 3), (0, 2, 3, 1)]),
        grey=rng.choice(["0", "", "-1", "99"]),
        ids=rng.random() < 0.5,
    )
    parsed = parse_puzzle(f"{header}\n{text}").puzzle
    assert (parsed.width, parsed.height, parsed.pieces) == (width, height, puzzle.pieces)


@pytest.mark.parametrize(
    "comment",
    [
        "# pin {},0,5,{}",
        "# pin {}, 0, 5, {}",
        "# pin {},0,5",
        "  #Pin: {}  0  5  {} (top right)",
        '"# pin {}";"0";"5";"{}";;',
    ],
)
def test_every_pin_comment_variant_is_parsed(parse_puzzle, comment):
    piece, turns = divmod(SOLUTION[5], 4)
    text = f"# pin 7 is a guess\n{format_table()}{comment.format(piece + 1, turns)}\n"
    assert parse_puzzle(text).puzzle.pins == ((5, SOLUTION[5]),)


def test_the_pin_option_takes_spaces_after_its_commas(parse_puzzle):
    assert parse_puzzle(format_table(), pins=[f"{SOLUTION[5] // 4 + 1}, 0, 5"]).puzzle.pins == (
        (5, SOLUTION[5]),
    )
