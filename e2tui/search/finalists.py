"""The built boards that the hybrid's ladder refines, and which of them it takes next.

The chance that local search improves a board grows only with the logarithm of its time, so many
boards take turns, and each turn is as long as all that the board has had before.
"""

import numpy as np

from e2tui.puzzle.board_arrays import compute_scores, encode_tiles
from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.state import HybridState

MAX_TILE_COUNT = 65_536
"""The pool goes into every checkpoint. This is 256 boards of 16×16."""
MAX_DEFICIT, ROUND_RATIO_PER_SEAM = 2, 5.0
"""For each seam that a board is below the best, it gets this many times fewer rounds."""
MAX_TURN_ROUNDS = 256


class FinalistPool:
    def __init__(self, puzzle: Puzzle, state: HybridState) -> None:
        self._puzzle, self._state = puzzle, state
        state.finalist_rounds += [0] * (len(state.finalists) - len(state.finalist_rounds))
        self._scores = self._compute_scores(state.finalists)

    @property
    def best_score(self) -> int | None:
        return max(self._scores, default=None)

    def add_boards(self, boards: list[Board], best_score: int) -> None:
        """Add `boards`, and keep the best of those near `best_score`, which is the run's."""
        state = self._state
        scores = self._compute_scores(boards) + self._scores
        boards, rounds = boards + state.finalists, [0] * len(boards) + state.finalist_rounds
        indices = [index for index, score in enumerate(scores) if score >= best_score - MAX_DEFICIT]
        indices.sort(key=lambda index: -scores[index])
        del indices[MAX_TILE_COUNT // self._puzzle.cell_count :]
        state.finalists = [boards[index] for index in indices]
        state.finalist_rounds = [rounds[index] for index in indices]
        self._scores = [scores[index] for index in indices]

    def clear(self) -> None:
        self._state.finalists, self._state.finalist_rounds, self._scores = [], [], []

    def choose_turn(self) -> tuple[int, int]:
        """Return the index of the board that lags its share most, and the rounds of its turn."""
        rounds, deficits = self._state.finalist_rounds, max(self._scores) - np.array(self._scores)
        index = int(((np.array(rounds) + 1) * ROUND_RATIO_PER_SEAM**deficits).argmin())
        return index, min(max(rounds[index], 1), MAX_TURN_ROUNDS)

    def take_board(self, index: int, round_count: int) -> Board:
        """Return a board, and count `round_count` rounds for it."""
        self._state.finalist_rounds[index] += round_count
        return self._state.finalists[index]

    def _compute_scores(self, boards: list[Board]) -> list[int]:
        tiles = np.array(boards, np.int16).reshape(len(boards), self._puzzle.cell_count)
        scores: list[int] = compute_scores(encode_tiles(self._puzzle, tiles)).tolist()
        return scores
