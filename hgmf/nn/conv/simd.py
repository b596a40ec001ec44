"""A vector of 16 floats for numba, which LLVM maps to whatever registers the CPU has.

The kernel's inner loops are a head wide, often too short for the auto-vectoriser, and it would need
fast-math flags to vectorise their sums. With explicit vectors every operation keeps its IEEE meaning.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# numba's type stubs fit neither the calling convention of intrinsics nor all of the compiler's options.
intrinsic: Any = numba.extending.intrinsic
njit: Any = numba.njit

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32x16")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array whose vectors do not straddle cache lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[start : start + size].reshape(shape)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _vector:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> tuple:
    """Types an intrinsic whose arguments are vectors, or scalars to be repeated in every lane."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in zip(values, kinds)))

    return _vector(*kinds), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> tuple:
    """Reads 16 values of a contiguous float32 array from a flat offset, with no bounds check."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _vector(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> tuple:
    """Writes 16 values, as `load` reads them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _vector), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> tuple:
    """Asks the CPU to fetch what `load` would read, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])  # a read, to L2, of data

    return types.void(array, types.intp), generate


@intrinsic
def splat(_: Any, value: Any) -> tuple:
    """Repeats a scalar in every lane."""
    return _lanewise(lambda builder, vector: vector, value)


@intrinsic
def if_greater(_: Any, a: Any, b: Any, yes: Any, no: Any) -> tuple:
    """`yes` in the lanes where `a > b`, and `no` in the others, which include those with NaN."""
    return _lanewise(
        lambda ir_, a, b, yes, no: ir_.select(ir_.fcmp_ordered(">", a, b), yes, no), a, b, yes, no
    )


@intrinsic
def lane_sum(_: Any, vector: Any) -> tuple:
    """Adds up the lanes, in a fixed order."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, size = values[0], LANES
        while size := size // 2:
            mask = ir.VectorType(ir.IntType(32), size)
            halves = (mask(list(range(start, start + size))) for start in (0, size))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, cgutils.int32_t(0))

    return types.float32(_vector), generate


@intrinsic
def _low_bits_as_exponent(_: Any, vector: Any) -> tuple:
    def emit(builder: Any, value: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(value, _INTS), _INTS([23] * LANES)), _FLOATS)

    return _lanewise(emit, vector)


def _define(operation: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> tuple:
        return _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]), a, b)

    @overload(operation)
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants this signature to equal the lambda's
        return (lambda a, b: apply(a, b)) if _vector in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# Adding this rounds to an integer n, and leaves n + 127, the exponent field of 2^n, in the lowest bits.
_ROUND = np.float32(1.5 * 2**23 + 127)


@njit(no_cpython_wrapper=True, no_cfunc_wrapper=True)
def exp(x: Any) -> Any:
    """The exponential of values up to 0, to float32 accuracy. It is 0 below -87, and keeps NaN."""
    shifted = x * 1.4426950408889634 + _ROUND
    n = shifted - _ROUND
    r = x - n * 0.693359375 + n * 2.1219444005469057e-4  # x - n ln 2, with ln 2 in two parts
    series = splat(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * r + coefficient
    return if_greater(-87.0, x, 0.0, series * _low_bits_as_exponent(shifted))
