"""Rewrite the file paths in a policy spec, at any depth of nesting."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from drop7.errors import Drop7Error
from drop7.policies.parameters import USER_CODE_PATTERN, format_spec, is_user_code_spec, parse_spec

_MAX_NESTING_DEPTH = 50  # far more than any policy may nest, and far less than the stack allows
_FILE_NAME_PATTERN = re.compile(r"/|\.[a-zA-Z]\w*$")


def map_spec_files(spec: str, replace: Callable[[str], str]) -> str:
    """Return `spec` with `replace` applied to the path of each weights file and source file.

    A `spec` that is invalid or has no path is returned unchanged.

    >>> map_spec_files("veto:default=(guided:weights=a.st,keep=2),height=3", str.upper)
    'veto:default=(guided:weights=A.ST,keep=2),height=3'
    """
    match = USER_CODE_PATTERN.fullmatch(spec.strip())
    if match is None or spec.count(":") > _MAX_NESTING_DEPTH:
        return spec
    source, suffix = match["source"], spec.strip()[match.end("source") :]
    head = replace(source) if source.lower().endswith(".py") else source
    try:
        _, settings = parse_spec(suffix)
    except Drop7Error:
        return head + suffix
    replaced_settings = map_setting_files(settings, replace)
    weights = settings.get("weights")
    if weights and is_user_code_spec(spec) and not _FILE_NAME_PATTERN.search(weights):
        replaced_settings["weights"] = weights  # a user's parameter may be a number or a word
    return head + (
        suffix
        if replaced_settings == settings
        else format_spec(suffix.partition(":")[0], replaced_settings)
    )


def map_setting_files(settings: Mapping[str, Any], replace: Callable[[str], str]) -> dict[str, Any]:
    """Apply `map_spec_files` to each string in `settings`, and `replace` to its `weights`."""
    return dict(settings) | {
        key: replace(value) if key == "weights" else map_spec_files(value, replace)
        for key, value in settings.items()
        if isinstance(value, str)
    }
