"""The checkpoint format: plain JSON with a version and a checksum.

Version 1 must always remain readable. A field, here or in a nested struct, may be added with a
default but never renamed, retyped or removed. `tests/storage/format_1` enforces this.
"""

import zlib
from datetime import datetime

import msgspec

from e2tui.errors import UserError
from e2tui.puzzle.model import Board, Puzzle
from e2tui.puzzle.region import pin_held_cells
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings
from e2tui.search.state import NO_STATE
from e2tui.search.status import Improvement

FORMAT_VERSION = 1
LOCAL_ENGINE, ISLANDS_ENGINE = "local", "islands"


class CorruptCheckpointError(Exception):
    """The data is not a complete, valid checkpoint."""


class Checkpoint(msgspec.Struct, frozen=True, kw_only=True):
    """The complete state needed to resume a run."""

    created: datetime
    puzzle: Puzzle
    settings: Settings
    seed: int
    threads: int | None
    """The requested thread count. `None` means every core of the machine that resumes the run."""
    limits: Limits
    """The limits, measured from the start of the run and not from the last resume."""
    start: Board | None = None
    free_cells: tuple[int, ...] = ()
    """The region of `start` that the search may change. If it is empty, no cell is held."""
    seconds: float = 0.0
    rounds: int = 0
    best: Board | None = None
    improvements: tuple[Improvement, ...] = ()
    paused: bool = False
    stopped: str | None = None
    """The stop reason. It is `None` while the run is live, and after it was killed."""
    engine: str = LOCAL_ENGINE
    """The engine that wrote `search`. No other engine can read it."""
    search: msgspec.Raw = NO_STATE

    @property
    def score(self) -> int:
        return self.improvements[-1].score if self.improvements else 0

    def build_search_puzzle(self) -> Puzzle:
        """Return the puzzle with its held cells pinned. Output always uses `puzzle` itself."""
        return pin_held_cells(self.puzzle, self.start, self.free_cells)


class _FormatVersion(msgspec.Struct):
    format: int


class _Envelope(_FormatVersion):
    crc32: int
    run: msgspec.Raw


def encode_checkpoint(checkpoint: Checkpoint) -> bytes:
    body = msgspec.json.encode(checkpoint)
    envelope = _Envelope(FORMAT_VERSION, zlib.crc32(body), msgspec.Raw(body))
    return msgspec.json.encode(envelope) + b"\n"


def decode_checkpoint(data: bytes) -> Checkpoint:
    try:
        version = msgspec.json.decode(data, type=_FormatVersion).format
        if version > FORMAT_VERSION:
            raise UserError(f"the checkpoint has format {version}, which needs a newer e2tui")
        envelope = msgspec.json.decode(data, type=_Envelope)
        # The checksum is of the compact form, so it survives an editor that indents the file.
        if zlib.crc32(msgspec.json.format(envelope.run, indent=-1)) != envelope.crc32:
            raise CorruptCheckpointError("its checksum is wrong")
        checkpoint = msgspec.json.decode(envelope.run, type=Checkpoint)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CorruptCheckpointError("it is truncated or corrupt") from error
    if checkpoint.best is not None:
        checkpoint.puzzle.check_board(checkpoint.best)
    return checkpoint
