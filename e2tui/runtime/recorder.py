"""Records a run's progress, and schedules the writes of its boards, log and checkpoints."""

import time

import msgspec
import numpy as np

from e2tui.puzzle.board_arrays import pack_board
from e2tui.puzzle.model import Board
from e2tui.runtime.searcher import Searcher
from e2tui.search.random_fill import fill_randomly
from e2tui.search.status import Improvement, Incumbent
from e2tui.storage.board_log import BoardLog
from e2tui.storage.checkpoint import Checkpoint
from e2tui.storage.event_log import Event, describe_improvement, make_event
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_writer import RECOVERED, RunWriter
from e2tui.storage.statistics import collect_statistics, get_statistics_interval, to_event

CHECKPOINT_INTERVAL_SECONDS = 5.0
MAX_SAVE_TIME_FRACTION = 0.004
"""Checkpoints take at most this fraction of the search time, and so do best boards."""
INITIAL_SAVE_BUDGET_SECONDS = 0.015
"""This extra time for saving best boards lets the first improvements be reported at once."""
MAX_CHECKPOINT_INTERVAL_SECONDS, MAX_BEST_INTERVAL_SECONDS = 20.0, 2.0
"""One slow write must not leave minutes of search unsaved."""


class RunRecorder:
    def __init__(self, origin: Checkpoint, directory: RunDirectory | None) -> None:
        self.seconds, self.rounds = origin.seconds, origin.rounds
        self.best, self.improvements = origin.best, origin.improvements
        self.notices: tuple[str, ...] = ()
        self._origin = origin
        self.checkpoint = origin
        """The latest checkpoint, whether or not it was written."""
        self._has_directory = directory is not None
        self._board_log = BoardLog(origin.puzzle, origin.settings, self._append_notice)
        self.kept_boards = self._board_log.boards
        self._writer = RunWriter(directory, self._board_log, self._append_notice)
        if origin.best is not None:
            self._board_log.add_boards([pack_board(origin.best)], origin.seconds)
        self._unsaved: list[Improvement] = []
        self._unsaved_board: Board = ()
        self._best_due = self.seconds - INITIAL_SAVE_BUDGET_SECONDS / MAX_SAVE_TIME_FRACTION
        self._checkpoint_due = self.seconds + CHECKPOINT_INTERVAL_SECONDS
        self._statistics_due = self.seconds

    @property
    def score(self) -> int:
        """The highest recorded score, saved or not, or -1 before the first."""
        improvements = self._unsaved or self.improvements
        return improvements[-1].score if improvements else -1

    @property
    def saved(self) -> bool:
        return self._writer.working

    def log_event(self, name: str, details: Event) -> None:
        self._writer.log(make_event(name, self.seconds, self.rounds, details))

    def add_notice(self, message: str) -> None:
        self._append_notice(message)
        self.log_event("notice", {"message": message})

    def record_best(self, incumbent: Incumbent) -> None:
        """Record a new best board. It enters `best` and `improvements` once it has been saved."""
        if incumbent.score > self.score:
            self._unsaved.append(Improvement(self.seconds, incumbent.score, incumbent.source))
            self._unsaved_board = incumbent.board

    def record_boards(self, search: Searcher) -> None:
        """Add the boards that `search` has found to those kept, and tighten its rule."""
        if found_boards := search.take_boards():
            selected = self.kept_boards.rule.select_boards(found_boards)
            self._board_log.add_boards((board.tiles for board in selected), self.seconds)
        search.set_keep_rule(self.kept_boards.rule)

    def synchronise_best(self, search: Searcher) -> None:
        """Exchange best boards with a `search` that has just started."""
        if self.best and self.improvements[-1].source == RECOVERED:
            search.offer_board(self.best, RECOVERED)
        self.record_best(search.best)
        self._save_best()
        self.record_boards(search)

    def write_due_files(self, search: Searcher) -> None:
        """Write the files that are due by search time, so that a paused run writes none."""
        if self.seconds >= self._best_due:
            self._save_best()
        # A failing disk is retried only at checkpoints, since a retry rewrites the whole file.
        if self.saved and not self._unsaved:
            self._writer.save_boards()
        if self.seconds >= self._statistics_due:
            self._log_statistics(search)
        if self.seconds >= self._checkpoint_due:
            self.save(search)

    def finish(self, search: Searcher | None, stopped: str) -> None:
        if search is None and self.best is None:
            # The run stopped while compiling, but a result must have a legal board.
            puzzle, rng = self._origin.puzzle, np.random.default_rng(self._origin.seed)
            board = fill_randomly(puzzle, self._origin.start or puzzle.pinned_board, rng)
            self.record_best(Incumbent(puzzle.compute_score(board), board, "start"))
        self.save(search, stopped=stopped)
        if search is not None:
            self._log_statistics(search)
        self.log_event("stop", {"score": self.score, "stopped": stopped})

    def _save_best(self) -> None:
        """Verify and save the best board, before it is reported."""
        if not self._unsaved:
            return
        start_time, puzzle, board = time.monotonic(), self._origin.puzzle, self._unsaved_board
        puzzle.check_board(board)
        if (recount := puzzle.compute_score(board)) != self.score:
            raise RuntimeError(f"recorded score {self.score} differs from recount {recount}")
        self._writer.save_best(puzzle, board)
        self._board_log.add_boards([pack_board(board)], self._unsaved[-1].seconds)
        for improvement in self._unsaved:
            self.log_event("improvement", describe_improvement(improvement))
        self.best, self.improvements = board, (*self.improvements, *self._unsaved)
        self._unsaved.clear()
        due_time = self._best_due + (time.monotonic() - start_time) / MAX_SAVE_TIME_FRACTION
        self._best_due = min(due_time, self.seconds + MAX_BEST_INTERVAL_SECONDS)

    def _log_statistics(self, search: Searcher) -> None:
        if self._has_directory:
            statistics = to_event(collect_statistics(search.get_status()))
            details: Event = {"score": self.improvements[-1].score, **statistics}
            event = make_event("statistics", self.seconds, self.rounds, details)
            self._writer.log(event)
            self._statistics_due = self.seconds + get_statistics_interval(self.seconds, event)

    def save(
        self, search: Searcher | None, *, paused: bool = False, stopped: str | None = None
    ) -> None:
        """Write a checkpoint. Without `search`, it keeps the search state of the previous one."""
        self._save_best()
        if not self._has_directory:
            return
        start_time = time.monotonic()
        state = search.get_state() if search else self.checkpoint.search
        self.checkpoint = msgspec.structs.replace(
            self._origin,
            seconds=self.seconds,
            rounds=self.rounds,
            best=self.best,
            improvements=self.improvements,
            paused=paused,
            stopped=stopped,
            search=state,
        )
        self._writer.save(self.checkpoint)
        budget_interval = (time.monotonic() - start_time) / MAX_SAVE_TIME_FRACTION
        interval = max(CHECKPOINT_INTERVAL_SECONDS, budget_interval)
        self._checkpoint_due = self.seconds + min(interval, MAX_CHECKPOINT_INTERVAL_SECONDS)

    def _append_notice(self, message: str) -> None:
        self.notices += (message,)
