"""Loads a puzzle or a board from any source that a user can name."""

import os
from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from e2tui.errors import PinViolationError
from e2tui.io.board_reader import describe_board_source
from e2tui.io.board_validation import CheckedBoard
from e2tui.io.collection import BoardCollection
from e2tui.io.puzzle_reader import read_puzzle
from e2tui.puzzle.model import Board, Puzzle
from e2tui.validation import convert_value


class _PuzzleArguments(msgspec.Struct):
    """The types that `load_puzzle` accepts."""

    source: str
    clues: int | None
    pins: list[str] | None
    pins_file: str | None
    size: str | None
    sides: str | None
    grey: str | None


def load_puzzle(
    source: str | os.PathLike[str],
    *,
    clues: int | None = None,
    pins: Sequence[str] | None = (),
    pins_file: str | os.PathLike[str] | None = None,
    size: str | None = None,
    sides: str | None = None,
    grey: str | None = None,
) -> Puzzle:
    """Load a bundled name, a path or `-`. Each keyword matches a command-line option.

    `pins` holds the values of `--pin`, and `pins_file` is `--pins`.
    """
    arguments = {
        "source": os.fspath(source) if isinstance(source, os.PathLike) else source,
        "clues": clues.item() if isinstance(clues, np.generic) else clues,
        "pins": pins,
        "pins_file": os.fspath(pins_file) if isinstance(pins_file, os.PathLike) else pins_file,
        "size": size,
        "sides": sides,
        "grey": grey,
    }
    return read_puzzle(**msgspec.structs.asdict(convert_value(arguments, _PuzzleArguments))).puzzle


def load_best_board(source: str, puzzle: Puzzle | None) -> CheckedBoard:
    collection = BoardCollection(source, puzzle)
    return collection.get_checked(collection.find_best_index())


def load_board(
    source: str, puzzle: Puzzle, report_notice: Callable[[str], object] | None = None
) -> Board:
    """Load a legal, possibly partial board of `puzzle` from a link, a file, a run or `-`.

    `report_notice` receives the reading that was inferred, and any doubt about it.
    """
    checked = load_best_board(source, puzzle)
    if checked.error:
        hint = "; --clues sets the rules" if isinstance(checked.error, PinViolationError) else ""
        raise type(checked.error)(f"{describe_board_source(source)}: {checked.error}{hint}")
    if report_notice and checked.notice:
        report_notice(f"{describe_board_source(source)}: {checked.notice}")
    return checked.get_drawable()[1]
