"""The `WorkerPool` of a Dask cluster."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from queue import Empty, SimpleQueue
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from e2tui.cluster import beam_tasks
from e2tui.cluster.beam_tasks import BeamReply, BeamRequest, WorkerLocation, WorkerSetup
from e2tui.errors import UserError
from e2tui.rendering.text import format_count
from e2tui.search.beam.deferral import rebuild_rows
from e2tui.search.beam.job import BeamJob, JobResult, PassProgress
from e2tui.search.beam.problem import BeamProblem
from e2tui.search.beam.result_validation import check_result
from e2tui.search.status import DeviceStatus
lazy from e2tui.cluster.connection import ClusterClient

SLOTS_PER_WORKER = 2
"""A worker runs one job while the next is queued there, which hides the round trip."""
MIN_JOB_SECONDS, JOB_SECONDS_PER_WORKER = 1.0, 0.02
"""Jobs lengthen as workers join, so the coordinator handles at most about 50 per second."""
RETURN_MARGIN_SECONDS, RETURN_SECONDS_PER_WORKER = 0.1, 0.01
"""Jobs end this long before a time limit, since all of their results then arrive together."""
RESULT_TIMEOUT_SECONDS, RELEASE_TIMEOUT_SECONDS = 1.0, 0.5
START_TIMEOUT_SECONDS = 3.0
"""Once the first worker is ready, the start of the search waits this long for the others."""
POLL_SECONDS = 0.05


@dataclass(eq=False)
class _Worker:
    address: str
    thread_count: int
    location: WorkerLocation | None = None
    gpu_rank: int = 0
    device: DeviceStatus | None = None
    """It is None until the worker has compiled its kernels."""
    clock_offset: float = 0.0
    """The worker's clock less this process's, too low by the latency of the last reply."""
    has_failed: bool = False
    tasks: dict[str | None, Future[bytes]] = field(default_factory=dict)
    """The unfinished task of each slot. The key of a task that is not a job is None."""


class _Completion(NamedTuple):
    worker: _Worker
    slot: str | None
    job: BeamJob | None
    clock_time: float


class DaskPool:
    """To the coordinator, each slot of a Dask worker is a worker. Call `update_workers` often."""

    placements_in_progress = 0

    def __init__(
        self,
        cluster: ClusterClient,
        setup: WorkerSetup,
        notify: Callable[[str], None],
        *,
        thread_count: int | None,
        max_finalist_count: int,
    ) -> None:
        """`thread_count` overrides each worker's own. The workers share `max_finalist_count`."""
        self._cluster, self._setup, self._notify = cluster, setup, notify
        self._thread_count, self._max_finalist_count = thread_count, max_finalist_count
        self._workers: dict[str, _Worker] = {}
        self._ready_workers: dict[str, _Worker] = {}
        self._hosts: defaultdict[str, list[_Worker]] = defaultdict(list)
        self._rejected: set[str] = set()
        self._completions: SimpleQueue[_Completion] = SimpleQueue()
        self._reported_notices: set[str] = set()
        self._problem: BeamProblem | None = None
        self._final_deadline: float | None = None
        """Until when the last results are awaited, once the time limit is too near for a job."""

    @property
    def worker_count(self) -> int:
        return SLOTS_PER_WORKER * len(self._ready_workers)

    @property
    def job_seconds(self) -> float:
        return max(MIN_JOB_SECONDS, JOB_SECONDS_PER_WORKER * len(self._ready_workers))

    @property
    def _margin_seconds(self) -> float:
        return RETURN_MARGIN_SECONDS + RETURN_SECONDS_PER_WORKER * len(self._ready_workers)

    def wait_for_workers(self) -> None:
        """Block until a worker is ready, so that compilation does not count as search time."""
        self.update_workers()
        problem = BeamProblem(
            self._setup.puzzle, beam_tasks.create_warm_up_definition(self._setup.puzzle)
        )
        rebuild_rows(problem, np.zeros((1, 0), np.int16))  # Compiles the kernel of `check_result`.
        deadline = 0.0
        while not self._ready_workers or (
            len(self._ready_workers) < len(self._workers) and time.perf_counter() < deadline
        ):
            if not self._ready_workers:
                deadline = time.perf_counter() + START_TIMEOUT_SECONDS
            self.collect_results(time.perf_counter() + POLL_SECONDS, None)
            self.update_workers()

    def update_workers(self) -> None:
        """Follow the cluster's membership. Raise a `UserError` if the cluster is lost."""
        thread_counts = self._cluster.get_workers()
        self._rejected &= thread_counts.keys()
        for address in self._workers.keys() - thread_counts.keys():
            self._retire_worker(self._workers[address])
        for address in sorted(thread_counts.keys() - self._workers.keys() - self._rejected):
            worker = _Worker(address, self._thread_count or thread_counts[address])
            self._workers[address] = worker
            self._submit_task(worker, beam_tasks.locate_worker, b"")

    def list_idle_workers(self) -> list[str]:
        """List one slot of every worker without a job before any slot that would only queue one."""
        if self._final_deadline is not None:
            return []
        slots: list[tuple[int, str]] = []
        for address, worker in self._ready_workers.items():
            if len(worker.tasks) < SLOTS_PER_WORKER:
                names = (f"{address}#{index}" for index in range(SLOTS_PER_WORKER))
                slots += enumerate((n for n in names if n not in worker.tasks), len(worker.tasks))
        return [name for _, name in sorted(slots)]

    def submit_job(self, worker: str, job: BeamJob) -> None:
        target, end_time = self._workers[worker.rpartition("#")[0]], None
        if job.seconds_left is not None:
            seconds = max(job.seconds_left - self._margin_seconds, job.seconds_left / 2)
            end_time = time.monotonic() + target.clock_offset + seconds
        finalist_count = max(self._max_finalist_count // len(self._ready_workers), 1)
        setup = self._get_setup(target)
        message = msgspec.msgpack.encode(BeamRequest(setup, job, end_time, finalist_count))
        self._submit_task(target, beam_tasks.serve_request, message, worker, job)

    def collect_results(
        self, deadline: float, seconds_left: float | None
    ) -> list[tuple[str, JobResult | None]]:
        """At the time limit, this waits beyond `deadline` for the jobs that are about to end."""
        if seconds_left is not None and seconds_left <= self._margin_seconds:
            return self._collect_final_results(deadline)
        return self._collect_completions(deadline)

    def get_progress(self) -> PassProgress | None:
        """Workers report only whole jobs, so there is no partial board to show."""
        return None

    def get_device_status(self) -> DeviceStatus:
        devices = [worker.device for worker in self._ready_workers.values() if worker.device]
        counts = Counter(device.name for device in devices)
        names = [f"{n} × {name}" if len(counts) > 1 else name for name, n in counts.most_common()]
        label = format_count(len(devices), "worker") + (f" ({', '.join(names)})" if names else "")
        total_bytes = sum(device.total_bytes or 0 for device in devices)
        if not total_bytes:
            return DeviceStatus(label)
        return DeviceStatus(label, sum(device.used_bytes or 0 for device in devices), total_bytes)

    def close(self) -> None:
        """Cancel all jobs and free the workers' memory. One that misses this has a timeout."""
        workers, self._workers = self._workers, {}
        for worker in workers.values():
            for future in worker.tasks.values():
                future.cancel()
        run_id = self._setup.run_id.encode()
        releases = [self._cluster.submit(a, beam_tasks.release_session, run_id) for a in workers]
        wait(releases, RELEASE_TIMEOUT_SECONDS)

    def _get_setup(self, worker: _Worker) -> WorkerSetup:
        assert worker.location is not None
        return replace(
            self._setup,
            thread_count=worker.thread_count,
            host_worker_count=len(self._hosts[worker.location.host]),
            gpu_rank=worker.gpu_rank,
        )

    def _submit_task(
        self,
        worker: _Worker,
        task: Callable[..., bytes],
        message: bytes,
        slot: str | None = None,
        job: BeamJob | None = None,
    ) -> None:
        """A task has one future however often Dask runs it, so its result counts only once."""
        future = worker.tasks[slot] = self._cluster.submit(worker.address, task, message)
        future.add_done_callback(
            lambda _: self._completions.put(_Completion(worker, slot, job, time.monotonic()))
        )

    def _collect_final_results(self, deadline: float) -> list[tuple[str, JobResult | None]]:
        if self._final_deadline is None:
            timeout = self._margin_seconds + RESULT_TIMEOUT_SECONDS
            self._final_deadline = time.perf_counter() + timeout
        results = self._collect_completions(deadline)
        while time.perf_counter() < self._final_deadline and any(
            worker.tasks for worker in self._ready_workers.values()
        ):
            results += self._collect_completions(self._final_deadline)
        return results

    def _collect_completions(self, deadline: float) -> list[tuple[str, JobResult | None]]:
        """Wait for one task, then take the others that are done for as long as a slice lasts."""
        results, timeout = [], max(deadline - time.perf_counter(), 0)
        with suppress(Empty):
            completion = self._completions.get(timeout=timeout)
            end_time = time.perf_counter() + POLL_SECONDS
            while True:
                result = self._finish_task(completion)
                if completion.slot is not None:
                    results.append((completion.slot, result))
                if time.perf_counter() > end_time:
                    break
                completion = self._completions.get_nowait()
        return results

    def _finish_task(self, completion: _Completion) -> JobResult | None:
        worker, result = completion.worker, None
        future = worker.tasks.pop(completion.slot)
        error = future.exception()
        if error is None and (completion.job or not worker.has_failed):
            try:
                result = self._apply_reply(completion, future.result())
            except UserError as reply_error:
                error = reply_error
            except msgspec.DecodeError:
                error = UserError("the reply is malformed")
        if error and not isinstance(error, BrokenExecutor) and not worker.has_failed:
            self._rejected.add(worker.address)
            cause = str(error) if isinstance(error, UserError) else repr(error)
            self._cluster.reject_worker(worker.address, cause)
        if error or worker.has_failed:
            self._retire_worker(worker)
        return result

    def _retire_worker(self, worker: _Worker) -> None:
        """Give `worker` no more jobs. Its address can join again once its slots are free."""
        if not worker.has_failed and worker.location is not None:
            self._hosts[worker.location.host].remove(worker)
        worker.has_failed = True
        self._ready_workers.pop(worker.address, None)
        if not worker.tasks:
            del self._workers[worker.address]

    def _apply_reply(self, completion: _Completion, message: bytes) -> JobResult | None:
        worker = completion.worker
        if worker.location is None:
            self._open_session(worker, msgspec.msgpack.decode(message, type=WorkerLocation))
            return None
        reply = msgspec.msgpack.decode(message, type=BeamReply)
        for notice in sorted(set(reply.notices) - self._reported_notices):
            self._notify(f"Worker {worker.address}: {notice}")
            self._reported_notices.add(notice)
        if worker.device is None:
            self._ready_workers[worker.address] = worker
            self._notify(f"Worker {worker.address} joins the beam on {reply.device.name}")
        worker.device, worker.clock_offset = reply.device, reply.clock_time - completion.clock_time
        return self._accept_result(completion.job, reply.result) if completion.job else None

    def _open_session(self, worker: _Worker, location: WorkerLocation) -> None:
        neighbours = self._hosts[location.host]
        used_ranks = {other.gpu_rank for other in neighbours if other.location == location}
        worker.gpu_rank = next(rank for rank in count() if rank not in used_ranks)
        worker.location = location
        neighbours.append(worker)
        message = msgspec.msgpack.encode(BeamRequest(self._get_setup(worker)))
        self._submit_task(worker, beam_tasks.serve_request, message)

    def _accept_result(self, job: BeamJob, result: JobResult | None) -> JobResult:
        puzzle = self._setup.puzzle
        if result is None:
            raise UserError("the reply has no result")
        if self._problem is None or self._problem.definition != job.definition:
            self._problem = BeamProblem(puzzle, job.definition)
        check_result(puzzle, self._problem, job, result)
        return result
