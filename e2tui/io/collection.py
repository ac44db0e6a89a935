"""The boards of one source, validated in groups so that 100,000 of them take seconds."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.errors import UnknownFormatError
from e2tui.io.board_reader import (
    contains_board,
    describe_board_source,
    read_boards,
    select_numbered,
    split_board_number,
)
from e2tui.io.board_validation import CheckedBoard, validate_board
from e2tui.io.formats.viewer_link import contains_link
from e2tui.io.line_reader import PackedBoard, list_line_files, read_line_files
from e2tui.io.source import prefix_errors, sanitise_name
from e2tui.puzzle import board_arrays, official
from e2tui.puzzle.board_arrays import Codes
from e2tui.puzzle.document import find_bundled_name
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.fingerprint import find_colour_table
from e2tui.puzzle.model import Puzzle


class BoardGroup(NamedTuple):
    """Boards with the same pieces and satisfied clues, so all are legal or none is."""

    checked: CheckedBoard
    """The first board."""
    indices: NDArray[np.int64]
    codes: Codes
    """The boards in the colours of `checked`, but not necessarily in its rotation."""


def is_collection(source: str) -> bool:
    """Return whether `source` is a batch, a run's kept boards or a large file of boards."""
    if contains_link(source):
        return False
    with prefix_errors(describe_board_source(source)):
        return bool(list_line_files(split_board_number(source)[0]))


def contains_boards(source: str, *, prefer_board: bool) -> bool:
    """Return whether `source`, which may also name a puzzle, is a board or a collection."""
    return not find_bundled_name(source) and (
        is_collection(source) or contains_board(source, prefer_board=prefer_board)
    )


def read_packed_boards(source: str, puzzle: Puzzle | None) -> list[PackedBoard]:
    if not is_collection(source):
        parsed_boards = read_boards(source, puzzle)
        return [PackedBoard.from_parsed(each)._replace(original=each) for each in parsed_boards]
    path, board_number = split_board_number(source)
    with prefix_errors(describe_board_source(source)):
        boards = read_line_files(list_line_files(path), puzzle)
        if not boards:
            raise UnknownFormatError("found no line with a viewer link or board JSON")
        name = sanitise_name(Path(path).absolute().name)
        named = [
            board if board.name else PackedBoard(f"{name}#{number}", *board[1:])
            for number, board in enumerate(boards, 1)
        ]
        return select_numbered(named, board_number)


class BoardCollection:
    def __init__(self, source: str, puzzle: Puzzle | None) -> None:
        self.source, self._puzzle = source, puzzle
        boards = read_packed_boards(source, puzzle)
        numbered = list(enumerate(boards, 1))
        if puzzle is not None:
            # A batch may hold several puzzles. If no board has the right size, that is an error.
            size = {puzzle.width, puzzle.height}
            fitting = [each for each in numbered if {each[1].width, each[1].height} == size]
            numbered = fitting if fitting and Path(source).is_dir() else numbered
        self._numbers, self._boards = zip(*numbered, strict=True)
        self._checked_boards: dict[int, CheckedBoard] = {}
        self.groups = [group for each in self._group_by_pieces() for group in self._validate(*each)]
        self.scores = np.zeros(len(self), np.int64)
        self._is_legal = np.zeros(len(self), bool)
        for checked, indices, codes in self.groups:
            self._is_legal[indices] = checked.error is None
            for chunk in board_arrays.iterate_chunks(codes):
                self.scores[indices[chunk]] = board_arrays.compute_scores(codes[chunk])

    def __len__(self) -> int:
        return len(self._boards)

    def get_name(self, index: int) -> str:
        return str(self._boards[index].name)

    def format_reference(self, index: int) -> str:
        """Return the argument that selects board `index` in another command."""
        source = describe_board_source(self.source)
        return f"{source}#{self._numbers[index]}" if len(self) > 1 else source

    def get_checked(self, index: int) -> CheckedBoard:
        if index in self._checked_boards:
            return self._checked_boards[index]
        with prefix_errors(describe_board_source(self.source)):
            return validate_board(self._boards[index].to_parsed(), self._puzzle)

    def find_best_index(self) -> int:
        """Return the first board with the highest score, preferring legal boards."""
        return int(np.lexsort((-self.scores, ~self._is_legal))[0])

    def _validate_first(self, indices: NDArray[np.int64]) -> CheckedBoard:
        index = int(indices[0])
        return self._checked_boards.setdefault(index, self.get_checked(index))

    def _group_by_pieces(self) -> Iterator[tuple[NDArray[np.int64], Codes]]:
        """A board that is partial or has a wrong border gets a group of its own."""
        formats = (
            (each.width, each.height, id(each.puzzle), each.original and each.original.warning)
            for each in self._boards
        )
        for indices in _group_indices(formats):
            boards = [self._boards[index] for index in indices.tolist()]
            colours = b"".join(board.colours for board in boards)
            codes = board_arrays.encode_colours(colours, boards[0].width, boards[0].height)
            for members in _group_indices(_iterate_piece_keys(codes)):
                yield indices[members], _select_boards(codes, members)

    def _validate(self, indices: NDArray[np.int64], codes: Codes) -> Iterator[BoardGroup]:
        """Give boards with the same pieces the colours of the first, and group them by clues."""
        checked = self._validate_first(indices)
        expected = board_arrays.encode_grid(checked.grid)
        if len(indices) == 1:
            yield BoardGroup(checked, indices, expected)
            return
        if not np.array_equal(codes[:1], expected):
            mirrored = board_arrays.mirror_boards(codes[:1])
            if checked.mirrored and find_colour_table(mirrored, expected):
                codes = board_arrays.mirror_boards(codes)
            colour_table = find_colour_table(codes[:1], expected)
            assert colour_table is not None, "validation only mirrors, rotates and recolours"
            codes = board_arrays.recolour_boards(codes, colour_table)
        for members in _group_indices(_list_clue_keys(codes, checked.puzzle)):
            checked = self._validate_first(indices[members])
            yield BoardGroup(checked, indices[members], _select_boards(codes, members))


def _group_indices(keys: Iterable[Hashable]) -> list[NDArray[np.int64]]:
    indices_by_key = defaultdict(list)
    for index, key in enumerate(keys):
        indices_by_key[key].append(index)
    return [np.array(indices) for indices in indices_by_key.values()]


def _select_boards(codes: Codes, indices: NDArray[np.int64]) -> Codes:
    return codes if len(indices) == len(codes) else codes[indices]


def _iterate_piece_keys(codes: Codes) -> Iterator[Hashable]:
    for chunk in board_arrays.iterate_chunks(codes):
        piece_types = np.sort(board_arrays.get_piece_types(codes[chunk]))
        is_valid = board_arrays.has_valid_border(codes[chunk])
        for index, (types, has_border) in enumerate(zip(piece_types, is_valid, strict=True)):
            yield types.tobytes() if has_border else chunk.start + index


def _list_clue_keys(codes: Codes, puzzle: Puzzle | None) -> list[bytes]:
    """Return which pins and official clues each board satisfies, under each rotation."""
    puzzles = [puzzle] if puzzle else []
    if puzzle and official.is_official(puzzle):
        puzzles.append(official.load_canonical())
    matches = [np.zeros((len(codes), 0), bool)]
    for each in puzzles:
        clues = board_arrays.encode_grid(EdgeGrid.from_board(each, each.pinned_board))
        for rotated in (board_arrays.rotate_boards(clues, turns)[0] for turns in range(4)):
            if rotated.shape == codes.shape[1:]:
                matches.append(codes[:, rotated != 0] == rotated[rotated != 0])
    return [row.tobytes() for row in np.hstack(matches)]
