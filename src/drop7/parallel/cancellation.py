"""Cooperative cancellation of Python code and of kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from drop7.errors import OperationCancelledError
from drop7.jit.intrinsics import define_intrinsic
from drop7.jit.memory import Struct, allocate_structs, make_aligned_dtype


class CancellationToken:
    """A flag that one thread sets to cancel work, and that kernels on other threads poll."""

    _FLAG_DTYPE = make_aligned_dtype(cancelled=np.int8)

    def __init__(self) -> None:
        self.flag: Struct = allocate_structs(self._FLAG_DTYPE, 1)[0]

    def cancel(self) -> None:
        self.flag["cancelled"] = 1

    def is_cancelled(self) -> bool:
        return bool(self.flag["cancelled"])

    def raise_if_cancelled(self) -> None:
        """Raise `OperationCancelledError` if cancelled: a kernel's result is then invalid."""
        if self.is_cancelled():
            raise OperationCancelledError


@define_intrinsic
def is_cancelled(flag: Struct) -> Any:
    """In a kernel, whether `CancellationToken.flag` is set.

    The load is atomic, so LLVM does not hoist it out of loops.
    """

    def emit_load(builder: Any, pointer: Any) -> Any:
        byte = builder.bitcast(pointer, ir.IntType(8).as_pointer())
        cancellation_flag = builder.load_atomic(byte, "monotonic", 1)
        return builder.icmp_unsigned("!=", cancellation_flag, cancellation_flag.type(0))

    return types.boolean, emit_load
