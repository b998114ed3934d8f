"""Helpers that define Numba intrinsics by their LLVM instructions."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic


def define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Create an intrinsic for kernels.

    `definition` takes the argument types. It returns the result type, and a function that takes an
    IR builder and the argument values and emits the code.
    """

    @wraps(definition)
    def resolve_types(_context: Any, *arguments: Any) -> Any:
        arguments = tuple(map(types.unliteral, arguments))
        result, emit = definition(*arguments)

        def lower_call(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            value = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else value

        return result(*arguments), lower_call

    context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(definition).parameters.values()
    cast(Any, resolve_types).__signature__ = inspect.Signature([context, *parameters])
    return cast(Callable[..., Any], intrinsic(resolve_types))


def emit_intrinsic_call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name`."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def has_cpu_feature(name: str) -> bool:
    """Whether the target CPU, which may differ from the host, has the LLVM feature `name`."""
    return f"+{name}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
