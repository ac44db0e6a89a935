"""Raw pointer operations for kernels.

The functions here only declare the operations. This module implements them for the CPU, and
`beam/cuda/kernels/compiler.py` for the GPU, so that one kernel source compiles for both.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic, overload

from e2tui.search.kernels.jit import Pointer


def offset(address: Pointer, element_count: int) -> Pointer:
    """Return `address` advanced by `element_count` elements."""
    raise NotImplementedError("offset runs only inside a kernel")


def cast_pointer(address: Pointer | int, prototype: Any) -> Pointer:
    """Return `address` as a pointer to the type of the scalar `prototype`."""
    raise NotImplementedError("cast_pointer runs only inside a kernel")


def atomic_add(address: Pointer, index: int, amount: int) -> int:
    """Add `amount` to `address[index]` atomically, and return the previous value."""
    raise NotImplementedError("atomic_add runs only inside a kernel")


def atomic_max(address: Pointer, index: int, value: int) -> int:
    """Raise `address[index]` to at least `value` atomically, and return the previous value."""
    raise NotImplementedError("atomic_max runs only inside a kernel")


def atomic_or(address: Pointer, index: int, bits: int) -> int:
    """Set `bits` in `address[index]` atomically, and return the previous value."""
    raise NotImplementedError("atomic_or runs only inside a kernel")


@intrinsic
def _offset(context: Any, address: Any, element_count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]])

    return address(address, types.int64), emit


@intrinsic
def _cast_pointer(context: Any, address: Any, prototype: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = builder.inttoptr if isinstance(address, types.Integer) else builder.bitcast
        return convert(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(prototype)(address, prototype), emit


def _overload_atomic(declaration: Callable[..., int], operation: str) -> None:
    @intrinsic
    def apply(context: Any, address: Any, index: Any, operand: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            element = builder.gep(values[0], [values[1]])
            return builder.atomic_rmw(operation, element, values[2], "monotonic")

        return address.dtype(address, types.int64, address.dtype), emit

    _overload(declaration, lambda address, index, operand: apply(address, index, operand))


def _overload(declaration: Callable[..., Any], implementation: Callable[..., Any]) -> None:
    options = {"forceinline": True, "_nrt": False}
    overload(declaration, jit_options=options, strict=False)(lambda *_: implementation)


_overload(offset, lambda address, element_count: _offset(address, element_count))
_overload(cast_pointer, lambda address, prototype: _cast_pointer(address, prototype))
_overload_atomic(atomic_add, "add")
_overload_atomic(atomic_max, "max")
_overload_atomic(atomic_or, "or")
