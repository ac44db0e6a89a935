"""The distinct good boards of a run, within a limit that evicts the worst."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched
from typing import NamedTuple

import msgspec
import numpy as np

from e2tui.errors import UserError
from e2tui.io.formats import board_lines
from e2tui.puzzle import board_arrays
from e2tui.puzzle.fingerprint import compute_fingerprints
from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.keep_rule import KeepRule
from e2tui.search.registry import DEFAULT_KEEP_LIMIT, DEFAULT_TIE_LIMIT, MAX_KEEP_LIMIT, Settings

_REFERENCE_CELL_COUNT = 256
_LINES_PER_BATCH = 256


class KeptBoard(NamedTuple):
    score: int
    fingerprint: str
    seconds: float
    tiles: bytes

    @property
    def board(self) -> Board:
        return tuple(np.frombuffer(self.tiles, board_arrays.TILE_TYPE).tolist())


def get_keep_limit(puzzle: Puzzle, settings: Settings) -> int:
    """Return the most boards to keep. Boards over 16×16 get fewer, for the same file size."""
    scale = _REFERENCE_CELL_COUNT / max(puzzle.cell_count, _REFERENCE_CELL_COUNT)
    default = DEFAULT_TIE_LIMIT if settings.keep is None else DEFAULT_KEEP_LIMIT
    return min(settings.keep_limit or int(default * scale), int(MAX_KEEP_LIMIT * scale))


class KeptBoards:
    """Boards are distinct by fingerprint. Among equal scores, the earliest have precedence."""

    def __init__(self, puzzle: Puzzle, settings: Settings) -> None:
        self._puzzle, self._keep_score = puzzle, settings.keep
        self._limit = get_keep_limit(puzzle, settings)
        self._by_score: dict[int, dict[str, KeptBoard]] = {}
        self._packed_boards: set[bytes] = set()
        """The tiles of all kept boards, to discard repeats without computing a fingerprint."""

    def __len__(self) -> int:
        return len(self._packed_boards)

    def __iter__(self) -> Iterator[KeptBoard]:
        """Iterate from the best board to the worst."""
        for score in sorted(self._by_score, reverse=True):
            yield from self._by_score[score].values()

    @property
    def rule(self) -> KeepRule:
        """The rule for the boards that could still be added."""
        lowest_score = min(self._by_score, default=0)
        min_score = lowest_score if self._keep_score is None else self._keep_score
        if len(self) >= self._limit:
            min_score = max(min_score, lowest_score + 1)
        return KeepRule(min_score, self._limit, is_best_only=self._keep_score is None)

    def add_boards(self, packed_boards: Iterable[bytes], seconds: float) -> list[KeptBoard]:
        """Validate and score boards, and return those that were added."""
        puzzle, added = self._puzzle, []
        unseen = [packed for packed in packed_boards if packed not in self._packed_boards]
        if not unseen:
            return []
        board_arrays.check_packed_boards(puzzle, unseen)
        tiles = board_arrays.unpack_boards(unseen, puzzle.cell_count)
        for chunk in board_arrays.iterate_chunks(tiles):
            rule = self.rule
            for board in self._describe_boards(tiles[chunk], [seconds] * len(tiles[chunk])):
                if board.score >= rule.min_score and self._insert_board(board):
                    added.append(board)
        return [board for board in added if board.tiles in self._packed_boards]

    def restore_boards(self, lines: Iterable[bytes]) -> int:
        """Add the boards of an earlier `encode_boards`. Return the number of invalid lines.

        They stay even below a --keep score that was raised on resuming.
        """
        puzzle, invalid_count = self._puzzle, 0
        for batch in batched(lines, _LINES_PER_BATCH, strict=False):
            decoded = [each for line in batch if (each := self._decode_line(line))]
            invalid_count += len(batch)
            if not decoded:
                continue
            colours, seconds = zip(*decoded, strict=True)
            codes = board_arrays.encode_colours(b"".join(colours), puzzle.width, puzzle.height)
            tiles = board_arrays.find_tiles(puzzle, codes)
            is_valid = np.all(board_arrays.encode_tiles(puzzle, tiles) == codes, axis=(1, 2))
            is_valid &= board_arrays.is_legal(puzzle, tiles)
            invalid_count -= int(is_valid.sum())
            for board in self._describe_boards(tiles[is_valid], np.array(seconds)[is_valid]):
                self._insert_board(board)
        return invalid_count

    def _decode_line(self, text: bytes) -> tuple[bytes, float] | None:
        with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError, UserError):
            line = board_lines.decode_line(text)
            if (line.width, line.height) == (self._puzzle.width, self._puzzle.height):
                return line.get_colours(), line.seconds or 0.0
        return None

    def _describe_boards(
        self, tiles: board_arrays.Tiles, seconds: Iterable[float]
    ) -> Iterator[KeptBoard]:
        codes = board_arrays.encode_tiles(self._puzzle, tiles)
        scores, fingerprints = board_arrays.compute_scores(codes), compute_fingerprints(codes)
        times = (round(float(each), 3) for each in seconds)
        packed_boards = (board.tobytes() for board in tiles)
        return map(KeptBoard, scores.tolist(), fingerprints, times, packed_boards, strict=True)

    def _insert_board(self, board: KeptBoard) -> bool:
        """Return whether `board` is new. It may be evicted at once."""
        peers = self._by_score.setdefault(board.score, {})
        if board.fingerprint in peers:
            return False
        peers[board.fingerprint] = board
        self._packed_boards.add(board.tiles)
        while len(self) > self._limit or (self._keep_score is None and len(self._by_score) > 1):
            lowest_score = min(self._by_score)
            self._packed_boards.remove(self._by_score[lowest_score].popitem()[1].tiles)
            if not self._by_score[lowest_score]:
                del self._by_score[lowest_score]
        return True


def encode_boards(puzzle: Puzzle, boards: Iterable[KeptBoard], *, is_file_start: bool) -> bytes:
    """Return the lines of `boards.jsonl` for `boards`."""
    board_list = list(boards)
    tiles = board_arrays.unpack_boards([board.tiles for board in board_list], puzzle.cell_count)
    lines = []
    for board, codes in zip(board_list, board_arrays.encode_tiles(puzzle, tiles), strict=True):
        line = board_lines.create_line(puzzle, codes.tobytes())
        line.score, line.fingerprint, line.seconds = board.score, board.fingerprint, board.seconds
        lines.append(line)
    return board_lines.encode_lines(lines, puzzle if is_file_start else None)
