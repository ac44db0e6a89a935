"""The wrapper of every task on a Dask worker."""

from collections.abc import Callable

from distributed import get_worker


def run_task(task: Callable[[bytes, Callable[[], bool]], bytes], message: bytes) -> bytes:
    """Run `task` with a function that reports cancellation, since Dask cannot interrupt it."""
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    return task(message, lambda: state.state == "cancelled")
