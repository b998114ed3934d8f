"""Load FILE.py or MODULE, and select a function or class from it.

It executes arbitrary code, so no request from a network may ever reach it.
"""

import importlib
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import LazyImportType, ModuleType
from typing import Any

from drop7.errors import Drop7Error, make_unknown_name_error
from drop7.plugins.tracebacks import PACKAGE_DIRECTORY, wrap_user_errors

IMPORT_LOCK = threading.RLock()
"""Held while `sys.path` or `sys.modules` is temporarily modified."""

_FILE_MODULE_NAME = "__user__"


def load_file(path: Path) -> ModuleType:
    """Execute the file at the absolute `path` as a new module."""
    with import_from_directory(path.parent), wrap_user_errors(f"cannot load {path.name}"):
        module = sys.modules[_FILE_MODULE_NAME] = ModuleType(_FILE_MODULE_NAME)
        module.__file__ = str(path)
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
        return module


def load_module(name: str) -> ModuleType:
    """Import a module from the current directory or `sys.path`."""
    with import_from_directory(Path.cwd()), wrap_user_errors(f"cannot load {name}"):
        return importlib.import_module(name)


@contextmanager
def import_from_directory(directory: Path) -> Iterator[None]:
    """Put `directory` on `sys.path`, then unload its new modules, so the next load sees edits."""
    with IMPORT_LOCK:
        loaded_before, dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode

        def list_new_modules() -> set[str]:
            return {
                name
                for name in sys.modules.keys() - loaded_before
                if _is_in_directory(name, directory)
            }

        sys.path.insert(0, str(directory))
        sys.dont_write_bytecode = True  # a .pyc file misses an edit made within the same second
        importlib.invalidate_caches()
        try:
            yield
            resolved_modules: set[str] = set()
            while unresolved_modules := list_new_modules() - resolved_modules:
                for name in unresolved_modules:
                    _resolve_lazy_imports(sys.modules[name])
                resolved_modules |= unresolved_modules
        finally:
            for name in list_new_modules():
                del sys.modules[name]
            sys.path.remove(str(directory))
            sys.dont_write_bytecode = dont_write_bytecode


def _resolve_lazy_imports(module: ModuleType) -> None:
    for name, value in list(vars(module).items()):
        if isinstance(value, LazyImportType):
            with suppress(Exception):  # it stays lazy, and raises again where it is used
                setattr(module, name, value.resolve())


def _is_in_directory(module_name: str, directory: Path) -> bool:
    package, path = module_name.partition(".")[0], get_module_path(sys.modules[module_name])
    is_local = path is not None and (
        path == directory / f"{package}.py" or path.is_relative_to(directory / package)
    )
    return module_name == _FILE_MODULE_NAME or (is_local and package != "drop7")


def get_module_path(module: object) -> Path | None:
    """The module's file, or the directory of a namespace package. None for a built-in module."""
    attributes = getattr(module, "__dict__", {})
    path = attributes.get("__file__") or next(iter(attributes.get("__path__", ())), None)
    return Path(path) if path else None


def is_user_module(module_name: str | None) -> bool:
    """Whether a module is outside drop7, the standard library and the installed libraries."""
    if module_name not in sys.modules or module_name == "__main__":
        return True
    path = get_module_path(sys.modules[module_name])
    return path is not None and is_user_file(path)


def is_user_file(path: Path) -> bool:
    return not (
        path.is_relative_to(PACKAGE_DIRECTORY)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or {"site-packages", "dist-packages"} & set(path.parts)
        or str(path).startswith("<frozen")
    )


def select_member(module: ModuleType, source: str, name: str | None, method: str) -> Any:
    """The member `name`, or else the function `method`, or else the only class with that method."""
    members = {key: value for key, value in vars(module).items() if not key.startswith("_")}
    if name and name not in members:
        raise make_unknown_name_error(f"name in {source}:", name, members)
    if name or method in members:
        return members[name or method]
    classes = [
        key
        for key, value in members.items()
        if isinstance(value, type) and value.__module__ == module.__name__
        if hasattr(value, method)
    ]
    if len(classes) > 1:
        raise Drop7Error(f"select one of {', '.join(classes)}, as in {source}@{classes[0]}")
    if not classes:
        raise Drop7Error(f"{source} has no function {method}, and no class with that method")
    return members[classes[0]]
