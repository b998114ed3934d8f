"""Inspect the bytecode of a user's functions."""

import dis
import importlib.util
from collections.abc import Iterator
from itertools import accumulate
from types import CodeType


def walk_code(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and, recursively, the code of its nested functions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk_code(constant)


def iter_imports(code: CodeType, package: str) -> Iterator[str]:
    """Yield the modules that the imports in `code` may load, with their parent packages."""
    for block in walk_code(code):
        instructions = [
            instruction
            for instruction in dis.get_instructions(block)
            if instruction.opname != "EXTENDED_ARG"
        ]
        for level, members, instruction in zip(
            instructions, instructions[1:], instructions[2:], strict=False
        ):
            if instruction.opname == "IMPORT_NAME" and (package or not level.argval):
                name = importlib.util.resolve_name("." * level.argval + instruction.argval, package)
                yield from accumulate(name.split("."), "{}.{}".format)
                yield from (f"{name}.{member}" for member in members.argval or ())
