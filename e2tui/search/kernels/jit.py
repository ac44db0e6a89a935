"""The decorators that compile and cache kernels."""

import contextlib
import functools
import hashlib
import inspect
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name, get_process_triple
from numba.core import config
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable
from platformdirs import user_cache_path

type Pointer = Any
"""An array's address inside a kernel. Indexing one skips numba's test for negative indices."""

as_int = cast(Callable[[Any], int], np.int64)
"""numba recompiles a callee for each integer width and each constant. This cast avoids that."""


# Kernels allocate nothing, so they can do without reference counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def get_cpu_features() -> str:
    """Return the features of the processor that numba compiles for, as in `+avx2,-avx512f`."""
    features = vars(config)["CPU_FEATURES"]
    return cast(str, get_host_cpu_features() if features is None else features)


def _list_sources(package_directory: Path) -> list[Path]:
    """Return the files of a kernel package and of every kernel package that it imports."""
    directories = [Path(__file__).parent, package_directory]
    for directory in directories:
        text = "".join(path.read_text("utf-8") for path in sorted(directory.glob("*.py")))
        for name in re.findall(r"^from e2tui\.([\w.]*kernels)\b", text, re.MULTILINE):
            imported = Path(__file__).parents[2].joinpath(*name.split("."))
            directories += [imported] * (imported not in directories)
    return [path for directory in directories for path in sorted(directory.glob("*.py"))]


@functools.cache
def _get_cache_directory(package_directory: Path) -> Path:
    """Return the cache directory for the kernels defined in `package_directory`.

    It is named by processor and numba version, because numba's index can pair one machine's key
    with another's code when they share a directory. It is named by source too, because numba
    misses edits to a callee's file.
    """
    options = vars(config)
    cpu_name = get_host_cpu_name() if options["CPU_NAME"] is None else options["CPU_NAME"]
    digest = hashlib.sha256(f"{get_process_triple()} {cpu_name} {get_cpu_features()}".encode())
    for path in _list_sources(package_directory):
        digest.update(path.read_bytes())
    name = f"kernels-{cpu_name}-numba{numba.__version__}-{digest.hexdigest()[:12]}"
    return Path(options["CACHE_DIR"] or user_cache_path("e2tui")) / re.sub(r"[^\w.-]", "_", name)


class FaultTolerantCache:
    """A mixin for caches: a full disk or a truncated file costs a compilation, and not the run."""

    def load_overload(self: Any, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)  # type: ignore[misc]
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self: Any, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, result)  # type: ignore[misc]


class _LoadOnlyCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load without `context.refresh()`, which imports modules that only compiling needs."""
        return self._load_overload(signature, context)


class _CpuCache(FaultTolerantCache, _LoadOnlyCache):
    pass


def attach_cache(compiled: Any, create_cache: Callable[[], Any], compiler_config: Any) -> None:
    """Give a dispatcher a cache in e2tui's directory, which the compiler reads from its config."""
    options = vars(compiler_config)
    cache_directory = _get_cache_directory(Path(inspect.getfile(compiled.py_func)).parent)
    usual, options["CACHE_DIR"] = options["CACHE_DIR"], str(cache_directory)
    with contextlib.suppress(RuntimeError):  # With nowhere to write, every start compiles.
        compiled._cache = create_cache()
    options["CACHE_DIR"] = usual


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    compiled = numba.njit(**_OPTIONS)(function)
    attach_cache(compiled, lambda: _CpuCache(function), config)
    return cast(Function, compiled)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small function into the kernels that call it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def routine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a larger function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


PORTABLE_FUNCTIONS: list[Callable[..., Any]] = []
"""The functions that the CUDA back end registers with its own compiler."""


def portable[Function: Callable[..., Any]](function: Function) -> Function:
    """Inline a function into the CPU and CUDA kernels that call it."""
    PORTABLE_FUNCTIONS.append(function)
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))
