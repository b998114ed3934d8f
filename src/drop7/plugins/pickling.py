"""Pickle users' code by value, so that another process never imports a module of the same name."""

import importlib
import importlib.util
import marshal
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from drop7.plugins.bytecode import iter_imports, walk_code
from drop7.plugins.loader import IMPORT_LOCK, get_module_path, import_from_directory, is_user_file

type Modules = Mapping[str, ModuleType | None]
"""Entries for `sys.modules`. None makes the import fail."""

_CACHE_WRAPPER_TYPE = type(cache(len))
_IMPORT_SYSTEM_ATTRIBUTES = ("__builtins__", "__loader__", "__spec__", "__path__")
_DYNAMIC_IMPORT_FUNCTIONS = {"import_module", "__import__"}


class ByValuePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles libraries by reference, and the user's functions, classes and modules by value."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.user_packages: set[str] = set()
        """Packages that are pickled by value even if they are installed."""
        self.has_user_code = False
        self.source_directories: set[str] = set()
        self._unscanned_functions: list[FunctionType] = []
        self._pickled_modules: dict[str, ModuleType] = {}
        self._imported_names: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):  # cloudpickle would drop the file name
            return marshal.loads, (marshal.dumps(obj),)
        if isinstance(obj, ModuleType) and self._is_user_module(obj):
            self._pickled_modules[obj.__name__] = obj
            state = {
                key: value
                for key, value in vars(obj).items()
                if key not in _IMPORT_SYSTEM_ATTRIBUTES
            }
            return _create_module, (obj.__name__, hasattr(obj, "__path__")), state
        if not isinstance(obj, FunctionType | type | _CACHE_WRAPPER_TYPE):
            return super().reducer_override(obj)
        module = sys.modules.get(obj.__module__)
        if module is not None and not self._is_user_module(module):
            return super().reducer_override(obj)

        self.has_user_code = True
        if isinstance(obj, _CACHE_WRAPPER_TYPE):  # it would be pickled by name
            return _wrap_in_cache, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, FunctionType):
            self._unscanned_functions.append(obj)
            if (path := Path(obj.__code__.co_filename)).is_absolute():
                self.source_directories.add(str(path.parent))
        if module is None:  # unloaded, so cloudpickle already pickles it by value
            return super().reducer_override(obj)
        with IMPORT_LOCK, _register_by_value(module):
            return super().reducer_override(obj)

    def dump_runtime_imports(self) -> None:
        """Dump the user's modules that the dumped functions import when they are called.

        Writes one `Modules` pickle for each level of imports, and then an empty one.
        """
        while True:
            modules: dict[str, ModuleType | None] = {}
            while self._unscanned_functions:
                modules |= self._import_modules(self._unscanned_functions.pop())
            self.dump(modules)
            if not modules:
                return

    def _import_modules(self, function: FunctionType) -> Modules:
        package = function.__globals__.get("__package__") or ""
        directory = Path(function.__code__.co_filename).absolute().parent
        directory = directory.parents[package.count(".")] if package else directory
        names = set(iter_imports(function.__code__, package))
        modules: dict[str, ModuleType | None] = {}
        if any(
            _DYNAMIC_IMPORT_FUNCTIONS & set(code.co_names) for code in walk_code(function.__code__)
        ):
            # Send the sibling modules that it names literally, and make importing the others fail.
            siblings = {module.name for module in pkgutil.iter_modules([str(directory)])}
            siblings -= sys.stdlib_module_names | {"drop7", "__main__"} | self._imported_names
            modules = dict.fromkeys(siblings)
            names |= {
                module_name
                for code in walk_code(function.__code__)
                for module_name in siblings & {*code.co_consts}
            }
        if names or modules:
            with import_from_directory(directory):
                modules = {name: None for name in modules if self._is_user_package(name)}
                for name in sorted(names - self._imported_names):
                    if self._is_user_package(name):
                        self._imported_names.add(name)
                        modules[name] = self._pickled_modules.get(name) or _try_import(name)
        return modules

    def _is_user_package(self, module_name: str) -> bool:
        name = module_name.partition(".")[0]
        if name in sys.modules:
            return self._is_user_module(sys.modules[name])
        spec = importlib.util.find_spec(name)
        if spec is None or not (spec.has_location or spec.submodule_search_locations):
            return False
        path = Path(spec.origin or next(iter(spec.submodule_search_locations or ())))
        return self._is_user_source(name, path)

    def _is_user_module(self, module: ModuleType) -> bool:
        name, path = module.__name__, get_module_path(module)
        return name == "__main__" if path is None else self._is_user_source(name, path)

    def _is_user_source(self, name: str, path: Path) -> bool:
        is_python = path.suffix == ".py" or path.is_dir()  # an extension module cannot be pickled
        return is_python and (name.partition(".")[0] in self.user_packages or is_user_file(path))


@contextmanager
def override_modules(modules: Modules) -> Iterator[None]:
    """Put `modules` into `sys.modules` for the duration. Such blocks run one at a time."""
    if not modules:
        yield
        return
    with IMPORT_LOCK:
        replaced_modules = {name: sys.modules[name] for name in modules if name in sys.modules}
        sys.modules.update(modules)  # type: ignore[arg-type]
        try:
            yield
        finally:
            for name in modules:
                sys.modules.pop(name, None)
            sys.modules.update(replaced_modules)


def _try_import(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:  # an attribute in `from package import name`, or an optional import
        return None


@contextmanager
def _register_by_value(module: ModuleType) -> Iterator[None]:
    if module.__name__ in cloudpickle.list_registry_pickle_by_value():
        yield
        return
    cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        cloudpickle.unregister_pickle_by_value(module)


def _create_module(name: str, is_package: bool) -> ModuleType:
    module = ModuleType(name)
    if is_package:
        module.__path__ = []  # so that no submodule is loaded from the receiver's disk
    return module


def _wrap_in_cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)
