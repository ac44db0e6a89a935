"""Dispatches a batch's jobs to a worker pool until each has finished or failed."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

import msgspec

from e2tui.batch.directory import BatchDirectory
from e2tui.batch.gpus import CPU, GpuAllocator
from e2tui.batch.jobs import BatchJobResult, Job, encode_bundle, run_bundle
from e2tui.batch.pool import BatchPool
from e2tui.batch.records import RunRecord, create_record
from e2tui.errors import DeviceError, UserError
from e2tui.io.formats.board_json import encode_board
from e2tui.storage.kept_boards import encode_boards
from e2tui.system.clock import get_active_time
from e2tui.validation import convert_value

MAX_WORKER_CRASHES = 3
"""A job fails once this many workers have died while running it."""
POLL_INTERVAL_SECONDS = 0.1
BUNDLE_SECONDS = 0.25
"""Short jobs are sent in bundles of up to this duration, to amortise the dispatch overhead."""


class JobFailure(NamedTuple):
    job: Job
    cause: str

    def __str__(self) -> str:
        request, seed = self.job.arm.request, self.job.seed
        return f"{request.puzzle.name}, {request.settings.method}, seed {seed}: {self.cause}"


class _RunningBundle(NamedTuple):
    jobs: list[Job]
    worker: str
    start_time: float
    queue_name: str


class BatchRunner:
    def __init__(
        self,
        jobs: Sequence[Job],
        pool: BatchPool,
        directory: BatchDirectory,
        notify: Callable[[str], None] = lambda _: None,
        *,
        gpus: GpuAllocator | None = None,
        workers_per_machine: int = 1,
    ) -> None:
        self._notify = cache(notify)  # Every seed of an arm repeats the same notices.
        self.total, self.finished, self.failed = len(jobs), 0, 0
        self.stopped: str | None = None
        self._pool, self._directory = pool, directory
        self._gpus = gpus or GpuAllocator(jobs, is_local=False)
        self._workers_per_machine = workers_per_machine
        self._queues: defaultdict[str, deque[Job]] = defaultdict(deque)
        for job in jobs:
            self._queues[self._gpus.get_queue_name(job)].append(job)
        self._workers_on_gpu: set[str] = set()
        self._running: dict[Future[bytes], _RunningBundle] = {}
        self._completed: SimpleQueue[Future[bytes]] = SimpleQueue()
        self._busy_threads: Counter[str] = Counter()
        self._isolated_jobs: set[tuple[str, int]] = set()
        self._crash_counts: Counter[tuple[str, int]] = Counter()
        self._arms = {job.arm.id: job.arm for job in jobs}
        self._unfinished_counts = Counter(job.arm.id for job in jobs)
        self._durations: dict[str, float] = {}

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def _has_waiting_jobs(self) -> bool:
        return any(self._queues.values())

    def stop(self, reason: str) -> None:
        """Request a stop. This is safe to call from a signal handler."""
        self.stopped = reason

    def iterate_results(self) -> Iterator[RunRecord | JobFailure | None]:
        """Yield each job's result once it is saved, and `None` after every poll."""
        self._dispatch_jobs()
        while (self._has_waiting_jobs or self._running) and not self.stopped:
            try:
                future = self._completed.get(timeout=POLL_INTERVAL_SECONDS)
            except Empty:
                results: Sequence[RunRecord | JobFailure] = []
            else:
                results = self._collect_results(future)
            self._dispatch_jobs()
            yield from results
            yield None

    def estimate_seconds_left(self) -> float | None:
        """Estimate from each arm's finished runs, else its time limit, else the other arms."""
        durations = self._durations.values()
        mean_duration = sum(durations) / len(durations) if durations else 0.0
        expected = {
            key: self._durations.get(key) or arm.request.limits.seconds or mean_duration
            for key, arm in self._arms.items()
        }
        if not (self._running and all(expected.values())):
            return None
        now = get_active_time()
        remaining_seconds = sum(expected[key] * n for key, n in self._unfinished_counts.items())
        longest = 0.0
        for jobs, _, start_time, _ in self._running.values():
            bundle_seconds = sum(expected[job.arm.id] for job in jobs)
            remaining_seconds -= min(now - start_time, bundle_seconds)
            longest = max(longest, bundle_seconds - (now - start_time))
        return max(remaining_seconds / len(self._running), longest)

    def _dispatch_jobs(self) -> None:
        """Submit jobs to each worker while their threads fit. An idle worker accepts any job."""
        workers = self._pool.get_workers() if self._has_waiting_jobs else {}
        for index, (worker, threads) in enumerate(workers.items()):
            gpu_queues = self._gpus.list_gpu_queues(index, len(workers))
            for queue_name, device in (*gpu_queues, (CPU, CPU)):
                queue, uses_gpu = self._queues[queue_name], device != CPU
                while queue and not self.stopped:
                    busy_threads = self._busy_threads[worker]
                    is_full = busy_threads and busy_threads + queue[0].threads > threads
                    if is_full or (uses_gpu and worker in self._workers_on_gpu):
                        break
                    jobs = self._take_bundle(queue, len(queue) // len(workers))
                    concurrency = self._workers_per_machine * max(threads // jobs[0].threads, 1)
                    task = partial(run_bundle, concurrency=concurrency)
                    future = self._pool.submit(worker, task, encode_bundle(jobs, device))
                    self._busy_threads[worker] += jobs[0].threads
                    if uses_gpu:
                        self._workers_on_gpu.add(worker)
                    bundle = _RunningBundle(jobs, worker, get_active_time(), queue_name)
                    self._running[future] = bundle
                    future.add_done_callback(self._completed.put)

    def _take_bundle(self, queue: deque[Job], max_size: int) -> list[Job]:
        def estimate_duration(job: Job) -> float:
            must_run_alone = job.key in self._isolated_jobs or job.arm.id not in self._durations
            # A run may stop early, so its time limit is the safer estimate for the next.
            limit = job.arm.request.limits.seconds or 0
            return math.inf if must_run_alone else max(self._durations[job.arm.id], limit)

        jobs = [queue.popleft()]
        seconds = estimate_duration(jobs[0])
        while len(jobs) < max_size and queue and queue[0].threads == jobs[0].threads:
            seconds += estimate_duration(queue[0])
            if seconds > BUNDLE_SECONDS:
                break
            jobs.append(queue.popleft())
        return jobs

    def _collect_results(self, future: Future[bytes]) -> Sequence[RunRecord | JobFailure]:
        jobs, worker, start_time, queue_name = self._running.pop(future)
        self._busy_threads[worker] -= jobs[0].threads
        error = future.exception()
        if queue_name != CPU:
            self._workers_on_gpu.remove(worker)
            is_unusable = isinstance(error, UserError) and not isinstance(error, DeviceError)
            if is_unusable and not any(job.arm.request.settings.requires_gpu for job in jobs):
                self._notify(f"Searching on the CPU: {error}")  # As `auto` does in a single run.
                self._queues[CPU].extend(jobs)
                return []
        if error is not None:
            return self._retry_or_fail(jobs, worker, error)
        try:
            results = convert_value(msgspec.msgpack.decode(future.result()), list[BatchJobResult])
            records = [create_record(*pair) for pair in zip(jobs, results, strict=True)]
        except UserError as result_error:
            return self._retry_or_fail(jobs, worker, result_error)
        except ValueError, msgspec.DecodeError:
            return self._retry_or_fail(jobs, worker, UserError("the worker's reply is malformed"))
        for job, record, result in zip(jobs, records, results, strict=True):
            puzzle = job.arm.request.puzzle
            # A single kept board is the best, which has a file of its own.
            kept_boards = result.kept_boards if len(result.kept_boards) > 1 else ()
            kept_lines = encode_boards(puzzle, kept_boards, is_file_start=True)
            self._directory.add_record(record, encode_board(puzzle, result.board), kept_lines)
            self._mark_finished(job)
            for notice in result.notices:
                self._notify(notice)
        search_seconds = sum(record.seconds for record in records)
        overhead = max(get_active_time() - start_time - search_seconds, 0) / len(jobs)
        for record in records:
            # The overhead is capped, because a worker's first job also waits for its kernels.
            duration = record.seconds + min(overhead, POLL_INTERVAL_SECONDS)
            average = self._durations.get(record.arm, duration)
            self._durations[record.arm] = 0.8 * average + 0.2 * duration
        return records

    def _retry_or_fail(
        self, jobs: list[Job], worker: str, error: BaseException
    ) -> list[JobFailure]:
        """Requeue `jobs` separately, or record a failure if a single job caused `error`."""
        job, cause = jobs[0], f"{type(error).__name__} on {worker}: {error}"
        if crashed := isinstance(error, BrokenExecutor):
            self._crash_counts[job.key] += 1
            cause = f"{MAX_WORKER_CRASHES} workers died while running it"
        if len(jobs) > 1 or (crashed and self._crash_counts[job.key] < MAX_WORKER_CRASHES):
            self._isolated_jobs.update(each.key for each in jobs)
            for each in reversed(jobs):
                self._queues[self._gpus.get_queue_name(each)].appendleft(each)
            return []
        failure = JobFailure(job, cause)
        self._directory.add_failure(str(failure))
        self.failed += 1
        self._mark_finished(job)
        return [failure]

    def _mark_finished(self, job: Job) -> None:
        self.finished += 1
        self._unfinished_counts[job.arm.id] -= 1
