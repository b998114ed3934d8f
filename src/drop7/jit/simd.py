"""Explicit SIMD vectors for kernels.

A vector is as wide as the data, and LLVM splits it into the registers of the processor. It comes
from `load_row`, whose table is a field of a record, so that the length of a row is known when
compiling. Operators are elementwise in the lane type, and a scalar is broadcast to all
lanes. Comparisons give vectors of booleans.

Every operation gives the same bits on every processor, except `multiply_add` and a float
`reduce_add`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from drop7.jit.intrinsics import define_intrinsic, emit_intrinsic_call, has_cpu_feature

type Vector = Any

_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype}, {lanes})")

    @property
    def llvm_type(self) -> Any:
        return ir.VectorType(cpu_target.target_context.get_value_type(self.dtype), self.lanes)

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}{'f' if self.is_float else 'i'}{self.dtype.bitwidth}"


register_model(_VectorType)(
    lambda _dmm, vector: models.PrimitiveModel(_dmm, vector, vector.llvm_type)
)


def _emit_shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(lanes))(list(lanes)))


def _emit_broadcast(builder: Any, value: Any, value_type: Any, vector: _VectorType) -> Any:
    if value_type == vector:
        return value
    lane = cpu_target.target_context.cast(builder, value, value_type, vector.dtype)
    first_lane = builder.insert_element(vector.llvm_type(ir.Undefined), lane, _I32(0))
    return _emit_shuffle(builder, first_lane, first_lane, [0] * vector.lanes)


def _define_elementwise(
    argument_types: tuple[Any, ...], emit: Callable[..., Any], *, is_comparison: bool = False
) -> Any:
    """Define an operation whose arguments are vectors of one type, or scalars."""
    [vector] = {argument for argument in argument_types if isinstance(argument, _VectorType)}

    def emit_broadcasted(builder: Any, *values: Any) -> Any:
        pairs = zip(values, argument_types, strict=True)
        return emit(builder, vector, *(_emit_broadcast(builder, *pair, vector) for pair in pairs))

    return _VectorType(types.boolean, vector.lanes) if is_comparison else vector, emit_broadcasted


# Memory


def _emit_row_pointer(builder: Any, table: Any, array: Any, index: Any) -> Any:
    indices = (
        [index] if isinstance(index.type, ir.IntType) else cgutils.unpack_tuple(builder, index)
    )
    offset = _I64(0)
    for axis, value in enumerate(indices):
        stride = _I64(math.prod(table.shape[axis + 1 :]))
        offset = builder.add(offset, builder.mul(builder.sext(value, _I64), stride))
    context = cpu_target.target_context
    data = context.make_array(table)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), _get_row_type(table).llvm_type.as_pointer())


def _get_row_type(table: Any) -> _VectorType:
    return _VectorType(table.dtype, table.shape[-1])


@define_intrinsic
def load_row(table: Any, index: Any) -> Any:
    """The row `table[index]`. The index is an integer, or a tuple for more dimensions."""
    return _get_row_type(table), lambda builder, table_value, i: builder.load(
        _emit_row_pointer(builder, table, table_value, i), align=1
    )


@define_intrinsic
def store_row(table: Any, index: Any, row: Any) -> Any:
    """Set the row `table[index]` to a vector, or to a broadcast scalar."""

    def emit_code(builder: Any, array: Any, index_value: Any, value: Any) -> None:
        value = _emit_broadcast(builder, value, row, _get_row_type(table))
        builder.store(value, _emit_row_pointer(builder, table, array, index_value), align=1)

    return types.none, emit_code


@define_intrinsic
def load_like(table: Any, index: Any, template: Any) -> Any:
    """Load as many lanes as the vector `template` has, starting at the element `table[index]`."""
    result = _VectorType(table.dtype, template.lanes)

    def emit_code(builder: Any, array: Any, index_value: Any, _template: Any) -> Any:
        pointer = _emit_row_pointer(builder, table, array, index_value)
        return builder.load(builder.bitcast(pointer, result.llvm_type.as_pointer()), align=1)

    return result, emit_code


@define_intrinsic
def store_lanes(table: Any, index: Any, vector: Any) -> Any:
    """Store a `vector` of any length, starting at the element `table[index]`."""

    def emit_code(builder: Any, array: Any, index_value: Any, value: Any) -> None:
        pointer = _emit_row_pointer(builder, table, array, index_value)
        builder.store(value, builder.bitcast(pointer, vector.llvm_type.as_pointer()), align=1)

    return types.none, emit_code


@define_intrinsic
def load_pair(table: Any, index: Any) -> Any:
    """Load the 16-bit element `table[index]` and its successor as one 32-bit integer."""

    def emit_code(builder: Any, array: Any, index_value: Any) -> Any:
        pointer = _emit_row_pointer(builder, table, array, index_value)
        return builder.load(builder.bitcast(pointer, _I32.as_pointer()), align=1)

    return types.int32, emit_code


@define_intrinsic
def prefetch_row(table: Any, index: Any) -> Any:
    """Prefetch `table[index]` into the CPU cache."""

    def emit_code(builder: Any, array: Any, index_value: Any) -> None:
        byte = builder.bitcast(
            _emit_row_pointer(builder, table, array, index_value), ir.IntType(8).as_pointer()
        )
        emit_intrinsic_call(
            builder, "llvm.prefetch.p0", ir.VoidType(), byte, _I32(0), _I32(3), _I32(1)
        )

    return types.none, emit_code


@define_intrinsic
def broadcast_like(table: Any, number: Any) -> Any:
    """Broadcast `number` to a vector with the type of a row of `table`."""
    return _get_row_type(table), lambda builder, _, x: _emit_broadcast(
        builder, x, number, _get_row_type(table)
    )


# Operators


def _register_operators(
    operators: list[Any], emit: Callable[..., Any], *, is_comparison: bool = False
) -> None:
    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, _keywords: Any) -> Any:
            if any(isinstance(argument, _VectorType) for argument in args):
                return _define_elementwise(args, emit, is_comparison=is_comparison)[0](*args)
            return None

    def lower_call(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _define_elementwise(signature.args, emit, is_comparison=is_comparison)[1](
            builder, *values
        )

    for operation in operators:
        infer_global(operation)(Template)
        lower_builtin(operation, _VectorType, _VectorType)(lower_call)
        lower_builtin(operation, _VectorType, types.Number)(lower_call)
        lower_builtin(operation, types.Number, _VectorType)(lower_call)


def _make_arithmetic_emitter(integer_opcode: str, float_opcode: str = "") -> Callable[..., Any]:
    return lambda builder, vector_type, x, y: getattr(
        builder, float_opcode if vector_type.is_float else integer_opcode
    )(x, y)


def _make_comparison_emitter(predicate: str) -> Callable[..., Any]:
    return lambda builder, vector_type, x, y: (
        builder.fcmp_ordered if vector_type.is_float else builder.icmp_signed
    )(predicate, x, y)


_register_operators([operator.add, operator.iadd], _make_arithmetic_emitter("add", "fadd"))
_register_operators([operator.sub, operator.isub], _make_arithmetic_emitter("sub", "fsub"))
_register_operators([operator.mul, operator.imul], _make_arithmetic_emitter("mul", "fmul"))
_register_operators([operator.truediv], _make_arithmetic_emitter("", "fdiv"))
_register_operators([operator.and_, operator.iand], _make_arithmetic_emitter("and_"))
_register_operators([operator.or_, operator.ior], _make_arithmetic_emitter("or_"))
_register_operators([operator.lshift], _make_arithmetic_emitter("shl"))
_register_operators([operator.rshift], _make_arithmetic_emitter("lshr"))  # logical shift
for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _register_operators(
        [getattr(operator, _name)], _make_comparison_emitter(_sign), is_comparison=True
    )


# Elementwise operations


def _make_select_emitter(predicate: str) -> Callable[..., Any]:
    return lambda builder, vector_type, x, y: builder.select(
        _make_comparison_emitter(predicate)(builder, vector_type, x, y), x, y
    )


def _make_intrinsic_emitter(name: str) -> Callable[..., Any]:
    return lambda builder, vector_type, *values: emit_intrinsic_call(
        builder, f"llvm.{name}.{vector_type.suffix}", vector_type.llvm_type, *values
    )


@define_intrinsic
def min_lanes(a: Any, b: Any) -> Any:
    return _define_elementwise((a, b), _make_select_emitter("<"))


@define_intrinsic
def max_lanes(a: Any, b: Any) -> Any:
    return _define_elementwise((a, b), _make_select_emitter(">"))


@define_intrinsic
def select_lanes(condition: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `condition` holds, and `b` in the others."""
    result, broadcast = _define_elementwise((a, b), lambda _builder, _vector, x, y: (x, y))
    return result, lambda builder, mask, x, y: builder.select(mask, *broadcast(builder, x, y))


@define_intrinsic
def square_root(a: Any) -> Any:
    return _define_elementwise((a,), _make_intrinsic_emitter("sqrt"))


@define_intrinsic
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` in floats, rounded once or twice depending on the CPU."""
    return _define_elementwise((a, b, c), _make_intrinsic_emitter("fmuladd"))


@define_intrinsic
def saturating_add(a: Any, b: Any) -> Any:
    """`a + b` in integers, clamped to the range of the lane type."""
    return _define_elementwise((a, b), _make_intrinsic_emitter("sadd.sat"))


@define_intrinsic
def multiply_high_rounded(a: Any, fraction: Any) -> Any:
    """`a * fraction / 2¹⁵` in 16-bit integers, with halves rounded up."""

    def emit_code(builder: Any, vector: _VectorType, x: Any, y: Any) -> Any:
        if has_cpu_feature("avx2") and vector.lanes % 16 == 0:
            return _emit_avx2_per_register(
                builder, "pmul.hr.sw", ir.VectorType(ir.IntType(16), 16), x, y
            )
        wide_type = ir.VectorType(_I32, vector.lanes)
        product = builder.mul(builder.sext(x, wide_type), builder.sext(y, wide_type))
        rounded_product = builder.add(product, wide_type([1 << 14] * vector.lanes))
        return builder.trunc(
            builder.ashr(rounded_product, wide_type([15] * vector.lanes)), vector.llvm_type
        )

    return _define_elementwise((a, fraction), emit_code)


@define_intrinsic
def multiply_add_pairs(a: Any, pair: Any) -> Any:
    """`a[2i] * low + a[2i + 1] * high` in 32 bits, for the 16-bit halves of the integer `pair`."""
    result = _VectorType(types.int32, a.lanes // 2)

    def emit_code(builder: Any, x: Any, packed_pair: Any) -> Any:
        y = builder.bitcast(_emit_broadcast(builder, packed_pair, pair, result), a.llvm_type)
        if has_cpu_feature("avx2") and a.lanes % 16 == 0:
            return _emit_avx2_per_register(builder, "pmadd.wd", ir.VectorType(_I32, 8), x, y)
        wide_type = ir.VectorType(_I32, a.lanes)
        product = builder.mul(builder.sext(x, wide_type), builder.sext(y, wide_type))
        return builder.add(
            *(_emit_shuffle(builder, product, product, range(i, a.lanes, 2)) for i in (0, 1))
        )

    return result, emit_code


def _emit_avx2_per_register(builder: Any, name: str, result: Any, x: Any, y: Any) -> Any:
    """Apply an AVX2 instruction to each 16 lanes: LLVM does not reliably find these by itself."""
    count = x.type.count // 16
    combined_vector = ir.VectorType(result.element, result.count * count)(ir.Undefined)
    for i in range(count):
        lanes = range(16 * i, 16 * i + 16)
        register = emit_intrinsic_call(
            builder,
            f"llvm.x86.avx2.{name}",
            result,
            *(_emit_shuffle(builder, operand, operand, lanes) for operand in (x, y)),
        )
        all_lanes = range(combined_vector.type.count)
        repeated_pair = _emit_shuffle(
            builder, register, register, [lane % result.count for lane in all_lanes]
        )
        shuffle_mask = [lane + len(all_lanes) * (lane // result.count == i) for lane in all_lanes]
        combined_vector = _emit_shuffle(builder, combined_vector, repeated_pair, shuffle_mask)
    return combined_vector


# Conversions, shuffles and reductions


@define_intrinsic
def convert_lanes(a: Any, dtype: Any) -> Any:
    """Convert the lanes of `a` to `dtype`. Floats are truncated towards zero; true is 1."""
    result = _VectorType(dtype.instance_type, a.lanes)
    if a.is_float or result.is_float:
        name = "fptosi" if a.is_float else "sitofp"
    elif a.dtype is types.boolean:
        name = "zext"
    else:
        name = "sext" if result.dtype.bitwidth > a.dtype.bitwidth else "trunc"
    return result, lambda builder, x, _: getattr(builder, name)(x, result.llvm_type)


@define_intrinsic
def reinterpret_lanes(a: Any, dtype: Any) -> Any:
    """Reinterpret the bits of `a` as lanes of `dtype`."""
    lane = dtype.instance_type
    result = _VectorType(lane, a.lanes * a.dtype.bitwidth // lane.bitwidth)
    return result, lambda builder, x, _: builder.bitcast(x, result.llvm_type)


@define_intrinsic
def transpose_8x8(a: Any) -> Any:
    """Transpose the 64 lanes of `a` as an 8×8 matrix."""
    lanes = [lane % 8 * 8 + lane // 8 for lane in range(64)]
    return a, lambda builder, x: _emit_shuffle(builder, x, x, lanes)


@define_intrinsic
def mask_to_bits(condition: Any, first: Any) -> Any:
    """Pack the 64 lanes of the mask `condition` that start at lane `first` into an integer."""
    mask_type = ir.IntType(max(64, condition.lanes))

    def emit_code(builder: Any, x: Any, offset: Any) -> Any:
        bits = builder.zext(builder.bitcast(x, ir.IntType(condition.lanes)), mask_type)
        return builder.trunc(builder.lshr(bits, builder.zext(offset, mask_type)), _I64)

    return types.int64, emit_code


@define_intrinsic
def bits_to_mask(bits: Any) -> Any:
    """Unpack `bits` into a mask of 64 lanes, in which lane i is bit i."""
    result = _VectorType(types.boolean, 64)
    return result, lambda builder, x: builder.bitcast(x, result.llvm_type)


@define_intrinsic
def reduce_add(a: Any) -> Any:
    """The sum of the lanes, in any order."""
    lane = a.llvm_type.element

    def emit_code(builder: Any, x: Any) -> Any:
        if not a.is_float:
            return emit_intrinsic_call(builder, f"llvm.vector.reduce.add.{a.suffix}", lane, x)
        result = emit_intrinsic_call(
            builder, f"llvm.vector.reduce.fadd.{a.suffix}", lane, lane(0), x
        )
        result.fastmath.add("reassoc")
        return result

    return a.dtype, emit_code
