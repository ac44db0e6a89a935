"""The tasks that a shared beam runs on a Dask worker, and their messages.

Each request is complete, so a worker that has freed its session, or has restarted, can serve it.
"""

import os
import socket
import threading
import time
from collections.abc import Callable

import msgspec
import numpy as np
from msgspec.structs import replace

from e2tui.puzzle.model import Puzzle
from e2tui.search.beam.fill_order import choose_fill_order
from e2tui.search.beam.job import BeamJob, JobResult, WorkerPool
from e2tui.search.beam.local_pool import open_local_pool
from e2tui.search.beam.problem import define_beam
from e2tui.search.beam.state import BeamDefinition
from e2tui.search.beam.worker import POLL_SECONDS
from e2tui.search.memory import compute_memory_budget_mb
from e2tui.search.registry import MIN_MEMORY_MB
from e2tui.search.status import DeviceStatus
from e2tui.system.clock import exclude_suspensions
from e2tui.system.resources import conserve_address_space

IDLE_TIMEOUT_SECONDS = 30.0


class WorkerLocation(msgspec.Struct, frozen=True):
    """Workers on one `host` share its memory. With equal `visible_gpus` they share GPUs too."""

    host: str
    visible_gpus: str | None


class WorkerSetup(msgspec.Struct, frozen=True, kw_only=True):
    run_id: str
    puzzle: Puzzle
    device: str
    requested_mb: int | None
    thread_count: int = 1
    host_worker_count: int = 1
    gpu_rank: int = 0
    """The worker's index among those with the same `WorkerLocation`."""


class BeamRequest(msgspec.Struct, frozen=True):
    setup: WorkerSetup
    job: BeamJob | None = None
    """With None, the worker only opens its session, which compiles the kernels."""
    end_time: float | None = None
    """When the job must end, by the worker's `time.monotonic()`."""
    max_finalist_count: int = 1


class BeamReply(msgspec.Struct, frozen=True):
    result: JobResult | None
    device: DeviceStatus
    notices: list[str]
    clock_time: float
    """The worker's `time.monotonic()` when it replied."""


def create_warm_up_definition(puzzle: Puzzle) -> BeamDefinition:
    """Return any beam on `puzzle`, to compile kernels before the run's own beam is known."""
    rng = np.random.default_rng(0)
    order = choose_fill_order(puzzle, np.zeros(puzzle.cell_count, np.int64), rng)
    return define_beam(puzzle, order, rng, use_composition=False)


def compute_worker_memory_mb(setup: WorkerSetup) -> int:
    """Return the worker's share of the budget that its host has for all of its workers."""
    requested_mb, worker_count = setup.requested_mb, setup.host_worker_count
    own_mb = compute_memory_budget_mb(requested_mb, setup.thread_count)
    host_mb = compute_memory_budget_mb(requested_mb and requested_mb * worker_count, 1)
    return min(own_mb, max(host_mb // worker_count, MIN_MEMORY_MB))


class _Session:
    """One run's tables, buffers and throughput estimate. Only the holder of `lock` uses them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle_timer: threading.Timer | None = None
        self._pool: WorkerPool | None = None
        self._setup: WorkerSetup | None = None

    def serve_request(self, request: BeamRequest, is_cancelled: Callable[[], bool]) -> BeamReply:
        notices: list[str] = []
        if self._pool is None or self._setup != request.setup:
            self.close()
            self._pool, self._setup = _open_pool(request.setup, notices.append), request.setup
        result = _run_job(self._pool, request, is_cancelled)
        return BeamReply(result, self._pool.get_device_status(), notices, time.monotonic())

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()


_sessions: dict[str, _Session] = {}


def locate_worker(message: bytes, is_cancelled: Callable[[], bool]) -> bytes:
    """Dask's address does not identify a machine: behind an SSH tunnel it is always loopback."""
    location = WorkerLocation(socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    return msgspec.msgpack.encode(location)


def serve_request(message: bytes, is_cancelled: Callable[[], bool]) -> bytes:
    request = msgspec.msgpack.decode(message, type=BeamRequest)
    run_id = request.setup.run_id
    session = _sessions.setdefault(run_id, _Session())
    # A worker with several threads starts its queued job at once, and that job waits here.
    with session.lock, exclude_suspensions():
        if session.idle_timer is not None:
            session.idle_timer.cancel()
        is_reusable = False
        try:
            if is_cancelled():
                return b""
            reply = session.serve_request(request, is_cancelled)
            is_reusable = not is_cancelled()
        finally:
            if not is_reusable:  # Its pool may still hold the unfinished job.
                session.close()
            timer = threading.Timer(IDLE_TIMEOUT_SECONDS, _close_session, [run_id, session])
            timer.daemon, session.idle_timer = True, timer
            timer.start()
    return msgspec.msgpack.encode(reply)


def release_session(message: bytes, is_cancelled: Callable[[], bool]) -> bytes:
    """Free the session of the run whose identifier is `message`."""
    run_id = message.decode()
    if session := _sessions.get(run_id):
        _close_session(run_id, session)
    return b""


def _close_session(run_id: str, session: _Session) -> None:
    with session.lock:
        session.close()
        if _sessions.get(run_id) is session:
            del _sessions[run_id]


def _open_pool(setup: WorkerSetup, notify: Callable[[str], None]) -> WorkerPool:
    conserve_address_space()
    return open_local_pool(
        setup.puzzle,
        create_warm_up_definition(setup.puzzle),
        notify,
        device=setup.device,
        thread_count=setup.thread_count,
        memory_mb=compute_worker_memory_mb(setup),
        requested_mb=setup.requested_mb,
        gpu_rank=setup.gpu_rank,
    )


def _run_job(
    pool: WorkerPool, request: BeamRequest, is_cancelled: Callable[[], bool]
) -> JobResult | None:
    """Return None if the request has no job or is cancelled."""

    def get_seconds_left() -> float | None:
        return None if request.end_time is None else request.end_time - time.monotonic()

    if request.job is None:
        return None
    # No run on a cluster repeats exactly, so a pass may always use all threads and memory.
    job = replace(request.job, seconds_left=get_seconds_left(), is_repeatable=False)
    pool.submit_job(pool.list_idle_workers()[0], job)
    while not is_cancelled():
        deadline = time.perf_counter() + POLL_SECONDS
        for _, result in pool.collect_results(deadline, get_seconds_left()):
            assert result is not None
            del result.finalists[request.max_finalist_count :]
            return result
    return None
