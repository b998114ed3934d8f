"""Digests of a module's code together with the code that it imports."""

import ast
import hashlib
import importlib.util
import os
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

_LIBRARY_DIRECTORIES = tuple(
    sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")
)


class _Source(NamedTuple):
    digest: str
    imports: tuple[str, ...]


def compute_digest(*parts: object) -> str:
    """Return the first 32 hexadecimal digits of the SHA-256 of `repr(parts)`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def compute_source_digest(module: str, ignore: tuple[str, ...] = ()) -> str:
    """Hash `module` and its transitive imports, lazy ones included, in drop7 or user files.

    Comments, docstrings, layout, parameters' help and the text of a `Drop7Error` do not count, nor
    do modules whose names start with one of `ignore`. Each file is read once, so that the digest
    still describes the code in memory when the file is edited.
    """
    digests: dict[str, str] = {}
    pending_modules = [module]
    while pending_modules:
        name = pending_modules.pop()
        if name not in digests and not name.startswith(ignore):
            digests[name], imports = _read_source(name)
            pending_modules.extend(imports)
    return compute_digest(sorted(digests.items()))


@cache
def _read_source(name: str) -> _Source:
    spec = _find_spec(name)
    try:
        source = Path(spec.origin).read_bytes() if spec and spec.origin else None
    except OSError:
        source = None
    if spec is None or source is None:  # interactive input, which no stored digest may match
        return _Source(uuid.uuid4().hex, ())
    tree = ast.parse(source)
    _remove_docstrings(tree)
    imports = filter(_is_followed, _iter_imports(tree, spec.parent))
    return _Source(
        compute_digest(_normalize_ast(tree, _find_parameter_classes(tree))), tuple(imports)
    )


def _find_spec(name: str) -> ModuleSpec | None:
    """Locate the module `name` without importing it or its parent packages.

    The result for a lazy import must not depend on whether it has been resolved yet.
    """
    if (module := sys.modules.get(name)) is not None:  # a script has a file but no spec
        spec: ModuleSpec | None = getattr(module, "__spec__", None)
        return spec or ModuleSpec(name, None, origin=getattr(module, "__file__", None))
    parent_name, _, child_name = name.rpartition(".")
    if not parent_name:
        return importlib.util.find_spec(name)
    parent = _find_spec(parent_name)
    if parent is None or not parent.submodule_search_locations:
        return None
    # With a dotted name, the finder would look up a namespace package's parent in sys.modules.
    spec = PathFinder.find_spec(child_name, list(parent.submodule_search_locations))
    if spec is not None:
        spec.name = name
    return spec


def _find_parameter_classes(tree: ast.Module) -> set[str]:
    """The names of the classes whose second argument is a help text."""
    names = {"Parameter", "UserFunctionParameter"}
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            bases = (base.value if isinstance(base, ast.Subscript) else base for base in node.bases)
            if any(isinstance(base, ast.Name) and base.id in names for base in bases):
                names.add(node.name)
    return names


def _normalize_ast(node: object, parameter_classes: set[str]) -> object:
    """Return `node` without message texts, and without the empty fields that vary by version."""
    if isinstance(node, list):
        return [_normalize_ast(item, parameter_classes) for item in node]
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        if node.func.id in parameter_classes:
            del node.args[1:2]
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "help"]
        elif node.func.id == "Drop7Error":
            node.args = []
    fields = [
        (key, value) for key, value in ast.iter_fields(node) if value is not None and value != []
    ]
    children = [
        (key, _normalize_ast(value, parameter_classes))
        for key, value in fields
        if value or key != "is_lazy"
    ]
    return type(node).__name__, children


def _remove_docstrings(node: ast.Module | ast.ClassDef | ast.FunctionDef) -> None:
    node.body = [
        statement
        for statement in node.body
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
    ]
    for statement in node.body:
        if isinstance(statement, ast.ClassDef | ast.FunctionDef):
            _remove_docstrings(statement)


def _iter_imports(tree: ast.Module, package: str | None) -> Iterator[str]:
    for statement in tree.body:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            base = importlib.util.resolve_name(
                "." * statement.level + (statement.module or ""), package
            )
            for alias in statement.names:
                submodule = f"{base}.{alias.name}"
                yield submodule if _find_spec(submodule) else base


def _is_followed(name: str) -> bool:
    """Whether the module `name` is Python source of drop7 or of the user, not of a library."""
    spec = _find_spec(name)
    if spec is None or spec.origin is None or not spec.origin.endswith(".py"):
        return False
    return name.partition(".")[0] == "drop7" or not spec.origin.startswith(_LIBRARY_DIRECTORIES)
