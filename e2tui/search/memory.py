"""The memory budget of a search: `--memory`, lowered to what the process may use."""

from e2tui.search.registry import MIN_MEMORY_MB
from e2tui.system import resources

RESERVED_MB = 280
"""The part of the budget for Python, numba's compiler and everything else but search buffers."""
USABLE_FRACTION = 0.75
"""The fraction of a system limit that a search may use."""
DEFAULT_FRACTION = 0.5
"""The fraction without --memory. The beam search takes only what its threads can fill."""
COMPILER_ADDRESS_SPACE_BYTES = 200e6
MIN_BUFFER_MB = 10


def compute_memory_budget_mb(requested_mb: int | None, thread_count: int) -> int:
    """Return the budget for the whole process. Call it before allocating search buffers."""
    physical_mb = max(USABLE_FRACTION * resources.get_memory_limit_bytes() / 1e6, MIN_MEMORY_MB)
    if requested_mb is None:
        physical_mb = max(DEFAULT_FRACTION / USABLE_FRACTION * physical_mb, MIN_MEMORY_MB)
    overhead_bytes = COMPILER_ADDRESS_SPACE_BYTES + thread_count * resources.THREAD_STACK_BYTES
    mappable_mb = (resources.get_free_address_space_bytes() - overhead_bytes) / 1e6
    virtual_mb = RESERVED_MB + max(USABLE_FRACTION * mappable_mb, MIN_BUFFER_MB)
    return int(min(requested_mb or physical_mb, physical_mb, virtual_mb))
