"""Bit operations on the 64-bit integers of kernels."""

from typing import Any

from llvmlite import ir
from numba.core import types

from drop7.jit.intrinsics import define_intrinsic


@define_intrinsic
def popcount(bits: Any) -> Any:
    """The number of set bits."""
    return bits, lambda builder, x: builder.ctpop(x)


@define_intrinsic
def count_trailing_zeros(bits: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""
    return bits, lambda builder, x: builder.cttz(x, ir.IntType(1)(0))


@define_intrinsic
def clear_lowest_bit(bits: Any) -> Any:
    """`bits & (bits - 1)`, defined also when only the sign bit is set."""
    return bits, lambda builder, x: builder.and_(x, builder.sub(x, x.type(1)))


@define_intrinsic
def wrapping_mul(a: Any, b: Any) -> Any:
    """The product modulo 2⁶⁴. With `*`, an overflow is undefined."""
    return types.int64, lambda builder, x, y: builder.mul(x, y)


@define_intrinsic
def wrapping_add(a: Any, b: Any) -> Any:
    """The sum modulo 2⁶⁴."""
    return types.int64, lambda builder, x, y: builder.add(x, y)


@define_intrinsic
def logical_shift_right(bits: Any, shift: Any) -> Any:
    """Shift `bits` right by `shift` with zero fill, unlike `>>`, which extends the sign."""
    return types.int64, lambda builder, x, bit_count: builder.lshr(x, bit_count)
