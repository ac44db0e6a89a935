"""A format is one registry entry, and input errors have types that callers can test."""

import pytest

from e2tui import errors
from e2tui.io.board_reader import contains_board
from e2tui.io.export import export_board, export_puzzle, select_format
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.io.loading import load_board, load_puzzle
from e2tui.io.registry import BOARD_FORMATS, FORMATS, PUZZLE_FORMATS, load_function
from e2tui.puzzle.generator import generate_puzzle

PUZZLE, SOLUTION = generate_puzzle(4, 4, 2, 3, seed=1)


@pytest.mark.parametrize("entry", FORMATS.values(), ids=FORMATS)
def test_every_registered_function_exists(entry):
    names = entry.read_puzzle, entry.read_boards, entry.write_puzzle, entry.write_board
    assert any(names)
    assert all(callable(load_function(name)) for name in names if name)


def test_board_and_puzzle_files_are_distinguished(save_file):
    for name in PUZZLE_FORMATS:
        assert not contains_board(save_file(export_puzzle(PUZZLE, name)))
    for name in set(BOARD_FORMATS) - {"svg", "png"}:
        assert contains_board(save_file(export_board(PUZZLE, SOLUTION, name)))
    assert contains_board(save_file("1/0 2/0\n3/0 4/0\n"))


@pytest.mark.parametrize(
    ("text", "error_type", "attributes"),
    [
        ("no pieces", errors.UnknownFormatError, {}),
        (
            build_bucas_link(PUZZLE, SOLUTION),
            errors.WrongContentError,
            {"found": "board", "expected": "puzzle"},
        ),
        (
            "1 1 2 2\n" * 4,
            errors.AmbiguousInputError,
            {"option": "--grey", "candidates": ("1", "2")},
        ),
        ("0 0 1 1\n" * 4 + "0 1 1x 1\n", errors.MalformedInputError, {"line": 5}),
        ('{"width": 2,\n"pieces": [', errors.MalformedInputError, {"line": 2}),
    ],
    ids=["unknown", "board", "grey", "table", "JSON"],
)
def test_a_prefixed_error_keeps_its_type_and_attributes(save_file, text, error_type, attributes):
    with pytest.raises(error_type, match=r"sample\.txt: ") as error:
        load_puzzle(save_file(text))
    assert vars(error.value) == attributes


def test_a_pin_violation_names_the_clues_option():
    pinned, solution = generate_puzzle(4, 4, 2, 3, seed=1, clues=1)
    ((cell, tile),) = pinned.pins
    rotated = (*solution[:cell], tile ^ 1, *solution[cell + 1 :])
    with pytest.raises(errors.PinViolationError, match="--clues sets the rules"):
        load_board(build_bucas_link(pinned, rotated), pinned)


def test_a_format_without_a_writer_is_rejected_for_output():
    with pytest.raises(
        errors.UnknownFormatError, match=r"--format must be one of .*, not 'binary-csv'"
    ):
        select_format("binary-csv", None, "table")
