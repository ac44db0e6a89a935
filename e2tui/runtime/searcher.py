"""The interface between the run loop and a search, and the factory for a local search."""

from collections.abc import Callable, Sequence
from typing import Protocol

import msgspec

from e2tui.puzzle.model import Board
from e2tui.search.commands import SearchCommand
from e2tui.search.keep_rule import FoundBoard, KeepRule
from e2tui.search.local.sample_state import TraceSample
from e2tui.search.status import Incumbent, PassReport, SearchStatus
from e2tui.storage.checkpoint import Checkpoint
lazy from e2tui.search.engine import Search


class Searcher(Protocol):
    @property
    def best(self) -> Incumbent: ...

    @property
    def rounds(self) -> int: ...

    @property
    def stop_reason(self) -> str | None:
        """The reason that the search has no more work, or None."""

    def advance(self, seconds_left: float | None, rounds_left: int | None) -> Sequence[Incumbent]:
        """Search for one slice, which must be short: commands, viewers and signals wait for it."""

    def apply_command(self, command: SearchCommand, /) -> str | None:
        """Apply `command`, or return a message that explains why it was rejected."""

    def offer_board(self, board: Board, source: str, /) -> object: ...

    def set_keep_rule(self, rule: KeepRule, /) -> None: ...

    def take_boards(self) -> list[FoundBoard]:
        """Return and clear the boards that were found under the keep rule."""

    def take_samples(self) -> Sequence[TraceSample]:
        """Return and clear the samples for the trace."""

    def take_pass_report(self) -> PassReport | None:
        """Return and clear the report of the passes that have ended."""

    def take_notices(self) -> list[str]:
        """Return and clear the messages for the user that arose since the last call."""

    def get_status(self) -> SearchStatus: ...

    def get_state(self) -> msgspec.Raw:
        """Return the JSON that is stored as `Checkpoint.search`."""

    def close(self) -> None: ...


type SearcherFactory = Callable[[Checkpoint, int], Searcher]
"""Starts or restores a search with a thread count. It may be slow, so it runs in its own thread."""


def create_local_search(checkpoint: Checkpoint, threads: int) -> Searcher:
    puzzle, settings, seed = checkpoint.puzzle, checkpoint.settings, checkpoint.seed
    limits = checkpoint.limits.subtract(checkpoint.seconds, checkpoint.rounds)
    start, state = checkpoint.start, checkpoint.search
    return Search(puzzle, settings, seed, threads, start=start, state=state, limits=limits)
