"""A row of floats as one value in numba, which LLVM maps to whatever registers the CPU has.

A head is often too short for the auto-vectoriser, whose loops would cost more than their arithmetic. Here
the width is part of the type, so no loop is left, and the code is compiled once for each width.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from hgmf.nn.conv.jit import inlined

intrinsic: Any = numba.extending.intrinsic  # numba's type stubs do not fit its calling convention

LANES = 16


class Rows(NamedTuple):
    """A contiguous float32 array, read and written a row at a time with no bounds check.

    Attributes:
        data: The array. A row starts at an index into its leading axes.
        blocks: One item for every `LANES` values of a row. The compiler knows a tuple's length.
    """

    data: np.ndarray
    blocks: tuple[int, ...]

    @classmethod
    def of(cls, array: np.ndarray) -> "Rows":
        """Takes the last axis, whose length is a multiple of `LANES`, for the row."""
        return cls(array, (0,) * (array.shape[-1] // LANES))


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array whose blocks do not straddle cache lines."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[start : start + size].reshape(shape)


class _Row(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"float32x{width}")
        self.width = width


def _floats(width: int) -> ir.VectorType:
    return ir.VectorType(ir.FloatType(), width)


def _ints(width: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(32), width)


register_model(_Row)(lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind.width)))


def _row_of(rows: Any) -> _Row:
    return _Row(LANES * len(rows[1]))


def _as_row(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, _Row):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_floats(width)(None), scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _ints(width)(None))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Points to the row of the first argument at the tuple of indices that is the second."""
    rows, index = signature.args[:2]
    array = context.make_array(rows[0])(context, builder, builder.extract_value(values[0], 0))
    given = zip(cgutils.unpack_tuple(builder, values[1]), index)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    indices += [cgutils.intp_t(0)] * (rows[0].ndim - len(indices))
    pointer = cgutils.get_item_pointer(context, builder, rows[0], array, indices)
    return builder.bitcast(pointer, _floats(_row_of(rows).width).as_pointer())


@intrinsic
def load(_: Any, rows: Any, index: Any) -> tuple:
    """Reads a row."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _row_of(rows)(rows, index), generate


@intrinsic
def store(_: Any, rows: Any, index: Any, value: Any) -> tuple:
    """Writes a row, or fills it with a scalar."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        row = _as_row(context, builder, values[2], value, _row_of(rows).width)
        builder.store(row, _address(context, builder, signature, values), align=4)

    return types.void(rows, index, value), generate


@intrinsic
def prefetch(_: Any, rows: Any, index: Any) -> tuple:
    """Asks the CPU to fetch what `load` would read, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for block in range(len(rows[1])):
            line = builder.gep(start, [cgutils.intp_t(4 * LANES * block)])
            builder.call(function, [line, *map(cgutils.int32_t, (0, 2, 1))])  # a read, to L2, of data

    return types.void(rows, index), generate


@intrinsic
def lane_sum(_: Any, row: Any) -> tuple:
    """Adds up a row, in a fixed order."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def part(value: Any, start: int, size: int) -> Any:
            return builder.shuffle_vector(value, value, _ints(size)(list(range(start, start + size))))

        total, size = part(values[0], 0, LANES), LANES
        for start in range(LANES, row.width, LANES):
            total = builder.fadd(total, part(values[0], start, LANES), flags=["contract"])
        while size := size // 2:
            total = builder.fadd(part(total, 0, size), part(total, size, size))
        return builder.extract_element(total, cgutils.int32_t(0))

    return types.float32(row), generate


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> tuple:
    """Types an intrinsic whose arguments are rows, or scalars to be repeated in every lane."""
    row = next(kind for kind in kinds if isinstance(kind, _Row))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return emit(builder, *(_as_row(context, builder, *pair, row.width) for pair in zip(values, kinds)))

    return row(*kinds), generate


@intrinsic
def if_greater(_: Any, a: Any, b: Any, yes: Any, no: Any) -> tuple:
    """`yes` in the lanes where `a > b`, and `no` in the others, which include those with NaN."""
    return _lanewise(
        lambda ir_, a, b, yes, no: ir_.select(ir_.fcmp_ordered(">", a, b), yes, no), a, b, yes, no
    )


@intrinsic
def _low_bits_as_exponent(_: Any, row: Any) -> tuple:
    def emit(builder: Any, value: Any) -> Any:
        ints = _ints(row.width)
        return builder.bitcast(builder.shl(builder.bitcast(value, ints), ints([23] * row.width)), value.type)

    return _lanewise(emit, row)


def _define(operation: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> tuple:
        return _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]), a, b)

    @overload(operation, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants this signature to equal the lambda's
        return (lambda a, b: apply(a, b)) if isinstance(a, _Row) or isinstance(b, _Row) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# Adding this rounds to an integer n, and leaves n + 127, the exponent field of 2^n, in the lowest bits.
_ROUND = np.float32(1.5 * 2**23 + 127)


@inlined
def exp(x: Any) -> Any:
    """The exponential of a row of values up to 0, to float32 accuracy. It is 0 below -87, and keeps NaN."""
    shifted = x * 1.4426950408889634 + _ROUND
    n = shifted - _ROUND
    r = x - n * 0.693359375 + n * 2.1219444005469057e-4  # x - n ln 2, with ln 2 in two parts
    series = r * (1 / 5040) + 1 / 720
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * r + coefficient
    return if_greater(-87.0, x, 0.0, series * _low_bits_as_exponent(shifted))


@inlined
def exp_in_place(values: np.ndarray, count: int) -> None:
    """Applies `exp` to the first values of a flat array, and to the rest of their last block."""
    blocks = Rows(values, (0,))
    for start in range(0, count, LANES):
        store(blocks, (start,), exp(load(blocks, (start,))))
