"""JSON parsing and validation, with errors that name the invalid key."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from drop7.errors import Drop7Error, truncate_repr
from drop7.game.board import SIZE

MAX_FILE_LENGTH = 100_000_000  # characters: twice a replay of the longest game
ID_PATTERN = "^[a-z0-9][a-z0-9-]*$"

type Document = dict[str, Any]
type Column = Annotated[int, Field(ge=0, lt=SIZE)]
type DiscNumber = Annotated[int, Field(ge=1, le=SIZE)]
type HiddenRow = Annotated[
    list[DiscNumber], Field(min_length=SIZE, max_length=SIZE, fail_fast=True)
]
type Id = Annotated[str, Field(pattern=ID_PATTERN)]


_PER_MOVE_KEYS = ("frames", "columns", "discs", "dropLatentValues")


class BenchModel(BaseModel):
    """An object in one of drop7-bench's files, whose keys are in camel case."""

    model_config = ConfigDict(strict=True, alias_generator=to_camel, defer_build=True)


def parse_document(text: str) -> Document:
    """Parse the JSON object in `text`."""
    if len(text) > MAX_FILE_LENGTH:
        raise Drop7Error(f"the file is over the limit of {MAX_FILE_LENGTH:,} characters")
    text = text.removeprefix("\ufeff")
    if not text.strip():
        raise Drop7Error("the file is empty")
    if "\0" in text[:100]:
        raise Drop7Error("the file is not UTF-8 text: save it as UTF-8")
    if not text.lstrip().startswith(("{", "[")):
        first_line = text.lstrip().partition("\n")[0]
        raise Drop7Error(
            f"the file is not JSON: it starts with {truncate_repr(first_line)}, and not a brace"
        )
    try:
        document = json.loads(text, parse_float=_parse_float, object_pairs_hook=_build_object)
    except Drop7Error:
        raise
    except (ValueError, RecursionError) as error:
        # A whole object followed by more text would also read as the start of one.
        truncation = None if str(error).startswith("Extra data") else _describe_truncation(text)
        raise Drop7Error(truncation or f"the file is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise Drop7Error("the file must hold one JSON object, in braces")
    return document


def validate_document[M: BaseModel](model: type[M], document: Document) -> M:
    """Return `document` as a `model`, or raise an error that names the first invalid key."""
    try:
        return model.model_validate(document)
    except ValidationError as errors:
        error = errors.errors(include_url=False)[0]
    location = _format_location(error["loc"])
    if error["type"] == "missing":
        raise Drop7Error(f"{location} is missing")
    error_message = "should be an object" if error["type"] == "model_type" else error["msg"]
    error_message = (
        error_message.removeprefix("Input ").removeprefix("String ").removeprefix("List ")
    )
    if isinstance(error["input"], list | dict):
        raise Drop7Error(f"{location} {error_message}")
    raise Drop7Error(f"{location} {error_message}, not {truncate_repr(error['input'])}")


def _format_location(path: Sequence[str | int]) -> str:
    key, *remaining_path = path
    if key in _PER_MOVE_KEYS and remaining_path and isinstance(remaining_path[0], int):
        return (
            f"move {remaining_path[0] + 1}: '{remaining_path[-1] if remaining_path[1:] else key}'"
        )
    return (
        "'"
        + str(key)
        + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in remaining_path)
        + "'"
    )


def _build_object(pairs: list[tuple[str, Any]]) -> Document:
    if len(document := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Drop7Error(f"{truncate_repr(key)} is given twice")
    return document


def _parse_float(text: str) -> float:
    """Parse `text` to an int if it is integral: in JSON, 3.0 is the same number as 3."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _describe_truncation(text: str) -> str | None:
    """Describe where `text` is truncated, or return None if it has another syntax error."""
    try:
        start = from_json(text.encode(errors="replace"), allow_partial="trailing-strings")
    except ValueError:
        return None
    if not isinstance(start, dict) or not start:
        return None
    key, value = start.popitem()
    if key in _PER_MOVE_KEYS and isinstance(value, list | str) and value:
        return f"the file breaks off at move {len(value)} of {truncate_repr(key)}"
    return f"the file breaks off at {truncate_repr(key)}"
