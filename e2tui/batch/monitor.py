"""Publishes a batch's progress in its directory, and passes a stop request on to its runner."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from e2tui.batch.directory import BatchDirectory
from e2tui.batch.jobs import Job
from e2tui.batch.records import RunRecord
from e2tui.batch.runner import BatchRunner
from e2tui.puzzle.official import get_rules
from e2tui.search.status import StopReason
from e2tui.storage.batch_status import BatchStatus, write_batch_status
from e2tui.storage.run_index import register_run
from e2tui.system.clock import get_active_time

WRITE_INTERVAL_SECONDS = 1.0


class BatchMonitor:
    def __init__(
        self,
        jobs: Sequence[Job],
        stored_records: Sequence[RunRecord],
        runner: BatchRunner,
        directory: BatchDirectory,
    ) -> None:
        self._runner, self._directory = runner, directory
        self._puzzles = {job.arm.puzzle_id: job.arm.request.puzzle for job in jobs}
        self._best_scores: dict[str, int] = {}
        for record in stored_records:
            self.add_record(record)
        puzzles = list(self._puzzles.values())
        self._initial_status = BatchStatus(
            created=datetime.now(UTC),
            puzzles=tuple(dict.fromkeys(puzzle.name for puzzle in puzzles)),
            rules=tuple(dict.fromkeys(get_rules(puzzle)[0] for puzzle in puzzles)),
            total=len(jobs),
            finished=len(jobs) - runner.total,
            max_score=puzzles[0].max_score if len(puzzles) == 1 else None,
        )
        self._start_time = self._write_time = get_active_time()
        self.write_status()
        register_run(directory)

    def add_record(self, record: RunRecord) -> bool:
        """Return whether `record` has the best score so far on its puzzle."""
        is_best = record.score > self._best_scores.get(record.puzzle_id, -1)
        if is_best and record.puzzle_id in self._puzzles:
            self._best_scores[record.puzzle_id] = record.score
        return is_best

    def get_status(self, stopped: str | None = None) -> BatchStatus:
        runner, status = self._runner, self._initial_status
        return replace(
            status,
            finished=status.finished + runner.finished,
            running=0 if stopped else runner.running,
            failed=runner.failed,
            seconds=get_active_time() - self._start_time,
            seconds_left=None if stopped else runner.estimate_seconds_left(),
            score=max(self._best_scores.values(), default=None) if status.max_score else None,
            stopped=stopped,
        )

    def write_status(self, stopped: str | None = None) -> None:
        self._write_time = get_active_time()
        with suppress(OSError):  # The runner reports a disk that cannot take its results.
            write_batch_status(self._directory, self.get_status(stopped))

    def poll_directory(self) -> None:
        if self._directory.is_stop_requested():
            self._runner.stop(StopReason.STOPPED)
        elif self._directory.was_deleted():  # No command could find the batch to stop it.
            self._runner.stop(StopReason.DIRECTORY_DELETED)
        elif get_active_time() >= self._write_time + WRITE_INTERVAL_SECONDS:
            self.write_status()
