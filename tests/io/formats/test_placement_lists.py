"""Boards and pins in other solvers' conventions are read correctly or refused, never misread."""

import json
import random
from itertools import batched
from string import ascii_lowercase

import pytest
from board_files import load_checked_boards
from placement_conventions import COLUMN_SETS, Convention

from e2tui.errors import AmbiguousInputError, UserError
from e2tui.io.loading import load_board, load_puzzle
from e2tui.io.pin_file import add_file_pins
from e2tui.puzzle.document import with_pins
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY

PUZZLE, SOLUTION = generate_puzzle(6, 5, 3, 5, seed=1)
GRID = EdgeGrid.from_board(PUZZLE, SOLUTION)
RECORDS = [[*divmod(cell, 6), tile // 4 + 1, tile % 4] for cell, tile in enumerate(SOLUTION)]
LETTERS = "".join(ascii_lowercase[colour] for sides in GRID.edges for colour in sides)


def format_rows(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def list_rotations(puzzle, board):
    return [EdgeGrid.from_board(puzzle, board).rotate(turns) for turns in range(4)]


def select_cells(board, cells):
    return tuple(tile if cell in cells else EMPTY for cell, tile in enumerate(board))


@pytest.mark.parametrize(
    ("width", "height", "count"), [(4, 4, 25), (7, 4, 25), (5, 9, 15), (16, 16, 10), (64, 64, 2)]
)
def test_a_full_board_is_read_under_any_convention(save_file, width, height, count):
    puzzle, solution = generate_puzzle(width, height, 3, max(4, width + 1), seed=width)
    rotations, rng = list_rotations(puzzle, solution), random.Random(height)
    for _ in range(count):
        convention = Convention.choose(rng)
        path = save_file(convention.format_text(rng, puzzle, solution))
        (checked,) = load_checked_boards(path, puzzle)
        assert (checked.grid in rotations, checked.error, checked.warning) == (True, None, None)


def test_a_few_pins_are_read_correctly_or_the_true_reading_is_offered(save_file):
    rng, outcomes = random.Random(1), set()
    for _ in range(25):
        board = select_cells(SOLUTION, rng.sample(range(30), rng.choice([2, 5, 9])))
        path = save_file(Convention.choose(rng, COLUMN_SETS[:2]).format_text(rng, PUZZLE, board))
        try:
            sources = [path] if add_file_pins(PUZZLE, path) else []
        except AmbiguousInputError as error:
            sources = [f"{path}#{reading}" for reading in error.candidates]
        pinned_puzzles = (add_file_pins(PUZZLE, source)[0] for source in sources)
        rotations = list_rotations(PUZZLE, board)
        assert any(EdgeGrid.from_board(p, p.pinned_board) in rotations for p in pinned_puzzles)
        outcomes.add(len(sources) > 1)
    assert outcomes == {False, True}


@pytest.mark.parametrize("clue_count", [1, 5])
def test_the_official_clues_decide_their_reading(save_file, clue_count):
    expected, rng = load_puzzle("official", clues=clue_count), random.Random(clue_count)
    unpinned = with_pins(expected, ())
    for _ in range(8):
        text = Convention.choose(rng, COLUMN_SETS[:2]).format_text(
            rng, unpinned, expected.pinned_board
        )
        assert add_file_pins(unpinned, save_file(text))[0].pinned_board == expected.pinned_board


def test_official_clues_with_the_turns_of_another_piece_file_are_corrected(save_file):
    path = save_file("139 8 7 2\n208 2 2 2\n255 2 13 1\n181 13 2 1\n249 13 13 3\n")
    puzzle = load_puzzle("official", pins_file=path)
    assert puzzle.pinned_board == load_puzzle("official", clues=5).pinned_board
    assert "the turns contradict the border or a known clue" in puzzle.warnings[-1]


def test_an_ambiguous_clue_file_names_its_readings_and_the_option(save_file):
    path = save_file("piece,row,col,rot\n" + format_rows([[RECORDS[8][2], 1, 2, RECORDS[8][3]]]))
    message = r"direction of turns.*--pins 'FILE#READING', where READING is piece,row,column,turns;"
    with pytest.raises(AmbiguousInputError, match=message.replace("direction of turns", "turns")):
        add_file_pins(PUZZLE, path)
    assert add_file_pins(PUZZLE, f"{path}#piece,row,column,turns")[0].pins == ((8, SOLUTION[8]),)


@pytest.mark.parametrize(
    "text",
    [
        "piece,row,column,turns\n{corner},0,0\n{piece},1,2,{turns}\n",
        "# pin {corner},0,0\n# pin {piece},1,2,{turns}\n# pin {piece},1,2,{turns}\n",
        "piece {corner}, row 0, column 0, turns -1\npiece {piece}, row 1, column 2, turns {turns}",
        "board_w=6&board_h=5&board_edges={letters}",
    ],
    ids=["omitted turns", "comments", "sentences", "link"],
)
def test_pins_in_the_native_notations(save_file, text):
    letters = LETTERS[:4] + "a" * 28 + LETTERS[32:36] + "a" * 84
    values = {"corner": RECORDS[0][2], "piece": RECORDS[8][2], "turns": RECORDS[8][3]}
    puzzle, _ = add_file_pins(PUZZLE, save_file(text.format(letters=letters, **values)))
    assert puzzle.pinned_board == select_cells(SOLUTION, {0, 8})


def test_a_sparse_board_in_the_native_notations_is_read_exactly(save_file):
    rng = random.Random(1)
    for cell_count in (1, 1, 2, 3, 6, 12):
        inner_cells = [cell for cell in range(30) if all(GRID.edges[cell])]
        cells = sorted(rng.sample(inner_cells, cell_count))
        tiles = [SOLUTION[cell] ^ rng.randrange(4) for cell in rng.sample(inner_cells, cell_count)]
        placed = dict(zip(cells, tiles, strict=True))
        board = tuple(placed.get(cell, EMPTY) for cell in range(30))
        rows = ([*divmod(cell, 6), tile // 4 + 1, tile % 4] for cell, tile in placed.items())
        fields = ("-" if tile == EMPTY else f"{tile // 4 + 1}/{tile % 4}" for tile in board)
        assert (
            load_board(save_file("row,column,piece,turns\n" + format_rows(rows)), PUZZLE) == board
        )
        assert (
            load_board(save_file(format_rows(batched(fields, 6, strict=True), " ")), PUZZLE)
            == board
        )


def test_each_line_of_a_csv_file_may_be_a_board(save_file):
    turned = (*SOLUTION[:8], SOLUTION[8] ^ 1, *SOLUTION[9:])
    path = save_file(format_rows([["name", "score"], ["old", 0, *turned], ["new", 0, *SOLUTION]]))
    boards = load_checked_boards(path, PUZZLE)
    assert [(b.name, b.get_drawable()[1]) for b in boards] == [("old", turned), ("new", SOLUTION)]


@pytest.mark.parametrize(
    "text",
    [
        LETTERS,
        f"name,score,board_edges\nbest,0,{LETTERS}\n",
        format_rows(batched(map("".join, batched(LETTERS, 4, strict=True)), 6, strict=True), " "),
        json.dumps({"runs": [{"result": {"board": LETTERS}}]}),
        json.dumps({"a": [[f"#board_w=6&board_h=5&board_edges={LETTERS}"]]}).replace(
            "&", r"\u0026"
        ),
        format_rows(GRID.edges),
        "6 5\n" + format_rows([u or 9, d or 9, le or 9, r or 9] for u, r, d, le in GRID.edges),
        format_rows([*record, *sides] for record, sides in zip(RECORDS, GRID.edges, strict=True)),
    ],
    ids=range(8),
)
def test_placed_colours_need_no_piece_file(save_file, text):
    assert load_checked_boards(save_file(text), None)[0].grid == GRID


def test_the_pieces_tell_placed_colours_from_their_mirror_image(save_file):
    path = save_file(format_rows([up, left, down, right] for up, right, down, left in GRID.edges))
    assert load_checked_boards(LETTERS, PUZZLE)[0].grid == load_checked_boards(path, PUZZLE)[0].grid


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ([1, 2, 99, 0], "line 9: there is no such piece among the 30"),
        ([1, 9, RECORDS[8][2], 0], "line 9: the cell is outside the 6×5 board"),
        ([1, 1, RECORDS[8][2], 0], "line 9: the cell is listed twice"),
        ([1, 2, RECORDS[8][2], 7], "line 9: the turns are not 0 to 3"),
        ([1, 2, "n/a", 0], 'line 9: "n/a" is not an integer'),
        ([1, 2, 5], "line 9: found 3 numbers where the other rows have 4"),
        ([1, 2, *RECORDS[9][2:]], "piece 8 is placed twice"),
    ],
)
def test_a_typo_is_located(save_file, record, message):
    with pytest.raises(UserError, match=message):
        load_board(save_file(format_rows([*RECORDS[:8], record, *RECORDS[9:]])), PUZZLE)


def test_a_mistyped_first_pin_is_not_dropped_as_a_title(save_file):
    with pytest.raises(UserError, match='line 1: "l4" is not an integer'):
        add_file_pins(PUZZLE, save_file(format_rows([[1, 2, "l4", 0], *RECORDS[:6]])))


def test_offset_turns_with_exchanged_pieces_are_refused_until_confirmed(save_file):
    records = [[row, column, piece, (turns + 2) % 4] for row, column, piece, turns in RECORDS]
    records[8][2], records[21][2] = records[21][2], records[8][2]
    path = save_file(format_rows(records))
    with pytest.raises(UserError, match=r"turns\+2, and even then .* exchanging pieces"):
        load_board(path, PUZZLE)
    assert PUZZLE.compute_score(load_board(f"{path}#row,column,piece,turns,turns+2", PUZZLE)) < 49


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ("row,column,piece,turn", "'turn' is not part of a reading"),
        ("row,piece,turns,skip", "a reading has piece and turns"),
        ("cell,piece,turns", "does not have one word for each column"),
        ("row,column,piece,turns,cells-from-1", "line 1: the cell is outside"),
    ],
)
def test_an_invalid_reading_is_rejected(save_file, reading, message):
    with pytest.raises(UserError, match=message):
        load_board(f"{save_file(format_rows(RECORDS))}#{reading}", PUZZLE)
