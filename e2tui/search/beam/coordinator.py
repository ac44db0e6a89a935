"""Hands out a beam's passes to a pool of workers, and merges what they return."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from e2tui.search.beam.deferral import pop_deferred
from e2tui.search.beam.job import BeamJob, JobResult, WorkerPool
from e2tui.search.beam.state import BeamSummary, DeferredStates, StreamingBeam
from e2tui.search.beam.summary import add_counts, merge_summary

MIN_STACK_LIMIT, STACK_LIMIT_PER_WORKER = 64, 4
"""Beyond so many entries of deferred states, the oldest are dropped."""
ASSUMED_MAX_WIDTH = 2**17
"""Until a worker reports its own. A share of a target width is at least one such pass."""


class BeamCoordinator:
    """No worker waits for another: each job sees the results that were merged before it began."""

    def __init__(self, pool: WorkerPool, beam: StreamingBeam) -> None:
        self.pool, self.beam = pool, beam
        self._jobs: dict[str, BeamJob | None] = {}
        """The job of each busy worker, or None if it belongs to a beam that has been replaced."""
        self._max_widths: dict[str, int] = {}
        self._reserved_width = 0
        self.final_counts: dict[int, int] = {}
        """The number of complete boards with each score, since `beam` was set."""

    @property
    def is_busy(self) -> bool:
        return any(self._jobs.values())

    @property
    def is_complete(self) -> bool:
        """Whether the beam has reached its target width and has no states left to continue."""
        return not (self._get_free_width() or self.beam.summary.deferred or self.is_busy)

    @property
    def effective_width(self) -> int:
        return self.beam.summary.width

    def replace_beam(self, beam: StreamingBeam) -> None:
        self.beam, self._jobs, self._reserved_width = beam, dict.fromkeys(self._jobs), 0
        self.final_counts = {}

    def cancel_jobs(self) -> None:
        """End the running jobs early. Their results are partial, so `replace_beam` must follow."""
        for job in filter(None, self._jobs.values()):
            job.cancel()

    def submit_jobs(self, build_job: Callable[[BeamSummary, int | None], BeamJob]) -> None:
        """Give each idle worker a job. `build_job` gets its summary and `max_added_width`."""
        summary, worker_count = self.beam.summary, self.pool.worker_count
        for worker in self.pool.list_idle_workers():
            free_width, max_width = self._get_free_width(), self._max_widths.get(worker)
            if not summary.deferred and not free_width:
                return
            stack = self._take_deferred(max_width)
            added_width = None
            if worker_count > 1 and len(summary.deferred) >= worker_count:
                added_width = 0  # New roots would fill the stack faster than jobs empty it.
            elif free_width < math.inf:
                fair_share = math.ceil(free_width / worker_count)
                added_width = int(min(free_width, max(fair_share, max_width or ASSUMED_MAX_WIDTH)))
                self._reserved_width += added_width
            job = self._jobs[worker] = build_job(replace(summary, deferred=stack), added_width)
            self.pool.submit_job(worker, job)

    def collect_results(self, deadline: float, seconds_left: float | None) -> list[JobResult]:
        """Merge the finished jobs into the beam. A lost job's states go back on the stack."""
        results = []
        for worker, result in self.pool.collect_results(deadline, seconds_left):
            job, summary = self._jobs.pop(worker), self.beam.summary
            if result is not None:
                results.append(result)
                self._max_widths[worker] = result.max_width
            if job is not None:
                self._reserved_width -= job.max_added_width or 0
                lost = BeamSummary(deferred=job.summary.deferred)
                merge_summary(summary, result.addition if result else lost)
                add_counts(self.final_counts, result.final_counts if result else {})
                stack_limit = MIN_STACK_LIMIT + STACK_LIMIT_PER_WORKER * self.pool.worker_count
                del summary.deferred[:-stack_limit]
        return results

    def get_saved_beam(self) -> StreamingBeam:
        """Return the beam as if the unfinished jobs had not begun, for a resume to repeat them."""
        jobs = filter(None, self._jobs.values())
        stack = self.beam.summary.deferred + [part for job in jobs for part in job.summary.deferred]
        return replace(self.beam, summary=replace(self.beam.summary, deferred=stack))

    def _take_deferred(self, max_width: int | None) -> list[DeferredStates]:
        """Remove one worker's share of the entries from the top of the stack."""
        stack, worker_count = self.beam.summary.deferred, self.pool.worker_count
        if not stack:
            return []
        if worker_count == 1 or max_width is None:
            return [stack.pop()]
        entry_count = max(len(stack) // worker_count, 1)
        return [pop_deferred(stack, max_width) for _ in range(entry_count)][::-1]

    def _get_free_width(self) -> float:
        target = self.beam.target_width
        if target is None:
            return math.inf
        return max(target - self.beam.summary.width - self._reserved_width, 0)
