"""A count's directory: its checkpoint, and the tiles of its first solutions."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from e2tui.errors import UserError
from e2tui.io.formats import board_lines
from e2tui.puzzle import board_arrays
from e2tui.puzzle.fingerprint import compute_fingerprints
from e2tui.puzzle.model import Puzzle
from e2tui.search.exact.state import LAYOUT_VERSION, SearchPlan, Subtree
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_index import get_runs_directory
from e2tui.system.atomic_write import write_atomically
from e2tui.validation import decode_json

VERSION = 1
MAX_STORED_CELLS = 16_000_000
"""The stored solutions have at most this many cells together, at two bytes each."""


class CountCheckpoint(msgspec.Struct):
    """A stored format: only add fields. The totals cover exactly what is not `pending`."""

    version: int
    puzzle_id: str
    plan: SearchPlan
    pending: list[Subtree]
    solution_count: int = 0
    node_count: int = 0
    seconds: float = 0.0


def compute_puzzle_id(puzzle: Puzzle) -> str:
    identity = puzzle.width, puzzle.height, puzzle.pieces, sorted(puzzle.pins)
    return hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:12]


def get_default_directory(puzzle: Puzzle) -> Path:
    """The name depends only on the pieces and pins, so that the same command resumes."""
    return get_runs_directory() / f"count-{compute_puzzle_id(puzzle)}"


class CountDirectory:
    def __init__(self, path: Path, puzzle: Puzzle) -> None:
        self.path, self._puzzle, self._files = path, puzzle, RunDirectory(path)
        self._checkpoint_path, self._tiles_path = path / "count.json", path / "count.tiles"
        self._board_bytes = len(board_arrays.pack_board(puzzle.pinned_board))
        self.max_board_count = MAX_STORED_CELLS // puzzle.cell_count
        self._tiles, self._saved_size = bytearray(), 0

    @property
    def free_bytes(self) -> int:
        return self.max_board_count * self._board_bytes - len(self._tiles)

    @contextmanager
    def lock(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._files.lock()
        except FileExistsError, NotADirectoryError:
            raise UserError(f"--out {self.path} is not a directory") from None
        except UserError:
            raise UserError(f"{self.path} is in use by another e2tui process") from None
        try:
            yield
        finally:
            self._files.unlock()

    def load(self) -> CountCheckpoint | None:
        """Return the checkpoint, if any. Tiles that were written after it are ignored."""
        if not self._checkpoint_path.exists():
            return None
        try:
            checkpoint = decode_json(self._checkpoint_path.read_bytes(), CountCheckpoint)
            self._check_checkpoint(checkpoint)
            size = min(checkpoint.solution_count, self.max_board_count) * self._board_bytes
            if self._tiles_path.exists():
                self._tiles = bytearray(self._tiles_path.read_bytes()[:size])
            if len(self._tiles) != size:
                raise UserError(f"{self._tiles_path.name} lacks some of its solutions")
        except (UserError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UserError(
                f"cannot resume {self._checkpoint_path}: {error}; delete it or give another --out"
            ) from None
        self._saved_size = size
        return checkpoint

    def add_boards(self, tiles: bytes) -> None:
        self._tiles += tiles[: self.free_bytes]

    def save(self, checkpoint: CountCheckpoint) -> None:
        if len(self._tiles) > self._saved_size:
            with self._files.open(self._tiles_path, "ab") as file:
                file.truncate(self._saved_size)
                file.write(self._tiles[self._saved_size :])
                file.flush()
                os.fsync(file.fileno())
            self._saved_size = len(self._tiles)
        write_atomically(self._checkpoint_path, msgspec.json.encode(checkpoint))

    def encode_solutions(self) -> bytes:
        """Return the stored solutions in the format of a run's `boards.jsonl`."""
        puzzle = self._puzzle
        tiles = board_arrays.unpack_boards([bytes(self._tiles)], puzzle.cell_count)
        if tiles.size and not 0 <= tiles.min() <= tiles.max() < 4 * puzzle.cell_count:
            raise UserError(f"{self._tiles_path} has tiles that the puzzle does not have")
        boards = board_arrays.encode_tiles(puzzle, tiles)
        lines = [board_lines.create_line(puzzle, board.tobytes()) for board in boards]
        for line, fingerprint in zip(lines, compute_fingerprints(boards), strict=True):
            line.score, line.fingerprint = puzzle.max_score, fingerprint
        return board_lines.encode_lines(lines, puzzle)

    def _check_checkpoint(self, checkpoint: CountCheckpoint) -> None:
        plan = checkpoint.plan
        if (checkpoint.version, plan.layout_version) != (VERSION, LAYOUT_VERSION):
            raise UserError("another version of e2tui wrote it")
        if checkpoint.puzzle_id != compute_puzzle_id(self._puzzle):
            raise UserError("it counts other pieces or pins")
        plan.check_subtrees(self._puzzle, checkpoint.pending)
