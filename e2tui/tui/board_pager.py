"""Pages through the boards that a run has kept."""

from contextlib import suppress
from pathlib import Path

import msgspec

from e2tui.errors import UserError
from e2tui.io.formats import board_lines
from e2tui.io.source import prefix_errors
from e2tui.puzzle import board_arrays
from e2tui.puzzle.model import Board
from e2tui.runtime.snapshot import RunInfo
from e2tui.storage.run_directory import RunDirectory


class BoardPager:
    """The boards of `boards.jsonl` at one instant, best first, so that pages do not shift."""

    def __init__(self, info: RunInfo) -> None:
        if info.run_dir is None:
            raise UserError("This run has no directory to keep boards in")
        self._puzzle, lines = info.puzzle, []
        path = RunDirectory(Path(info.run_dir)).boards_path
        with prefix_errors(path.name), suppress(FileNotFoundError), path.open("rb") as file:
            for line in file:
                with suppress(msgspec.DecodeError, UnicodeDecodeError):  # It is being appended.
                    lines.append(board_lines.decode_line(line))
        if not lines:
            raise UserError("No board has been kept yet")
        self._lines = sorted(lines, key=lambda line: -(line.score or 0))
        self._index = 0
        self.board: Board = self._decode_board(0)

    @property
    def title(self) -> str:
        return f"kept {self._index + 1:,} of {len(self._lines):,}"

    def move(self, offset: int) -> None:
        """Select the board `offset` pages further on. The first follows the last."""
        self._index = (self._index + offset) % len(self._lines)
        self.board = self._decode_board(self._index)

    def _decode_board(self, index: int) -> Board:
        puzzle, line = self._puzzle, self._lines[index]
        if (line.width, line.height) != (puzzle.width, puzzle.height):
            raise UserError("boards.jsonl holds a board of another puzzle")
        codes = board_arrays.encode_colours(line.get_colours(), line.width, line.height)
        return board_arrays.decode_grid(codes[0]).to_board(puzzle)
