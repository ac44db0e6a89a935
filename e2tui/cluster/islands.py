"""One search over a cluster: an island on each worker, with the best board migrating to all.

Islands do not wait for each other, so a slow or dead worker delays no other island.
"""

import random
import time
import uuid
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from itertools import count

import msgspec
from msgspec.structs import replace

from e2tui.cluster.epochs import EpochRequest, EpochResult, run_epoch
from e2tui.errors import UserError
from e2tui.puzzle.board_arrays import check_packed_boards
from e2tui.puzzle.model import Board
from e2tui.search.commands import SearchCommand
from e2tui.search.keep_rule import FoundBoard, KeepRule
from e2tui.search.state import NO_STATE
from e2tui.search.status import Incumbent, SearchStatus, StopReason
from e2tui.storage.checkpoint import Checkpoint
lazy from e2tui.cluster.connection import ClusterClient

POLL_INTERVAL_SECONDS = 0.03
DISPLAYED_EPOCH_SECONDS, EPOCH_SECONDS, EPOCH_SECONDS_PER_WORKER = 0.5, 1.0, 0.01
"""Epochs lengthen as workers join, so the coordinator handles at most about 100 per second."""
RETURN_MARGIN_SECONDS, RESULT_TIMEOUT_SECONDS = 0.1, 2.0
"""Islands stop this long before a time limit, and their last boards are awaited that long."""


class IslandState(msgspec.Struct):
    state: msgspec.Raw = NO_STATE
    commands_applied: int = 0
    moves: int = 0
    placements: int = 0


class IslandsState(msgspec.Struct):
    """The `search` of a checkpoint, so only add fields. It includes unassigned islands."""

    islands: list[IslandState]
    commands: list[SearchCommand]


@dataclass
class _WorkerAssignment:
    """The island that a worker runs, and the progress of its epochs."""

    index: int
    threads: int
    rounds: int
    """The island's round count. A new worker starts from the run's current count."""
    last_epoch_id: str | None = None
    score: int = -1
    stop_reason: str | None = None
    status: SearchStatus | None = None
    pending: Future[bytes] | None = None
    commands_sent: int = 0


class IslandSearch:
    """A `Searcher` on a cluster. The constructor waits for the first worker's response."""

    def __init__(
        self, cluster: ClusterClient, checkpoint: Checkpoint, notify: Callable[[str], None]
    ) -> None:
        self._cluster, self._checkpoint, self._notify = cluster, checkpoint, notify
        try:
            saved = msgspec.json.decode(checkpoint.search, type=IslandsState | None)
        except msgspec.DecodeError as error:
            raise UserError("the checkpoint's list of islands is malformed") from error
        self._state = saved or IslandsState([], [])
        self._assignments: dict[str, _WorkerAssignment] = {}
        self._rejected: set[str] = set()
        self._reported_notices: set[str] = set()
        self._status: SearchStatus | None = None
        self._cluster_stop_reason: str | None = None
        self._keep_rule: KeepRule | None = None
        self._found_boards: list[FoundBoard] = []
        self.rounds = checkpoint.rounds
        self.best = Incumbent(-1, (), "")
        if checkpoint.best is not None:
            self.offer_board(checkpoint.best, checkpoint.improvements[-1].source)
        while self._status is None:
            self._assign_workers()
            self._send_epochs(None, 0)
            self._collect_results(POLL_INTERVAL_SECONDS)

    @property
    def stop_reason(self) -> str | None:
        reasons = [assignment.stop_reason for assignment in self._assignments.values()]
        if StopReason.OPTIMAL in reasons:
            return StopReason.OPTIMAL
        return self._cluster_stop_reason or (reasons[0] if reasons and all(reasons) else None)

    def advance(self, seconds_left: float | None, rounds_left: int | None) -> list[Incumbent]:
        try:
            self._assign_workers()
        except UserError as error:
            self._notify(f"{error}; `e2tui resume --scheduler ADDRESS` continues")
            self._cluster_stop_reason = StopReason.CLUSTER_LOST
        if seconds_left is None or seconds_left > RETURN_MARGIN_SECONDS:
            self._send_epochs(seconds_left and seconds_left - RETURN_MARGIN_SECONDS, rounds_left)
        elif busy := [
            each.pending for each in self._assignments.values() if each.pending and each.status
        ]:
            wait(busy, RESULT_TIMEOUT_SECONDS)
        incumbents = self._collect_results(POLL_INTERVAL_SECONDS)
        working = [
            assignment.rounds
            for assignment in self._assignments.values()
            if not assignment.stop_reason
        ]
        self.rounds = max(self.rounds, min(working, default=0))
        return incumbents

    def set_keep_rule(self, rule: KeepRule) -> None:
        self._keep_rule = rule

    def take_boards(self) -> list[FoundBoard]:
        boards, self._found_boards = self._found_boards, []
        return boards

    def take_samples(self) -> tuple[()]:
        return ()

    def take_pass_report(self) -> None:
        """Return nothing: an island's passes stay on its worker."""

    def take_notices(self) -> list[str]:
        """Return nothing: islands report through the `notify` callback."""
        return []

    def apply_command(self, command: SearchCommand) -> None:
        """Queue `command` for the next epoch of every island, including later ones."""
        self._state.commands.append(command)

    def offer_board(self, board: Board, source: str) -> bool:
        """Rescore `board` and keep it if it is the best so far. Return whether it is."""
        puzzle = self._checkpoint.puzzle
        puzzle.check_board(board)
        if is_better := (score := puzzle.compute_score(board)) > self.best.score:
            self.best = Incumbent(score, board, source)
        return is_better

    def get_status(self) -> SearchStatus:
        """Return the first island's status, with the moves and placements of all islands."""
        assert self._status is not None
        moves = sum(island.moves for island in self._state.islands)
        placements = sum(island.placements for island in self._state.islands)
        return replace(self._status, rounds=self.rounds, moves=moves, placements=placements)

    def get_state(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self._state))

    def close(self) -> None:
        self._cluster.close()

    @property
    def _displayed(self) -> _WorkerAssignment | None:
        responded = (assignment for assignment in self._assignments.values() if assignment.status)
        return min(responded, key=lambda assignment: assignment.index, default=None)

    def _assign_workers(self) -> None:
        workers = self._cluster.get_workers()
        self._rejected &= workers.keys()
        for worker, assignment in [*self._assignments.items()]:
            if worker not in workers and assignment.pending is None:
                del self._assignments[worker]
        for worker in sorted(workers.keys() - self._assignments.keys() - self._rejected):
            used_indices = {assignment.index for assignment in self._assignments.values()}
            index = next(index for index in count() if index not in used_indices)
            if index == len(self._state.islands):
                self._state.islands.append(IslandState())
            self._assignments[worker] = _WorkerAssignment(
                index, self._checkpoint.threads or workers[worker], self.rounds
            )
            self._notify(f"Worker {worker} takes island {index + 1}")

    def _send_epochs(self, seconds_left: float | None, rounds_left: int | None) -> None:
        checkpoint, displayed = self._checkpoint, self._displayed
        default_duration = max(EPOCH_SECONDS, EPOCH_SECONDS_PER_WORKER * len(self._assignments))
        for worker, assignment in self._assignments.items():
            island_rounds_left = (
                None if rounds_left is None else self.rounds + rounds_left - assignment.rounds
            )
            is_at_limit = assignment.status and island_rounds_left == 0
            if assignment.pending or assignment.stop_reason or is_at_limit:
                continue
            island = self._state.islands[assignment.index]
            duration = DISPLAYED_EPOCH_SECONDS if assignment is displayed else default_duration
            epoch = EpochRequest(
                previous_id=assignment.last_epoch_id,
                epoch_id=uuid.uuid4().hex,
                puzzle=checkpoint.puzzle,
                settings=checkpoint.settings,
                seed=_derive_island_seed(checkpoint.seed, assignment.index),
                threads=assignment.threads,
                start=checkpoint.start,
                state=island.state,
                migrant=self.best.board if self.best.score > assignment.score >= 0 else None,
                commands=self._state.commands[island.commands_applied :],
                # A worker's first epoch only compiles, so that the next has the true time left.
                seconds=0 if assignment.status is None else duration,
                seconds_left=seconds_left,
                rounds_left=island_rounds_left,
                keep_rule=self._keep_rule,
            )
            assignment.last_epoch_id = epoch.epoch_id
            assignment.commands_sent = len(self._state.commands)
            assignment.pending = self._cluster.submit(worker, run_epoch, msgspec.json.encode(epoch))

    def _collect_results(self, seconds: float) -> list[Incumbent]:
        if pending := [each.pending for each in self._assignments.values() if each.pending]:
            wait(pending, seconds, FIRST_COMPLETED)
        else:
            time.sleep(seconds)
        incumbents = []
        for worker, assignment in [*self._assignments.items()]:
            if assignment.pending is None or not assignment.pending.done():
                continue
            future, assignment.pending = assignment.pending, None
            error = future.exception()
            if error is None:
                try:
                    incumbents += self._apply_result(
                        assignment, msgspec.json.decode(future.result(), type=EpochResult)
                    )
                except UserError as result_error:
                    error = result_error
                except msgspec.DecodeError:
                    error = UserError("the reply is malformed")
            if error is not None:
                del self._assignments[worker]
            if error is not None and not isinstance(error, BrokenExecutor):
                self._rejected.add(worker)
                self._cluster.reject_worker(
                    worker, f"its epoch failed ({type(error).__name__}: {error})"
                )
        return incumbents

    def _apply_result(self, assignment: _WorkerAssignment, result: EpochResult) -> list[Incumbent]:
        status, best = result.status, result.best
        check_packed_boards(self._checkpoint.puzzle, [each.tiles for each in result.found_boards])
        is_better = self.offer_board(best.board, f"island {assignment.index + 1}, {best.source}")
        self._state.islands[assignment.index] = IslandState(
            result.state.copy(), assignment.commands_sent, status.moves, status.placements
        )
        self._found_boards += result.found_boards
        assignment.rounds += result.rounds
        assignment.score, assignment.status = best.score, status
        assignment.stop_reason = result.stop_reason
        if assignment is self._displayed:
            self._status = status
        for notice in result.notices:
            # Every island repeats a notice, but its text can depend on the worker's memory.
            if assignment is self._displayed or notice not in self._reported_notices:
                self._notify(notice)
            self._reported_notices.add(notice)
        return [self.best] if is_better else []


def _derive_island_seed(seed: int, index: int) -> int:
    return random.Random(f"{seed} {index}").getrandbits(63) if index else seed
