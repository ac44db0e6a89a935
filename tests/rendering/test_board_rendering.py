import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import DOWN, EMPTY, LEFT, MAX_COLOUR, RIGHT, UP
from e2tui.puzzle.region import find_mismatched_sides
from e2tui.rendering.board import BoardStyle, draw_board, render_board
from e2tui.rendering.capabilities import CellStyle, ColourDepth, TerminalCapabilities, to_rich_style
from e2tui.rendering.palette import get_colour_hex, get_colour_letter
from e2tui.rendering.theme import WHITE

PALETTE = TerminalCapabilities(ColourDepth.PALETTE)
PUZZLE, SOLVED = generate_puzzle(5, 9, 3, 17, seed=2, clues=1)
PINNED_CELL = PUZZLE.pins[0][0]
ROTATED_CELL = next(cell for cell in (6, 38) if abs(cell - PINNED_CELL) > 6)
IMPERFECT = tuple(tile ^ (cell == ROTATED_CELL) for cell, tile in enumerate(SOLVED))
MISMATCH_COUNT = PUZZLE.max_score - PUZZLE.compute_score(IMPERFECT)


def draw_test_board(board, scale, letters=False, marks=True):
    return draw_board(PUZZLE, board, BoardStyle(scale, PALETTE, letters, marks))


def get_quadrant_colours(canvas, x, y):
    """Return the colours at a character's top left, top right, bottom left and bottom right."""
    if canvas.glyphs[y][x] == "◆":
        return [canvas.styles[y][x].colour] * 4
    quadrants, style = " ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█".index(canvas.glyphs[y][x]), canvas.styles[y][x]
    return [style.colour if quadrants >> bit & 1 else style.background for bit in range(4)]


def test_every_colour_differs_in_256_colours_and_in_letters():
    indices = {
        to_rich_style(CellStyle(get_colour_hex(colour)), ColourDepth.PALETTE, False).color.number
        for colour in range(MAX_COLOUR + 1)
    }
    assert len(indices) == MAX_COLOUR + 1
    assert len({get_colour_letter(colour) for colour in range(1, MAX_COLOUR + 1)}) == MAX_COLOUR


@pytest.mark.parametrize("scale", [2, 3, 4, 8])
def test_large_tiles_show_their_four_sides(scale):
    canvas = draw_test_board(IMPERFECT, scale, marks=False)
    for cell, sides in enumerate(PUZZLE.get_edges(IMPERFECT).tolist()):
        x, y = cell % 5 * 2 * scale, cell // 5 * scale
        actual = {
            UP: get_quadrant_colours(canvas, x + scale, y)[0],
            DOWN: get_quadrant_colours(canvas, x + scale, y + scale - 1)[2],
            LEFT: get_quadrant_colours(canvas, x, y + scale // 2)[0],
            RIGHT: get_quadrant_colours(canvas, x + 2 * scale - 1, y + scale // 2)[1],
        }
        assert [actual[side] for side in range(4)] == [get_colour_hex(colour) for colour in sides]


def test_the_smallest_tiles_show_their_four_sides():
    canvas = draw_test_board(IMPERFECT, 1, marks=False)
    for cell, sides in enumerate(PUZZLE.get_edges(IMPERFECT).tolist()):
        x, y = cell % 5 * 2, cell // 5
        up = get_quadrant_colours(canvas, x + 1, y)[
            2 if find_mismatched_sides(PUZZLE, IMPERFECT)[cell, UP] else 0
        ]
        right, down = (
            get_quadrant_colours(canvas, x + 2, y)[2],
            get_quadrant_colours(canvas, x + 1, y + 1)[0],
        )
        left = get_quadrant_colours(canvas, x, y)[3]
        assert [up, right, down, left] == [get_colour_hex(colour) for colour in sides]


def test_letters_show_both_sides_of_a_mismatch():
    rows = draw_test_board(IMPERFECT, 2, letters=True).glyphs
    edges, mismatched = (
        PUZZLE.get_edges(IMPERFECT).tolist(),
        find_mismatched_sides(PUZZLE, IMPERFECT)[ROTATED_CELL],
    )
    x, y = ROTATED_CELL % 5 * 4, ROTATED_CELL // 5 * 2
    actual = [
        rows[y][x + 2 + int(mismatched[UP])],
        rows[y + 1][x + 4 - int(mismatched[RIGHT])],
        rows[y + 2][x + 2 - int(mismatched[DOWN])],
        rows[y + 1][x + int(mismatched[LEFT])],
    ]
    assert actual == [get_colour_letter(colour) for colour in edges[ROTATED_CELL]]


@pytest.mark.parametrize(("scale", "letters"), [(1, False), (1, True), (2, True), (3, True)])
def test_each_mismatch_has_one_cross(scale, letters):
    assert MISMATCH_COUNT > 0
    assert (
        draw_test_board(IMPERFECT, scale, letters).to_text(PALETTE).plain.count("✕")
        == MISMATCH_COUNT
    )
    assert "✕" not in draw_test_board(SOLVED, scale, letters).to_text(PALETTE).plain


def test_the_smallest_tiles_mark_a_pin():
    assert draw_test_board(SOLVED, 1).glyphs[PINNED_CELL // 5][PINNED_CELL % 5 * 2 + 1] == "◆"


@pytest.mark.parametrize("scale", [2, 3])
def test_white_marks_only_pins_and_mismatched_tiles(scale):
    canvas = draw_test_board(IMPERFECT, scale)
    marked = {
        y // scale * 5 + x // (2 * scale)
        for y, row in enumerate(canvas.styles)
        for x, style in enumerate(row)
        if WHITE in (style.colour, style.background)
    }
    assert marked == {
        PINNED_CELL,
        *find_mismatched_sides(PUZZLE, IMPERFECT).any(1).nonzero()[0].tolist(),
    }


def test_a_seam_beside_an_empty_cell_is_no_mismatch():
    assert not find_mismatched_sides(PUZZLE, SOLVED[:17] + (EMPTY,) * 28).any()


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 3), st.booleans(), st.integers(0, 6), st.integers(0, 5))
def test_window_is_a_crop_of_the_full_board(scale, letters, left, top):
    style = BoardStyle(scale, PALETTE, letters)
    full = draw_board(PUZZLE, IMPERFECT, style)
    window = draw_board(PUZZLE, IMPERFECT, style, (left, top, 5, 5))
    assert window.glyphs == [row[left : left + 5] for row in full.glyphs[top : top + 5]]


@pytest.mark.parametrize(("columns", "size"), [(80, (20, 18)), (19, (11, 10))])
def test_printed_tiles_shrink_to_fit(columns, size):
    lines = render_board(PUZZLE, SOLVED, PALETTE, columns).plain.split("\n")
    assert (len(lines[0]), len(lines)) == size


def test_a_board_wider_than_the_terminal_is_split_into_strips():
    terminal = TerminalCapabilities(ColourDepth.PALETTE, ascii_only=True)
    whole = render_board(PUZZLE, IMPERFECT, terminal, 8).plain.split("\n")
    lines = render_board(PUZZLE, IMPERFECT, terminal, 8, wrap_columns=8).plain.split("\n")
    left, right = [line[:7] for line in whole], [line[6:] for line in whole]
    assert lines == ["columns 0 to 2", *left, "columns 3 to 4", *right]


def test_an_ascii_stream_gets_a_plain_board_with_its_marks():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    console = Console(file=stream, force_terminal=False)
    console.print(render_board(PUZZLE, IMPERFECT, TerminalCapabilities.detect(console)))
    stream.seek(0)
    text = stream.read()
    assert (text.count("#"), text.count("@"), text.count("?")) == (MISMATCH_COUNT, 1, 0)
