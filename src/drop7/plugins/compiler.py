"""Compile users' functions with bounds checks, in each process, and call them by address.

User code never enters the kernel cache, so it cannot go stale, and an edit recompiles no search.
"""

import dis
import math
import re
from collections.abc import Callable
from pathlib import Path
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from llvmlite import ir
from numba.core import types

from drop7.errors import Drop7Error
from drop7.jit.intrinsics import define_intrinsic
from drop7.plugins.bytecode import walk_code

_ARGUMENT_COUNT = 5

type IsUserModule = Callable[[str], bool]
"""Whether the module of this name is the user's."""


def compile_user_function(
    function: Any, create_argument: Any, settings: tuple[Any, ...], is_user_module: IsUserModule
) -> Any:
    """Compile `function(create_argument(five integers), *settings)`, with NaN for an exception.

    `create_argument` is a `jit` function. The result's `address` is valid while it is referenced.
    """
    compiled_function = _FunctionCopier(
        is_user_module, numba.njit(boundscheck=True, error_model="python")
    ).copy_function(function)

    # Numba cannot unpack arguments inside a try block.
    call = numba.njit(lambda board: compiled_function(board, *settings))

    def call_checked(a: int, b: int, c: int, d: int, e: int) -> float:
        try:
            return float(call(create_argument(a, b, c, d, e)))
        except Exception:
            return math.nan

    try:
        return numba.cfunc(types.float64(*[types.int64] * _ARGUMENT_COUNT))(call_checked)
    except Exception as error:  # Numba's compile errors have no common base class
        raise Drop7Error(_format_compile_error(error, function)) from None


@define_intrinsic
def call_user_function(address: int, a: int, b: int, c: int, d: int, e: int) -> Any:
    """From a kernel, call the `address` of a result of `compile_user_function`."""

    def emit_call(builder: Any, address: Any, *arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.DoubleType(), [ir.IntType(64)] * _ARGUMENT_COUNT)
        return builder.call(builder.inttoptr(address, function_type.as_pointer()), arguments)

    return types.float64, emit_call


def copy_as_python(function: Any, is_user_module: IsUserModule) -> Any:
    """Return a copy of `function` whose user-defined callees run uncompiled, with bounds checks."""
    return _FunctionCopier(is_user_module, lambda copy: copy).copy_function(function)


class _FunctionCopier:
    """Copies a function and the user functions that it references, applying `transform` to each."""

    def __init__(self, is_user_module: IsUserModule, transform: Callable[[Any], Any]) -> None:
        self.is_user_module, self.transform = is_user_module, transform
        self.copies: dict[Any, Any] = {}

    def copy_function(self, function: Any) -> Any:
        function = getattr(function, "py_func", function)
        if function not in self.copies:
            self.copies[function] = None
            self.copies[function] = self.transform(self._rebuild_function(function))
        if self.copies[function] is None:  # runaway recursion would crash the interpreter
            raise Drop7Error(f"{function.__name__} calls itself: write it as a loop")
        return self.copies[function]

    def _rebuild_function(self, function: FunctionType) -> FunctionType:
        instructions = [
            i for code in walk_code(function.__code__) for i in dis.get_instructions(code)
        ]
        attributes = {i.argval for i in instructions if i.opname == "LOAD_ATTR"}
        global_variables = dict(function.__globals__)
        global_names = {i.argval for i in instructions if i.opname == "LOAD_GLOBAL"}
        for name in global_names & global_variables.keys():
            global_variables[name] = self._copy_reference(global_variables[name], attributes)
        cells = [
            CellType(self._copy_reference(cell.cell_contents, attributes))
            for cell in function.__closure__ or ()
        ]
        copy = FunctionType(
            function.__code__, global_variables, None, function.__defaults__, tuple(cells)
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    def _copy_reference(self, value: Any, attributes: set[str]) -> Any:
        if isinstance(value, ModuleType) and self.is_user_module(value.__name__):
            module = ModuleType(value.__name__)
            for name in attributes & vars(value).keys():
                setattr(
                    module, name, self._copy_reference(getattr(value, name), attributes - {name})
                )
            return module
        is_function = isinstance(getattr(value, "py_func", value), FunctionType)
        return (
            self.copy_function(value)
            if is_function and self.is_user_module(value.__module__)
            else value
        )


def _format_compile_error(error: Exception, function: Any) -> str:
    """Return the first two lines of Numba's `error`, with the first user location in it."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines() if not line.startswith("Failed in ")]
    cause = " ".join([line for line in lines if line and not line.startswith("During")][:2])
    code = getattr(function, "py_func", function).__code__
    locations = re.findall(r'File "(.+?)", line (\d+)', text)
    user_locations = [
        location
        for location in locations
        if Path(location[0]).resolve() != Path(__file__).resolve()
    ]
    if locations and not user_locations:
        cause = "it must take a board, and return one number on every path"
    file, line = user_locations[0] if user_locations else (code.co_filename, code.co_firstlineno)
    return f'File "{file}", line {line}: {cause.partition(" File ")[0]}'
