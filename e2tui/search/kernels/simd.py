"""Intrinsics that numba lacks: pointers, bit counts, and vectors of 64 or 8 lanes.

The vectors are plain LLVM types, which LLVM splits to fit whatever processor runs them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from e2tui.search.kernels.jit import get_cpu_features

LANES, GROUP_LANES = 64, 8
_I32 = ir.IntType(32)


class _Vector(types.Type):  # type: ignore[misc]  # numba has no type hints
    def __init__(self, bits: int, lane_count: int = LANES) -> None:
        self.bits, self.lane_count = bits, lane_count
        self.llvm = ir.VectorType(ir.IntType(bits), lane_count)
        super().__init__(f"Vector{bits}x{lane_count}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _define_intrinsic(result: Callable[..., Any], emit: Callable[..., Any], arity: int) -> Any:
    """Return an intrinsic, given its result type and `emit(builder, result type, *operands)`."""

    def resolve_types(*operands: Any) -> Any:
        operands = tuple(map(types.unliteral, operands))
        return result(*operands)(*operands), lambda context, builder, signature, values: emit(
            builder, context.get_value_type(signature.return_type), *values
        )

    # numba binds arguments by the signature, so each arity needs its own.
    return intrinsic(
        (
            lambda context, a: resolve_types(a),
            lambda context, a, b: resolve_types(a, b),
            lambda context, a, b, c: resolve_types(a, b, c),
        )[arity - 1]
    )


def _get_first(first: Any, *_: Any) -> Any:
    return first


def _emit_call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _emit_address(builder: Any, pointer: Any, index: Any, pointee: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), pointee.as_pointer())


def _emit_load(builder: Any, result: Any, pointer: Any, index: Any) -> Any:
    return builder.load(_emit_address(builder, pointer, index, result), align=1)


def _emit_store(builder: Any, _: Any, pointer: Any, index: Any, value: Any) -> Any:
    builder.store(value, _emit_address(builder, pointer, index, value.type), align=1)
    return value


def _emit_splat(builder: Any, result: Any, value: Any) -> Any:
    first = builder.insert_element(result(None), builder.trunc(value, result.element), _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, result.count)(None))


def _emit_gather(builder: Any, result: Any, pointer: Any, indices: Any) -> Any:
    vector = result(None)
    for lane in map(_I32, range(result.count)):
        element = _emit_load(builder, _I32, pointer, builder.extract_element(indices, lane))
        vector = builder.insert_element(vector, element, lane)
    return vector


def _emit_permute(builder: Any, result: Any, pointer: Any, indices: Any) -> Any:
    """LLVM has no portable shuffle by variable indices, so other processors gather."""
    if "+avx2" not in get_cpu_features():
        return _emit_gather(builder, result, pointer, indices)
    table = _emit_load(builder, result, pointer, _I32(0))
    return _emit_call(builder, "llvm.x86.avx2.permd", result, table, indices)


def _emit_lane_bits(builder: Any, result: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), result)


def _emit_sum(builder: Any, result: Any, vector: Any) -> Any:
    total = _emit_call(builder, f"llvm.vector.reduce.add.v{LANES}i32", _I32, vector)
    return builder.sext(total, result)


def _define_pointer(context: Any, array: Any) -> Any:
    """Define the intrinsic for the address of a contiguous array's first element."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


pointer = intrinsic(_define_pointer)
load32 = _define_intrinsic(lambda *_: types.uint32, _emit_load, 2)
store = _define_intrinsic(lambda _, __, value: value, _emit_store, 3)
"""Write a value of any width, or a vector, at `pointer[index]`."""
lowest_bit = _define_intrinsic(_get_first, lambda b, _, bits: b.cttz(bits, cgutils.false_bit), 1)
bit_count = _define_intrinsic(_get_first, lambda b, _, bits: b.ctpop(bits), 1)

load_lanes = _define_intrinsic(lambda address, _: _Vector(address.dtype.bitwidth), _emit_load, 2)
splat8 = _define_intrinsic(lambda _: _Vector(8), _emit_splat, 1)
splat32 = _define_intrinsic(lambda _: _Vector(32), _emit_splat, 1)
widen = _define_intrinsic(lambda _: _Vector(32), lambda b, result, lanes: b.zext(lanes, result), 1)
lane_sum = _define_intrinsic(lambda _: types.int64, _emit_sum, 1)
lane_bits = _define_intrinsic(lambda _: types.int64, _emit_lane_bits, 1)
bit_lanes = _define_intrinsic(
    lambda _: _Vector(1), lambda b, result, bits: b.bitcast(bits, result), 1
)
equal = _define_intrinsic(lambda *_: _Vector(1), lambda b, _, x, y: b.icmp_signed("==", x, y), 2)
above = _define_intrinsic(lambda *_: _Vector(1), lambda b, _, x, y: b.icmp_signed(">", x, y), 2)
where = _define_intrinsic(lambda _, x, __: x, lambda b, _, mask, x, y: b.select(mask, x, y), 3)
larger = _define_intrinsic(
    _get_first, lambda b, _, x, y: b.select(b.icmp_signed(">", x, y), x, y), 2
)

load_group = _define_intrinsic(
    lambda address, _: _Vector(address.dtype.bitwidth, GROUP_LANES), _emit_load, 2
)
splat_group = _define_intrinsic(lambda _: _Vector(64, GROUP_LANES), _emit_splat, 1)
widen_group = _define_intrinsic(
    lambda _: _Vector(64, GROUP_LANES), lambda b, result, lanes: b.zext(lanes, result), 1
)
gather = _define_intrinsic(lambda _, indices: indices, _emit_gather, 2)
"""Return `pointer[indices]` for a group of 32-bit lanes."""
permute = _define_intrinsic(lambda _, indices: indices, _emit_permute, 2)
"""A faster `gather` from the first `GROUP_LANES` elements, all of which it may read."""
is_zero = _define_intrinsic(
    lambda x: _Vector(1, x.lane_count), lambda b, _, x: b.icmp_signed("==", x, x.type(None)), 1
)


def _overload_lanewise(python_operator: Callable[..., Any], instruction: str) -> None:
    apply = _define_intrinsic(_get_first, lambda b, _, x, y: getattr(b, instruction)(x, y), 2)

    @overload(python_operator, jit_options={"forceinline": True})
    def select_implementation(x, y):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda x, y: apply(x, y)) if isinstance(x, _Vector) else None


_overload_lanewise(operator.add, "add")
_overload_lanewise(operator.sub, "sub")
_overload_lanewise(operator.or_, "or_")
_overload_lanewise(operator.and_, "and_")
