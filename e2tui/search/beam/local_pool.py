"""Opens the worker pool of this process: its GPUs if it is to use them, and otherwise its CPU."""

from collections.abc import Callable

from e2tui.puzzle.model import Puzzle
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.cpu_pool import CpuPool
from e2tui.search.beam.devices import open_gpu_pool
from e2tui.search.beam.job import WorkerPool
from e2tui.search.beam.state import BeamDefinition
from e2tui.search.beam.worker import BeamWorker
from e2tui.search.memory import RESERVED_MB


def open_local_pool(
    puzzle: Puzzle,
    definition: BeamDefinition,
    notify: Callable[[str], None],
    *,
    device: str,
    thread_count: int,
    memory_mb: int,
    requested_mb: int | None,
    gpu_rank: int | None = None,
) -> WorkerPool:
    """Return a pool whose kernels are compiled. `open_gpu_pool` describes `gpu_rank`."""
    if device != "cpu" and (pool := open_gpu_pool(puzzle, definition, device, notify, gpu_rank)):
        return pool
    if memory_mb < (requested_mb or 0):
        notify(f"--memory is reduced to {memory_mb:,} MB, to fit what the process may use")
    worker = BeamWorker(puzzle, CpuBackend(thread_count, 1e6 * (memory_mb - RESERVED_MB)))
    worker.warm_up(definition)
    return CpuPool(worker)
