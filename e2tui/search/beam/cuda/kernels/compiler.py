"""Compiles the portable kernels with NVIDIA's numba compiler. It needs no GPU to import."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numba_cuda_mlir import cuda, types
from numba_cuda_mlir._mlir.dialects import llvm
from numba_cuda_mlir._mlir.extras import types as mlir_types
from numba_cuda_mlir.caching import MLIRCache
from numba_cuda_mlir.extending import (
    lower_builtin,
    overload,
    refresh_registries,
    type_callable,
    typing_registry,
)
from numba_cuda_mlir.lowering_utilities import convert
from numba_cuda_mlir.numba_cuda.core import config
from numba_cuda_mlir.numba_cuda.types import Dispatcher, VarArg

from e2tui.search.beam.cuda.kernels import expansion, selection
from e2tui.search.beam.cuda.kernels.layout import BLOCK_SIZE, Kernels, ThreadIndex
from e2tui.search.beam.kernels.row import KernelTables
from e2tui.search.kernels import pointers
from e2tui.search.kernels.jit import (
    PORTABLE_FUNCTIONS,
    FaultTolerantCache,
    Pointer,
    as_int,
    attach_cache,
)

_OPTIONS = {"forceinline": True, "annotations_as_signatures": False}
_BLOCKS_PER_MULTIPROCESSOR = 8
_DYNAMIC_INDEX = -(2**31)


def _overload(declaration: Callable[..., Any], select: Callable[..., Callable[..., Any]]) -> None:
    """`select` gets the argument types, and returns the implementation."""
    overload(declaration, _OPTIONS, strict=False, typing_registry=typing_registry)(select)


@type_callable(pointers.cast_pointer, typing_registry=typing_registry)
def _type_cast_pointer(context: Any) -> Callable[..., Any]:
    return lambda address, prototype: types.CPointer(prototype)


@lower_builtin(pointers.cast_pointer, types.Any, types.Any)
def _lower_cast_pointer(builder: Any, target: Any, arguments: Any, keywords: Any) -> None:
    pointer_type = builder.get_mlir_type(builder.get_numba_type(target))
    builder.store_var(target, convert(builder.load_var(arguments[0]), pointer_type))


def _emit_offset(builder: Any, address: Any, index: Any) -> Any:
    """Return the address of element `index`. Both arguments are variables of the numba IR."""
    element_type = builder.get_mlir_type(builder.get_numba_type(address).dtype)
    pointer, index = builder.load_var(address), convert(builder.load_var(index), mlir_types.i64())
    return llvm.getelementptr(pointer.type, pointer, [index], [_DYNAMIC_INDEX], element_type, None)


@type_callable(pointers.offset, typing_registry=typing_registry)
def _type_offset(context: Any) -> Callable[..., Any]:
    return lambda address, element_count: address


@lower_builtin(pointers.offset, types.CPointer, types.Integer)
def _lower_offset(builder: Any, target: Any, arguments: Any, keywords: Any) -> None:
    builder.store_var(target, _emit_offset(builder, *arguments))


def _lower_named_tuple(builder: Any, target: Any, arguments: Any, keywords: Any) -> None:
    """The compiler reads named tuples, but has no code of its own to construct them."""
    builder.lower_build_tuple_expr_assign(target, arguments)


def _lower_atomic(declaration: Callable[..., int], operation: Any) -> None:
    """The compiler's own atomics take arrays, not pointers."""

    @type_callable(declaration, typing_registry=typing_registry)
    def get_type(context: Any) -> Callable[..., Any]:
        return lambda address, index, operand: address.dtype

    @lower_builtin(declaration, types.CPointer, types.Integer, types.Integer)
    def lower(builder: Any, target: Any, arguments: Any, keywords: Any) -> None:
        address = _emit_offset(builder, *arguments[:2])
        element_type = builder.get_mlir_type(builder.get_numba_type(target))
        operand = convert(builder.load_var(arguments[2]), element_type)
        ordering = llvm.AtomicOrdering.monotonic
        builder.store_var(target, llvm.atomicrmw(operation, address, operand, ordering))


_overload(expansion.sync_threads, lambda: lambda: cuda.syncthreads())
_lower_atomic(pointers.atomic_add, llvm.AtomicBinOp.add)
_lower_atomic(pointers.atomic_max, llvm.AtomicBinOp.max)
_lower_atomic(pointers.atomic_or, llvm.AtomicBinOp._or)


def _register_device_function(function: Callable[..., Any]) -> None:
    """The compiler's `register_jitable` would compile `function` again at every call site."""
    dispatcher = cuda.jit(device=True, **_OPTIONS)(function)
    typing_registry.register_global(function, Dispatcher(dispatcher))

    @lower_builtin(function, VarArg(types.Any))
    def lower(builder: Any, target: Any, arguments: Any, keywords: Any) -> None:
        call = builder.build_user_defined_function_call(target, dispatcher, arguments, keywords)
        builder.store_var(target, call)


def _get_position() -> ThreadIndex:
    thread, block = as_int(cuda.threadIdx.x), as_int(cuda.blockIdx.x)
    return ThreadIndex(thread, as_int(BLOCK_SIZE), block, as_int(cuda.gridDim.x))


def _get_shared_memory() -> Pointer:
    return pointers.cast_pointer(cuda.shared.array(0, types.int64), np.uint8(0))


for _function in (*PORTABLE_FUNCTIONS, _get_position, _get_shared_memory):
    _register_device_function(_function)
for _class in (KernelTables, ThreadIndex, expansion.BlockContext):
    lower_builtin(_class, *[types.Any] * len(_class._fields))(_lower_named_tuple)
refresh_registries()


def define_kernels(count_type: Any) -> Kernels:
    """Return the kernels' entry points, as Python functions, for rows with this type of count."""

    def load_parents(arguments, layer):  # type: ignore[no-untyped-def]
        tables = expansion.get_device_tables(arguments, count_type(0))
        selection.load_parents(arguments, tables, _get_position())

    def choose_thresholds(arguments, layer):  # type: ignore[no-untyped-def]
        selection.choose_thresholds(arguments, _get_position(), layer)

    def expand_layer(arguments, layer):  # type: ignore[no-untyped-def]
        tables = expansion.get_device_tables(arguments, count_type(0))
        expansion.expand_layer(arguments, tables, _get_position(), _get_shared_memory(), layer)

    def store_children(arguments, layer):  # type: ignore[no-untyped-def]
        tables = expansion.get_device_tables(arguments, count_type(0))
        selection.store_children(arguments, tables, _get_position())

    return Kernels(load_parents, choose_thresholds, expand_layer, store_children)


class _CudaCache(FaultTolerantCache, MLIRCache):  # type: ignore[misc]
    pass


@cache
def compile_kernels(count_type: Any, device_index: int) -> Kernels:
    """Return kernels that compile, or load from the disk cache, at their first launch.

    A kernel keeps the architecture of that launch, so each `device_index` has its own.
    """
    config.CUDA_LOW_OCCUPANCY_WARNINGS = False  # Narrow passes have small grids on purpose.
    jit = cuda.jit(launch_bounds=(BLOCK_SIZE, _BLOCKS_PER_MULTIPROCESSOR))
    kernels = Kernels(*map(jit, define_kernels(count_type)))
    for kernel in kernels:
        attach_cache(kernel, partial(_CudaCache, kernel.py_func, kernel.targetoptions), config)
    return kernels
