"""Policy parameters, and the spec syntax `name:key=value,key=value` that sets them."""

import math
import re
from collections.abc import Iterator
from typing import Any, cast

from drop7.errors import Drop7Error

USER_CODE_PATTERN = re.compile(
    r"(?P<head>(?P<source>(?:[^:]+?|[^=]+?)\.(?i:py)|[\w.]+)(?:@(?P<name>\w+))?)\s*(?::(?P<settings>.*))?"
)
"""A file or module, an optional `@name`, and optional `:settings`."""

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


class Parameter[T]:
    """A setting, declared as a class attribute of a policy. Its type is that of its default."""

    def __init__(
        self, default: T, help: str, minimum: float = -1e15, maximum: float = 1e15
    ) -> None:
        self.default, self.help, self.minimum, self.maximum = default, help, minimum, maximum

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, policy: Any, owner: type) -> T:
        return cast(T, self if policy is None else policy.settings[self.name])

    def __set__(self, policy: Any, value: T) -> None:
        raise AttributeError(f"cannot set {self.name}: policies are immutable, so create a new one")

    def with_default(self, default: T) -> Parameter[T]:
        """Return a copy with another `default`, for a subclass."""
        return Parameter(default, self.help, self.minimum, self.maximum)

    def parse_value(self, value: object) -> T:
        """Convert `value` to the type of `default`, and check its range."""
        text = str(value).strip()
        if isinstance(self.default, str):
            return cast(T, text)
        if isinstance(self.default, bool):
            if text.lower() not in _BOOLEANS:
                raise Drop7Error(f"{self.name} must be true or false, not {text!r}")
            return cast(T, _BOOLEANS[text.lower()])
        is_integer = isinstance(self.default, int)
        try:
            number = int(text) if is_integer else float(text)
        except ValueError:
            number = math.nan
        if not self.minimum <= number <= self.maximum:
            type_name, number_format = ("an integer", ",.0f") if is_integer else ("a number", "g")
            limits = f"from {self.minimum:{number_format}} to {self.maximum:{number_format}}"
            raise Drop7Error(f"{self.name} must be {type_name} {limits}, not {text!r}")
        return cast(T, number)


def format_spec(name: str, settings: dict[str, Any]) -> str:
    return f"{name}:{format_settings(settings)}" if settings else name


def format_settings(settings: dict[str, Any]) -> str:
    return ",".join(f"{key}={_format_value(value)}" for key, value in settings.items())


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return f"({value})" if "," in str(value) else str(value)


def is_user_code_spec(spec: str) -> bool:
    match = USER_CODE_PATTERN.fullmatch(spec.strip())
    return bool(match and (match["name"] or "." in match["source"]))


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """Split `spec` into its name and settings. A value with commas must be in parentheses."""
    name, _, settings_text = spec.partition(":")
    return name.strip().lower(), parse_settings(settings_text)


def parse_settings(text: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in _split_pairs(text):
        key, separator, value = (part.strip() for part in pair.partition("="))
        key = key.lower().replace("-", "_")
        if not (key and separator and value):
            raise Drop7Error(f"expected key=value in the settings {text!r}, not {pair.strip()!r}")
        if key in settings:
            raise Drop7Error(f"{key} is set twice in {text!r}")
        settings[key] = re.sub(r"^\((.*)\)$", r"\1", value)
    return settings


def _split_pairs(text: str) -> Iterator[str]:
    pair = ""
    for part in text.split(","):
        pair += part
        if pair.count("(") != pair.count(")"):
            pair += ","
        elif pair.strip():
            yield pair
            pair = ""
    if pair.strip():
        raise Drop7Error(f"the parentheses in {text!r} do not match")
