"""For maintainers: one beam on many simulated workers, to measure the loss from stale thresholds.

Run `python -m e2tui.benchmark.cluster_simulation --help`. It prints a JSON line for each trial.
"""

import heapq
import math
import time
from typing import Annotated

import msgspec
import numpy as np
import typer

from e2tui.io.loading import load_puzzle
from e2tui.puzzle.model import EMPTY, Puzzle
from e2tui.search.beam.coordinator import BeamCoordinator
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.fill_order import choose_fill_order
from e2tui.search.beam.job import BeamJob, JobResult, PassProgress
from e2tui.search.beam.problem import define_beam
from e2tui.search.beam.result_validation import check_result
from e2tui.search.beam.state import BeamKind, BeamSummary, StreamingBeam
from e2tui.search.beam.summary import add_counts, compute_soft_score
from e2tui.search.beam.worker import BeamWorker
from e2tui.search.status import DeviceStatus

MEMORY_BYTES = 400e6


class SimulationResult(msgspec.Struct):
    worker_count: int
    is_shared: bool
    seed: int
    soft_score: float | None = None
    placement_count: int = 0
    job_count: int = 0
    max_stack_size: int = 0
    sent_bytes: int = 0
    received_bytes: int = 0
    coordinator_seconds: float = 0.0
    """The CPU time for planning, encoding, decoding, validating and merging, without Dask's."""


class SimulatedPool:
    """A job runs when it is submitted, and returns after one unit of time for each placement."""

    job_seconds, placements_in_progress = 0.0, 0

    def __init__(self, puzzle: Puzzle, totals: SimulationResult, placement_limit: int) -> None:
        self._puzzle, self._totals, self._placement_limit = puzzle, totals, placement_limit
        self.worker_count = totals.worker_count
        self.worker = BeamWorker(puzzle, CpuBackend(1, MEMORY_BYTES))
        self.worker_cpu_seconds = 0.0
        self._idle_workers = {str(index) for index in range(self.worker_count)}
        self._running: list[tuple[int, str, BeamJob, bytes | None]] = []
        self._virtual_time = 0

    def list_idle_workers(self) -> list[str]:
        is_exhausted = self._totals.placement_count >= self._placement_limit
        return [] if is_exhausted else sorted(self._idle_workers)

    def submit_job(self, worker: str, job: BeamJob) -> None:
        totals, end_time, reply = self._totals, self._virtual_time, None
        if totals.placement_count < self._placement_limit:
            totals.sent_bytes += len(msgspec.msgpack.encode(job))
            start_time = time.process_time()
            result = self.worker.run_job(job, lambda: False)
            assert result is not None
            result.max_width, result.finalists = job.pass_width, []
            reply = msgspec.msgpack.encode(result)
            self.worker_cpu_seconds += time.process_time() - start_time
            totals.job_count += 1
            totals.received_bytes += len(reply)
            totals.placement_count += result.placement_count
            end_time += result.placement_count
        self._idle_workers.remove(worker)
        heapq.heappush(self._running, (end_time, worker, job, reply))

    def collect_results(
        self, deadline: float, seconds_left: float | None
    ) -> list[tuple[str, JobResult | None]]:
        self._virtual_time, worker, job, reply = heapq.heappop(self._running)
        self._idle_workers.add(worker)
        if reply is None:
            return [(worker, None)]
        result = msgspec.msgpack.decode(reply, type=JobResult)
        check_result(self._puzzle, self.worker.load_problem(job.definition), job, result)
        return [(worker, result)]

    def get_progress(self) -> PassProgress | None:
        return None

    def get_device_status(self) -> DeviceStatus:
        return DeviceStatus()

    def close(self) -> None:
        self.worker.backend.close()


def simulate_cluster(
    puzzle: Puzzle,
    worker_count: int,
    pass_width: int,
    placement_limit: int,
    seed: int,
    *,
    is_shared: bool = True,
) -> SimulationResult:
    """Every worker starts at `pass_width` with no thresholds. A `seed` fixes the beam's definition.

    Without `is_shared`, each pass is an independent beam.
    """
    rng, totals = np.random.default_rng(seed), SimulationResult(worker_count, is_shared, seed)
    order = choose_fill_order(puzzle, 4 * (np.array(puzzle.pinned_board) != EMPTY), rng)
    definition = define_beam(puzzle, order, rng)
    pool = SimulatedPool(puzzle, totals, placement_limit)
    pool.worker.warm_up(definition)
    coordinator = BeamCoordinator(pool, StreamingBeam(BeamKind.FULL, definition, None))

    def build_job(summary: BeamSummary, max_added_width: int | None) -> BeamJob:
        return BeamJob(
            definition=definition,
            summary=summary if is_shared else BeamSummary(),
            pass_width=pass_width,
            max_added_width=max_added_width,
            max_mismatches=puzzle.max_score,
            seed=int(rng.integers(2**63)),
            is_repeatable=True,
        )

    final_counts: dict[int, int] = {}
    start_time = time.process_time()
    coordinator.submit_jobs(build_job)
    while coordinator.is_busy:
        for result in coordinator.collect_results(math.inf, None):
            add_counts(final_counts, result.final_counts)
        totals.max_stack_size = max(totals.max_stack_size, len(coordinator.beam.summary.deferred))
        coordinator.submit_jobs(build_job)
    totals.coordinator_seconds = time.process_time() - start_time - pool.worker_cpu_seconds
    totals.soft_score = compute_soft_score(final_counts)
    pool.close()
    return totals


def print_trials(
    workers: Annotated[list[int], typer.Option(help="Concurrent jobs. 0: independent passes.")],
    puzzle: str = "official",
    pass_width: int = 128,
    placements: int = 100_000_000,
    first_seed: int = 1,
    seeds: int = 4,
) -> None:
    """Simulate each --workers for each seed, at equal placements."""
    loaded = load_puzzle(puzzle)
    for seed in range(first_seed, first_seed + seeds):
        for count in workers:
            trial = simulate_cluster(
                loaded, max(count, 1), pass_width, placements, seed, is_shared=count > 0
            )
            print(msgspec.json.encode(trial).decode(), flush=True)


if __name__ == "__main__":
    typer.run(print_trials)
