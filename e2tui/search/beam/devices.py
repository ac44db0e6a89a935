"""Chooses between this machine's CPU and its GPUs. Only a GPU search imports their libraries."""

import importlib.util
import math
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from e2tui.errors import UserError, summarise_error
from e2tui.puzzle.model import Puzzle
from e2tui.search.beam.job import WorkerPool
from e2tui.search.beam.state import BeamDefinition
from e2tui.search.exact.tree_size import estimate_smallest_tree
from e2tui.search.limits import Limits

CUDA_MODULES = ("cupy", "numba_cuda_mlir")
AUTO_TAKES_GPU = False
"""The CUDA back end has not run on hardware, so only `--device cuda` selects it: docs/gpu.md."""
MIN_GPU_SECONDS = 10
"""A GPU takes a few seconds to start, so `auto` leaves shorter searches to the CPU."""
MIN_GPU_TREE_SIZE = 1e9
"""The CPU searches a smaller tree completely before a GPU has started."""


def should_use_gpu(puzzle: Puzzle, device: str, limits: Limits) -> bool:
    """Return whether a search with `limits` takes a GPU, if the machine has one."""
    if device != "auto" or not AUTO_TAKES_GPU:
        return device.startswith("cuda")
    # A limit on rounds promises a repeatable run, which a GPU does not give.
    is_long = limits.rounds is None and (limits.seconds or math.inf) >= MIN_GPU_SECONDS
    return is_long and estimate_smallest_tree(puzzle).node_count >= MIN_GPU_TREE_SIZE


def has_cuda_libraries() -> bool:
    return all(map(importlib.util.find_spec, CUDA_MODULES))


def list_gpu_indices(device: str) -> list[int]:
    """Return the GPUs that `device` names. Raise a `UserError` that says what is missing."""
    if not has_cuda_libraries():
        raise UserError(
            "the CUDA libraries are not installed; the extra e2tui[cuda] has them "
            "(pip install '.[cuda]' in the checkout)"
        )
    try:
        count = resolve_name("cupy.cuda.runtime:getDeviceCount")()
    except (ImportError, OSError, RuntimeError) as error:
        reason = summarise_error(error)
        raise UserError(f"no NVIDIA GPU with a driver for CUDA 13 was found ({reason})") from error
    index = device.partition(":")[2]
    if index and int(index) >= count:
        raise UserError(f"there is no GPU {index}; this machine has {count}, numbered from 0")
    return [int(index)] if index else list(range(count))


def open_gpu_pool(
    puzzle: Puzzle,
    definition: BeamDefinition,
    device: str,
    notify: Callable[[str], None],
    gpu_rank: int | None = None,
) -> WorkerPool | None:
    """Return the GPUs for `device`, which is not "cpu". With "auto", None leaves it to the CPU.

    Processes that share a machine each pass their own `gpu_rank`, and get at most that one GPU.
    """
    if device == "auto" and not has_cuda_libraries():
        return None
    try:
        indices = list_gpu_indices(device)
        if gpu_rank is not None:
            if gpu_rank >= len(indices):
                raise UserError("every GPU of this machine has another worker")
            indices = [indices[gpu_rank]]
        open_device = resolve_name("e2tui.search.beam.cuda.pool:open_cuda_device")
        pool: WorkerPool = resolve_name("e2tui.search.beam.cuda.pool:GpuPool")(
            puzzle, definition, [partial(open_device, index) for index in indices]
        )
    except UserError as error:
        if device != "auto":
            raise UserError(f"--device {device}: {error}") from error
        notify(f"Searching on the CPU: {error}")
        return None
    return pool
