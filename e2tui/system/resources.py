"""The CPUs and memory that this process may use, given its affinity, cgroups and rlimits."""

import math
import os
import resource
import sys
import threading
lazy import ctypes

lazy import proclimits
lazy import psutil

THREAD_STACK_BYTES = 8 << 20
ADDRESS_SPACE_BYTES_PER_THREAD = 8 * THREAD_STACK_BYTES
"""Under an rlimit, the default thread count keeps stacks to an eighth of the limit."""
_M_ARENA_MAX = -8
"""The `mallopt` parameter, from glibc's malloc.h."""


def get_cpu_count() -> int:
    """Return the number of threads that this process can run in parallel."""
    count = os.process_cpu_count() or 1
    count = min(count, math.ceil(proclimits.get_cpu_limit() or count))
    for limit in _get_rlimits().values():
        count = min(count, limit // ADDRESS_SPACE_BYTES_PER_THREAD)
    return max(count, 1)


def get_memory_limit_bytes() -> int:
    """Return the physical memory that this process and its children may use together."""
    budget = proclimits.get_memory_budget()
    return budget.limit if budget else int(psutil.virtual_memory().total)


def get_free_address_space_bytes() -> float:
    """Return how much more this process may map under its rlimits: infinity without any."""
    usage = psutil.Process().memory_info()
    free_bytes = (limit - getattr(usage, field) for field, limit in _get_rlimits().items())
    return min(free_bytes, default=math.inf)


def conserve_address_space() -> None:
    """Under an rlimit, stop each new thread from reserving a 64 MB malloc arena or a huge stack."""
    if _get_rlimits():
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
        threading.stack_size(THREAD_STACK_BYTES)


def _get_rlimits() -> dict[str, int]:
    """Return the finite limits in bytes, keyed by the `memory_info` field that each one bounds."""
    kinds = {"vms": resource.RLIMIT_AS, "data": resource.RLIMIT_DATA}
    limits = {field: resource.getrlimit(kind)[0] for field, kind in kinds.items()}
    is_enforced = sys.platform == "linux"
    return {f: n for f, n in limits.items() if is_enforced and n != resource.RLIM_INFINITY}
