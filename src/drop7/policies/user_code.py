"""A user's function, loaded from a file, a module or an object, with its settings and version.

It executes arbitrary code, so no request from a network may ever reach it.
"""

import inspect
import io
import pickle
import sys
import traceback
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from drop7.errors import Drop7Error, make_unknown_name_error
from drop7.formats.filesystem import expand_user_path
from drop7.plugins.declarations import describe_object, get_version
from drop7.plugins.loader import get_module_path, load_file, load_module, select_member
from drop7.plugins.tracebacks import format_user_traceback, wrap_user_errors
from drop7.policies.parameters import USER_CODE_PATTERN, Parameter, format_spec, parse_settings

_shared_evaluators: ContextVar[dict[object, UserFunction]] = ContextVar("shared_evaluators")


class VersionedOrigin(NamedTuple):
    """The origin of a `UserFunction`, with a version that was given beside it."""

    origin: Any
    version: str


class UserFunction:
    """A user's `decide` or `evaluate`, loaded at construction.

    `origin` is a function, an object that has `method`, or a string: a file or module, an optional
    `@name`, and optional `:key=value,...` for `version` and for the arguments that have defaults.
    """

    def __init__(self, origin: Any, method: str) -> None:
        self.origin, self.method = origin, method
        self.load_id = uuid.uuid4().hex
        """Differs for each load, since any load may read different data."""
        self.package = ""
        """The top-level package of MODULE@NAME."""
        origin, version = origin if isinstance(origin, VersionedOrigin) else (origin, "")
        module, spec_settings = None, dict[str, str]()
        if isinstance(origin, str | Path):
            match = USER_CODE_PATTERN.fullmatch(str(origin).strip())
            if not match:
                raise Drop7Error(f"expected FILE.py or MODULE@NAME, not {str(origin)!r}")
            source, spec_settings = match["source"], parse_settings(match["settings"] or "")
            if not source.lower().endswith(".py"):
                module, package = load_module(source), source.partition(".")[0]
                self.package = "" if package == "drop7" else package
            elif expand_user_path(source).is_file():
                module = load_file(expand_user_path(source).absolute())
            else:
                raise Drop7Error(f"there is no file {source}")
            obj, name = select_member(module, source, match["name"], method), match["head"]
            path = get_module_path(module)
            location: object = str(path.resolve()) if path else source, match["name"]
        else:
            obj, name = origin, getattr(origin, "__name__", type(origin).__name__)
            location = describe_object(obj)
        if not callable(obj) and not hasattr(obj, method):
            raise Drop7Error(f"expected a name, a function or an object with {method}: {origin!r}")

        self.settings = _read_settings(
            obj if callable(obj) else getattr(obj, method), spec_settings, name
        )
        if "version" not in map(str.lower, self.settings):  # else it is the function's argument
            version = version or spec_settings.get("version", "")
        self.label = format_spec(name, self.settings | ({"version": version} if version else {}))
        arguments = sorted(self.settings.items())
        if isinstance(obj, type):
            with wrap_user_errors(f"cannot instantiate {name}"):
                obj, self.settings = obj(**self.settings), {}
        self.function: Any = getattr(obj, method, obj)
        versions = [version, *map(get_version, (self.function, obj, module))]
        self.is_versioned = any(versions)
        self.key = location, arguments, [version for version in versions if version]
        """Its location, arguments and declared versions. An edit does not change it."""

    def __str__(self) -> str:
        return self.label

    def __call__(self, argument: object) -> Any:
        return self.function(argument, **self.settings)

    def with_function(self, function: Any) -> UserFunction:
        """Return a copy that calls `function` instead."""
        return restore_user_function(vars(self) | {"function": function})

    def get_state(self) -> dict[str, Any]:
        """Return the state for `restore_user_function`. The copy never reloads its origin."""
        return vars(self) | {"origin": None}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the user's code by value, since its module is not importable."""
        from drop7.plugins.pickling import ByValuePickler

        file = io.BytesIO()
        with wrap_user_errors(f"cannot send {self} to another process"):
            ByValuePickler(file).dump(self.get_state())
        return _deserialize_user_function, (file.getvalue(),)

    def find_return_line(self, argument: object) -> str:
        """Call the function on `argument` again, and format the line at which it returns."""
        lines, previous_profiler = [""], sys.getprofile()

        def record_return(frame: FrameType, event: str, _: object) -> None:
            if (
                event == "return"
                and frame.f_back
                and frame.f_back.f_code is UserFunction.__call__.__code__
            ):
                lines[:] = traceback.format_stack(frame, 1)

        sys.setprofile(record_return)
        try:
            self(argument)
        except Exception as error:
            return format_user_traceback(error)
        finally:
            sys.setprofile(previous_profiler)
        return lines[0].rstrip()


class UserFunctionParameter(Parameter[Any]):
    """A setting that holds a user's code. A `UserFunction` is loaded again from its origin."""

    def __init__(self, method: str, help: str) -> None:
        super().__init__("", help)
        self.method = method

    def parse_value(self, spec_settings: object) -> UserFunction:
        if isinstance(spec_settings, UserFunction) and spec_settings.origin is None:
            return spec_settings
        origin = spec_settings.origin if isinstance(spec_settings, UserFunction) else spec_settings
        if self.method != "evaluate":  # a policy may have state, so no two share one load
            return UserFunction(origin, self.method)
        shared_evaluators = _shared_evaluators.get({})
        key = origin if isinstance(origin, str) else id(origin)  # `shared` keeps `origin` alive
        if key not in shared_evaluators:
            shared_evaluators[key] = UserFunction(origin, self.method)
        return shared_evaluators[key]


@contextmanager
def share_evaluators(preloaded: Mapping[str, UserFunction] | None = None) -> Iterator[None]:
    """Load, and so compile, each evaluator once in this block. `preloaded` is keyed by spec."""
    shared_evaluators = _shared_evaluators.get({})
    shared_evaluators.update((preloaded or {}).items())
    with _shared_evaluators.set(shared_evaluators):
        yield


def restore_user_function(state: dict[str, Any]) -> UserFunction:
    user_function = object.__new__(UserFunction)
    vars(user_function).update(state)
    return user_function


def _deserialize_user_function(payload: bytes) -> UserFunction:
    return restore_user_function(pickle.loads(payload))


def _read_settings(
    function: Callable[..., Any], spec_settings: dict[str, str], function_name: str
) -> dict[str, Any]:
    """Convert each of `spec_settings` to the type of that argument's default in `function`."""
    arguments = inspect.signature(function).parameters.values() if spec_settings else ()
    parameters_by_key = {
        argument.name.lower(): argument
        for argument in arguments
        if isinstance(argument.default, int | float | str)
    }
    settings = {}
    for key, text in spec_settings.items():
        if key in parameters_by_key:
            parameter = Parameter(parameters_by_key[key].default, "")
            parameter.name = key
            settings[parameters_by_key[key].name] = parameter.parse_value(text)
        elif key != "version":
            raise make_unknown_name_error(
                f"parameter of {function_name}:", key, [*parameters_by_key, "version"]
            )
    return settings
