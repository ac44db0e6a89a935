"""Which boards a search reports besides its new best ones, for the run's `boards.jsonl`."""

from collections.abc import Iterable
from typing import NamedTuple


class FoundBoard(NamedTuple):
    score: int
    tiles: bytes
    """The board, from `board_arrays.pack_board`."""


class KeepRule(NamedTuple):
    """It only selects among the boards that a search finds, and never influences the search."""

    min_score: int
    max_count: int
    is_best_only: bool
    """Whether only boards that tie with the best are reported."""

    def get_min_score(self, best_score: int) -> int:
        return max(self.min_score, best_score) if self.is_best_only else self.min_score

    def select_boards(self, boards: Iterable[FoundBoard]) -> list[FoundBoard]:
        """Return the distinct `boards` that the rule accepts, best first."""
        ranked = sorted(dict.fromkeys(boards), key=lambda board: -board.score)[: self.max_count]
        return [board for board in ranked if board.score >= self.get_min_score(ranked[0].score)]
