"""The name, arguments and `version` of a user's function or object.

They distinguish policies, but do not detect an edit: only a new `version` does.
"""

import inspect
import sys
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import FunctionType, MethodType, ModuleType

from drop7.plugins.loader import get_module_path

_SCALAR_TYPES = (str, bytes, Number, PurePath, type(None))


def get_version(obj: object) -> str:
    """The `version` that `obj` declares as a string or a number, or "" if it declares none."""
    version = getattr(obj, "version", None)
    if isinstance(version, str | int | float):
        return str(version)
    if isinstance(obj, partial):
        return get_version(obj.func)
    return get_version(obj.__self__) if isinstance(obj, MethodType) else ""


def describe_object(obj: object) -> object:
    """Where `obj` is defined and its scalar arguments, in a form that any process reproduces."""
    if isinstance(obj, partial):
        return describe_object(obj.func), _describe_value((obj.args, *obj.keywords.items()))
    if isinstance(obj, MethodType):
        return describe_object(obj.__self__), obj.__name__
    if isinstance(obj, ModuleType):
        return _get_location(obj.__name__)
    if isinstance(obj, FunctionType):
        code = obj.__code__
        closure = tuple(cell.cell_contents for cell in obj.__closure__ or ())
        defaults = obj.__defaults__, *(obj.__kwdefaults__ or {}).items()
        # A lambda has no name, so its bytecode stands for one.
        body = (code.co_code, code.co_names, code.co_consts) if code.co_name == "<lambda>" else ()
        arguments = _describe_value((defaults, closure, body))
        return _get_location(obj.__module__), obj.__qualname__, arguments
    cls = type(obj)
    names = inspect.signature(cls.__init__).parameters
    arguments = [
        _describe_value(getattr(obj, name, getattr(obj, f"_{name}", None))) for name in names
    ]
    return _get_location(cls.__module__), getattr(obj, "__qualname__", cls.__qualname__), arguments


def _get_location(module_name: str) -> str:
    path = get_module_path(sys.modules.get(module_name))
    return str(path.resolve()) if path else f"{Path.cwd()}:{module_name}"


def _describe_value(value: object) -> object:
    """Scalars and tuples of them. Mutable values may be state that changes during play."""
    if isinstance(value, tuple):
        return [_describe_value(item) for item in value]
    return repr(value) if isinstance(value, _SCALAR_TYPES) else None
