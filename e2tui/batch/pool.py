"""The worker pool interface of a batch, and its implementation with local processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import Protocol

from e2tui.batch.jobs import Job
from e2tui.search.registry import MIN_MEMORY_MB, takes_setting
from e2tui.system.resources import get_cpu_count, get_memory_limit_bytes


class BatchPool(Protocol):
    def get_workers(self) -> Mapping[str, int]:
        """Return the thread count of each current worker. Raise `UserError` if none can join."""

    def submit(self, worker: str, task: Callable[..., bytes], message: bytes) -> Future[bytes]:
        """Run `task(message)` on `worker`. The future raises `BrokenExecutor` if that dies."""

    def close(self) -> None:
        """Cancel all running tasks and release the workers."""


class LocalPool:
    """A pool with one executor per process, since a dead process breaks its whole executor."""

    def __init__(self, process_count: int) -> None:
        self._workers = {f"process {number + 1}": 1 for number in range(process_count)}
        self._executors: dict[str, ProcessPoolExecutor] = {}
        # Otherwise each new process would import a random.py from the working directory.
        os.environ["PYTHONSAFEPATH"] = "1"

    def get_workers(self) -> Mapping[str, int]:
        return self._workers

    def submit(self, worker: str, task: Callable[..., bytes], message: bytes) -> Future[bytes]:
        if worker in self._executors:
            try:
                return self._executors[worker].submit(task, message)
            except BrokenExecutor:
                self._executors[worker].shutdown()
        context = multiprocessing.get_context("spawn")
        self._executors[worker] = ProcessPoolExecutor(1, context, _initialise_worker)
        return self._executors[worker].submit(task, message)

    def close(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
        for executor in self._executors.values():
            executor.shutdown()


def get_default_process_count(jobs: Sequence[Job]) -> int:
    """Return the process count that fills the cores without exceeding the memory limit."""
    settings = (job.arm.request.settings for job in jobs)
    beam_memory_sizes = [
        each.memory or MIN_MEMORY_MB for each in settings if takes_setting(each.method, "width")
    ]
    megabytes = get_memory_limit_bytes() // 10**6
    max_by_cores = get_cpu_count() // max(job.threads for job in jobs)
    return max(1, min(max_by_cores, megabytes // max(beam_memory_sizes, default=MIN_MEMORY_MB)))


def _initialise_worker() -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent does, even by SIGKILL."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
