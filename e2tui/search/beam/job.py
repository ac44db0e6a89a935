"""The messages between a beam's coordinator and its workers, and the interface of a worker pool."""

from typing import Protocol

import msgspec

from e2tui.puzzle.model import Board
from e2tui.search.beam.state import BeamDefinition, BeamSummary
from e2tui.search.keep_rule import FoundBoard, KeepRule
from e2tui.search.status import DeviceStatus


class BeamJob(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """One or more passes. The worker narrows them to fit its memory and `seconds_left`."""

    definition: BeamDefinition
    summary: BeamSummary
    """The beam so far. Its stack holds only the deferred states that this job is to continue."""
    pass_width: int
    max_added_width: int | None
    """The most that the job's root passes may add to the beam's width."""
    max_mismatches: int
    min_finalist_score: int = 0
    seed: int
    is_repeatable: bool
    """Whether the result must not depend on the worker's threads and memory."""
    seconds: float = 0.0
    """How long a worker at its full width keeps starting passes. There is always one."""
    seconds_left: float | None = None
    keep_rule: KeepRule | None = None

    def cancel(self) -> None:
        """Make a worker in this process drop its pass after the current stage, and return.

        The flag is not a field, so a cluster's worker, which has a copy, finishes the job.
        """
        vars(self)["is_cancelled"] = True

    @property
    def is_cancelled(self) -> bool:
        return "is_cancelled" in vars(self)


class JobResult(msgspec.Struct, kw_only=True):
    addition: BeamSummary
    """What the passes add to the beam. Its stack holds all deferred states that are left."""
    max_width: int
    """The widest pass that the worker runs."""
    pass_width: int
    """The nominal width that the passes were asked to have, within `max_width`."""
    pass_count: int = 0
    placement_count: int = 0
    final_counts: dict[int, int] = {}
    """The number of complete boards with each score."""
    finalists: list[Board] = []
    """The best complete boards, best first."""
    seconds_per_width: float | None = None
    found_boards: list[FoundBoard] = []
    """The complete boards that the job's `keep_rule` accepts."""


class PassProgress(msgspec.Struct, frozen=True):
    """The pass that a pool shows to viewers."""

    fraction: float
    board: Board
    """The leading partial board."""
    mismatches: int


class WorkerPool(Protocol):
    """Workers have string identifiers, run one job at a time, and may come and go."""

    @property
    def job_seconds(self) -> float:
        """The value for `BeamJob.seconds` that makes the cost of a message negligible."""

    @property
    def worker_count(self) -> int: ...

    @property
    def placements_in_progress(self) -> int:
        """The placements of unfinished jobs, as far as they are known."""

    def list_idle_workers(self) -> list[str]: ...

    def submit_job(self, worker: str, job: BeamJob) -> None: ...

    def collect_results(
        self, deadline: float, seconds_left: float | None
    ) -> list[tuple[str, JobResult | None]]:
        """Work or wait until at most `deadline`, a `time.perf_counter()`. None is a lost job."""

    def get_progress(self) -> PassProgress | None: ...

    def get_device_status(self) -> DeviceStatus: ...

    def close(self) -> None: ...
