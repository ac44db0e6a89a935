"""Process settings that shorten startup and exit."""

import atexit
import gc
import os

from e2tui.system.resources import conserve_address_space


def optimise_startup() -> None:
    # Nothing here multiplies large matrices, and a thread pool per core slows numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    conserve_address_space()
    # Numba creates many long-lived objects. Garbage collection during its import and at exit
    # took a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
