"""Serialize a task for a remote worker, with the user code and the files that it references."""

import hashlib
import io
import pickle
import threading
import uuid
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from drop7.arena.file_reads import FileReadLog
from drop7.defaults import DEFAULT_WEIGHTS
from drop7.errors import Drop7Error
from drop7.formats.filesystem import expand_user_path
from drop7.game import Rules
from drop7.plugins.pickling import ByValuePickler, Modules
from drop7.plugins.tracebacks import PACKAGE_DIRECTORY, wrap_user_errors
from drop7.policies.base import Policy
from drop7.policies.compiled import CompiledPolicy
from drop7.policies.file_references import map_setting_files, map_spec_files
from drop7.policies.identity import is_built_in
from drop7.policies.user_code import UserFunction, restore_user_function, share_evaluators

_DESERIALIZATION_LOCK = threading.Lock()


class DeserializedTask(NamedTuple):
    task: Any
    modules: Modules
    """The client's modules that `task` imports while it runs."""
    file_reads: FileReadLog | None
    """None if `task` has no user code."""


def serialize_task(task: object) -> bytes:
    file = io.BytesIO()
    pickler = _TaskPickler(file)
    with wrap_user_errors("cannot send this policy to the workers"):
        pickler.dump(task)
        pickler.dump_runtime_imports()
    # A worker caches by content, and must not keep the state of user code from an earlier run.
    nonce = uuid.uuid4().bytes if pickler.has_user_code else b""
    return pickle.dumps(
        (compute_package_digest(), file.getvalue(), nonce, pickler.source_directories)
    )


def deserialize_task(payload: bytes) -> DeserializedTask:
    """Return the task in `payload`, which each process deserializes once and caches."""
    with _DESERIALIZATION_LOCK:
        return _deserialize_cached(payload)


@lru_cache(256)
def _deserialize_cached(payload: bytes) -> DeserializedTask:
    package_digest, pickled_task, *extras = pickle.loads(payload)
    if package_digest != compute_package_digest():
        raise Drop7Error("a worker has another version of drop7: install this one, and restart it")
    unpickler = pickle.Unpickler(io.BytesIO(pickled_task))
    task = unpickler.load()
    modules: dict[str, Any] = {}
    for imported_modules in iter(unpickler.load, {}):
        modules |= imported_modules
    nonce, source_directories = extras
    return DeserializedTask(task, modules, FileReadLog(source_directories) if nonce else None)


@cache
def compute_package_digest() -> str:
    """Hash drop7's source files and weights."""
    paths = sorted(
        path
        for extension in ("py", "safetensors")
        for path in PACKAGE_DIRECTORY.rglob(f"*.{extension}")
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


class _TaskPickler(ByValuePickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Policy) and obj.is_user_defined:
            self.has_user_code = True
        if isinstance(obj, UserFunction):
            self.user_packages.add(obj.package)
            return restore_user_function, (obj.get_state(),)
        if not (isinstance(obj, CompiledPolicy) and is_built_in(type(obj))):
            return super().reducer_override(obj)
        files = {}

        def read_file(name: str) -> str:
            if (
                name != DEFAULT_WEIGHTS
                and not name.lower().endswith(".py")
                and expand_user_path(name).is_file()
            ):
                files[name] = expand_user_path(name).read_bytes()
            return name

        settings = map_setting_files(obj.settings, read_file)
        # A nested policy is rebuilt from its spec, which would load the worker's own evaluator.
        evaluators = {
            user_function.label: user_function for user_function in obj.list_user_functions()
        }
        return _restore_policy, (type(obj), obj.rules, settings, files, evaluators, obj.digest)


def _restore_policy(
    cls: type[CompiledPolicy],
    rules: Rules,
    settings: dict[str, Any],
    files: dict[str, bytes],
    evaluators: dict[str, UserFunction],
    digest: str,
) -> CompiledPolicy:
    def write_file(name: str) -> str:
        if name not in files:
            return name
        content_hash = hashlib.sha256(files[name]).hexdigest()
        path = Path(_get_temporary_directory().name, content_hash + Path(name).suffix)
        path.write_bytes(files[name])
        return str(path)

    renamed_modules = {
        map_spec_files(spec, write_file): user_function
        for spec, user_function in evaluators.items()
    }
    with share_evaluators(evaluators | renamed_modules):
        policy = cls(rules, **map_setting_files(settings, write_file))
    if files and policy.digest != digest:
        raise Drop7Error(f"{', '.join(files)} changed after the run began, or needs other files")
    policy.warm_up(decisions=False)  # so that game timings exclude compilation
    return policy


@cache
def _get_temporary_directory() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="drop7-")
