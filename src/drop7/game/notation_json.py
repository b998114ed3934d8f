"""Positions as JSON objects: one on each line, indented over several lines, or in an array."""

import json
import re
from collections.abc import Iterator

from drop7.errors import Drop7Error
from drop7.game.notation_lexer import MAX_LINE_LENGTH, NumberedLines
from drop7.game.notation_record import Field, get_role

OBJECT_START = re.compile(r'[\s\[,]*\{\s*"')
OPENING_BRACE = re.compile(r"[\s\[,]*\{\s*")

_MAX_OBJECT_LENGTH = 10 * MAX_LINE_LENGTH
_BETWEEN_OBJECTS = re.compile(r"[\s\[\],]*(?://.*)?\s*")
# An object is decoded as a tuple of pairs, which keeps repeated keys and differs from an array.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple)


def read_objects(
    line_number: int, text: str, lines: NumberedLines
) -> Iterator[tuple[int, list[Field]]]:
    """Yield the line number and fields of each object that starts in `text`.

    An object that continues past `text` consumes further `lines`. So does a line that was read in
    chunks, each of them longer than `MAX_LINE_LENGTH`.
    """
    last_line_number, is_chunk, offset = line_number, len(text) > MAX_LINE_LENGTH, 0
    while True:
        separator = _BETWEEN_OBJECTS.match(text, offset)
        offset = separator.end() if separator else offset
        if offset == len(text):
            return  # a further chunk starts with a separator or an object, as a line does
        try:
            pairs, offset = _DECODER.raw_decode(text, offset)
        except RecursionError:
            raise Drop7Error("the JSON object is nested too deeply") from None
        except ValueError as error:
            text, offset = text[offset:], 0
            is_incomplete = is_chunk or not _get_unparsed_text(error).strip()
            if len(text) > _MAX_OBJECT_LENGTH:
                raise Drop7Error(
                    f"no JSON object ends within {_MAX_OBJECT_LENGTH:,} characters"
                ) from None
            if not is_incomplete or (continuation := next(lines, None)) is None:
                raise Drop7Error(f"invalid JSON: {getattr(error, 'msg', error)}") from None
            last_line_number = last_line_number if is_chunk else continuation[0]
            text, is_chunk = text + continuation[1], len(continuation[1]) > MAX_LINE_LENGTH
            continue
        if not isinstance(pairs, tuple):
            raise Drop7Error("expected a JSON object for each position")
        yield line_number, list(_iterate_fields(pairs))
        line_number = last_line_number


def _get_unparsed_text(error: ValueError) -> str:
    return error.doc[error.pos :] if isinstance(error, json.JSONDecodeError) else str(error)


def _iterate_fields(pairs: tuple[tuple[str, object], ...]) -> Iterator[Field]:
    for key, value in pairs:
        if isinstance(value, tuple) and get_role(key) in ("board", "position"):
            yield from _iterate_fields(value)
        elif isinstance(value, list) and all(isinstance(item, str) and item[1:] for item in value):
            yield Field(key, "/".join(value))  # the rows of a board
        else:
            yield Field(key, "" if value is None else str(value).strip())
