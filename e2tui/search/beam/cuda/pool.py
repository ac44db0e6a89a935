"""The worker pool for this machine's GPUs: each has a thread that runs whole jobs."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pkgutil import resolve_name

from e2tui.errors import DeviceError, UserError, summarise_error
from e2tui.puzzle.model import Puzzle
from e2tui.search.beam.cuda.backend import CudaBackend, Device
from e2tui.search.beam.cuda.self_check import check_device
from e2tui.search.beam.job import BeamJob, JobResult, PassProgress
from e2tui.search.beam.state import BeamDefinition
from e2tui.search.beam.worker import BeamWorker
from e2tui.search.status import DeviceStatus

FREE_MEMORY_SHARE = 0.85


def open_cuda_device(index: int) -> Device:
    device: Device = resolve_name("e2tui.search.beam.cuda.device:CudaDevice")(index)
    return device


class _Gpu:
    """CUDA binds a GPU to a thread, so all calls for one go through its executor."""

    def __init__(
        self, puzzle: Puzzle, definition: BeamDefinition, open_device: Callable[[], Device]
    ) -> None:
        self.executor = ThreadPoolExecutor(1, "gpu")
        self.future: Future[JobResult | None] | None = None
        self.opening = self.executor.submit(self._open, puzzle, definition, open_device)

    def _open(
        self, puzzle: Puzzle, definition: BeamDefinition, open_device: Callable[[], Device]
    ) -> None:
        self.device = open_device()
        self.backend = CudaBackend(self.device, FREE_MEMORY_SHARE * self.device.free_bytes)
        self.worker = BeamWorker(puzzle, self.backend)
        check_device(self.device, self.worker.load_problem(definition).inventory.count_type)
        self.worker.warm_up(definition)


class GpuPool:
    """Creating one compiles the kernels and checks each GPU against the CPU."""

    job_seconds = 0.5

    def __init__(
        self, puzzle: Puzzle, definition: BeamDefinition, openers: Sequence[Callable[[], Device]]
    ) -> None:
        self._gpus: dict[str, _Gpu] = {}
        self._is_closed = threading.Event()
        self.worker_count = len(openers)
        for index, open_device in enumerate(openers):
            gpu = self._gpus[str(index)] = _Gpu(puzzle, definition, open_device)
            if error := gpu.opening.exception():
                self.close()
                raise UserError(f"the GPU cannot be used: {_describe_error(error)}") from error

    @property
    def placements_in_progress(self) -> int:
        return sum(gpu.worker.placements_in_progress for gpu in self._gpus.values())

    def list_idle_workers(self) -> list[str]:
        return [worker for worker, gpu in self._gpus.items() if gpu.future is None]

    def submit_job(self, worker: str, job: BeamJob) -> None:
        gpu = self._gpus[worker]
        gpu.future = gpu.executor.submit(gpu.worker.run_job, job, self._is_closed.is_set)

    def collect_results(
        self, deadline: float, seconds_left: float | None
    ) -> list[tuple[str, JobResult | None]]:
        futures = {gpu.future: worker for worker, gpu in self._gpus.items() if gpu.future}
        done = wait(futures, max(deadline - time.perf_counter(), 0), FIRST_COMPLETED).done
        # Finished jobs are returned before a failure is raised, so that their boards are saved.
        succeeded = [future for future in done if not future.exception()]
        if done and not succeeded:
            error = done.pop().exception()
            assert error is not None
            raise DeviceError(
                f"the GPU failed: {_describe_error(error)}. "
                "`e2tui resume` continues the run, with --device cpu if need be"
            )  # No cause: the run would take a MemoryError for the host's.
        for future in succeeded:
            self._gpus[futures[future]].future = None
        return [(futures[future], future.result()) for future in succeeded]

    def get_progress(self) -> PassProgress | None:
        return next(iter(self._gpus.values())).worker.get_progress()

    def get_device_status(self) -> DeviceStatus:
        gpus = self._gpus.values()
        counts = Counter(gpu.device.name for gpu in gpus)
        return DeviceStatus(
            ", ".join(f"{count} × {name}" if count > 1 else name for name, count in counts.items()),
            sum(gpu.backend.allocated_bytes for gpu in gpus),
            sum(gpu.device.total_bytes for gpu in gpus),
        )

    def close(self) -> None:
        self._is_closed.set()
        for gpu in self._gpus.values():
            if not gpu.opening.exception():
                gpu.executor.submit(gpu.backend.close)
            gpu.executor.shutdown()


def _describe_error(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "it ran out of memory, perhaps because another program took some"
    return summarise_error(error).rstrip(".")
