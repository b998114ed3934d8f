"""A position in named fields: a row of a table, or a JSON object."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from drop7.errors import Drop7Error, truncate_repr
from drop7.game.board import SOLID
from drop7.game.notation_lexer import (
    CELL_COUNT,
    DEFAULT_ORDER,
    GRAY_PATTERN,
    NEXT_PATTERN,
    NUMBER_DESCRIPTIONS,
    RISE_PATTERN,
    SIZE,
    ParsedPosition,
    contains_cells,
    join_rows,
    normalize_line,
    replace_gray_disc,
    split_level,
    tokenize_line,
)

_ROLE = re.compile(
    rf"(?P<next>{NEXT_PATTERN})|(?P<rise>{RISE_PATTERN})"
    r"|(?P<board>BOARD)|(?P<position>POSITION|CELLS|GRID|NOTATION|STATE)"
    # Columns that hold neither number, whatever their values.
    r"|(?P<metadata>|UNNAMED 0.*|NO|NR|ROW|MOVE|GAME|LEVEL|COLUMN|BEST(?: MOVE| COLUMN)?|(?:.* )?"
    r"(?:ID|IDX|INDEX|NAME|TITLE|LABEL|TAG|NOTE|COMMENT|DESCRIPTION|SOURCE|DATE|SEED|SCORE)S?)"
)
_PARENTHESES = re.compile(r"\(.*?\)|\[.*?\]|\b1 ?- ?[57]\b")
_INTEGER = re.compile(r"'?([+-]?[0-9]{1,3})(?:[.,]0*)?(?:\s+(?:#|//).*)?")
_SMALL_INTEGER = re.compile(r"(?<![\w.])[0-7](?:\.0*)?(?!\w|\.[0-9])")
_NUMERIC_BOARD = re.compile(r"[1-9][0-9]*\.0|[1-9][0-9]{0,2}(?:,[0-9]{3})+")


class Defaults(NamedTuple):
    """The values for what a position omits. `numbers` has any of the keys "next" and "rise".

    Only with `needs_level` is a "level" column read, since Hardcore has no use for one.
    """

    numbers: Mapping[str, int]
    level: int | None
    needs_level: bool

    def append_level(self, position: tuple[str, int, int], level: int | None) -> ParsedPosition:
        """Return `position` with `level`, or else with the default level if there is one."""
        level = self.level if level is None else level
        if level is None and self.needs_level:
            raise Drop7Error("the position has no level: add it, as in 'next 4 rise 5 level 2'")
        return position if level is None else (*position, level)


class Field(NamedTuple):
    name: str
    value: str

    @property
    def role(self) -> str | None:
        return get_role(self.name)


@lru_cache(maxsize=1024)
def get_role(name: str) -> str | None:
    """Classify a column name: "board", "position", "next", "rise", "metadata", or None if unknown.

    A "position" column holds the board only if there is no "board" column.
    """
    text = _PARENTHESES.sub(" ", unicodedata.normalize("NFKC", name).upper())
    match = _ROLE.fullmatch(" ".join(re.findall(r"[^\W_]+", text)))
    return match.lastgroup if match else None


def find_board_fields(fields: Sequence[Field]) -> list[Field]:
    """Return the fields that hold the board: one, or one for each row, or one for each cell."""
    if named_fields := [field for field in fields if field.role == "board"]:
        return named_fields
    positions = [field for field in fields if field.role == "position"]
    unknown_fields = [field for field in fields if field.role is None]
    numbered_fields = [field for field in unknown_fields if re.search("[0-9]", field.name)]
    if len(numbered_fields) == CELL_COUNT:
        return numbered_fields
    if len(numbered_fields) == SIZE and any(len(field.value) == SIZE for field in numbered_fields):
        return numbered_fields
    for candidates in positions, unknown_fields:
        boards = [field for field in candidates if resembles_board(field.value)]
        if len(boards) == 1:
            return boards
    return positions[:1] if not any(resembles_board(field.value) for field in fields) else []


def resembles_board(value: str) -> bool:
    """Whether `value` is a board, or one that a spreadsheet has converted to a number."""
    return contains_cells(value.upper()) or bool(
        re.fullmatch(r"[0-9]{8,}(?:\.0)?|[0-9][0-9.,]*E\+?0*[1-9][0-9]*|STARTPOS", value.upper())
    )


def read_record(fields: Sequence[Field], defaults: Defaults) -> ParsedPosition:
    """Read the position in `fields`. `defaults` supplies a number that no field may hold."""
    board_fields = find_board_fields(fields)
    board, numbers = _parse_board(board_fields, fields)
    sources = dict.fromkeys(numbers, board_fields[0].name)
    for field in fields:
        is_level = defaults.needs_level and field.name.strip().lower() == "level"
        role = "level" if is_level else field.role
        if role in NUMBER_DESCRIPTIONS and field.value:
            number = _parse_number(field)
            if numbers.setdefault(role, number) != number:
                raise Drop7Error(
                    f"{truncate_repr(sources[role])} and {truncate_repr(field.name)} give "
                    "different values for "
                    f"the {NUMBER_DESCRIPTIONS[role]}: rename or remove one"
                )
            sources[role] = field.name
    for role in DEFAULT_ORDER:
        if role not in numbers:
            other_fields = [field for field in fields if field not in board_fields]
            numbers[role] = _get_default(role, other_fields, defaults.numbers)
    return defaults.append_level((board, numbers["next"], numbers["rise"]), numbers.get("level"))


def make_unknown_column_error(role: str, names: Sequence[str]) -> Drop7Error:
    return Drop7Error(
        f"no column is named '{role}', and the unknown column "
        f"{' or '.join(map(truncate_repr, names[:5]))} "
        f"may hold the {NUMBER_DESCRIPTIONS[role]}: rename it to '{role}', or remove it"
    )


def _parse_board(board_fields: list[Field], fields: Sequence[Field]) -> tuple[str, dict[str, int]]:
    if not board_fields:
        names = truncate_repr(", ".join(field.name for field in fields))
        raise Drop7Error(f"none of the columns {names} is named 'board'")
    name, text = board_fields[0]
    if board_fields[0].role == "board":
        if any(field.value != text for field in board_fields):
            raise Drop7Error(f"two columns are named {truncate_repr(name)}: rename or remove one")
    elif len(board_fields) > 1:
        separator = "," if len(board_fields) == CELL_COUNT else "/"
        text = separator.join(field.value or "." for field in board_fields)
    if len(text) == CELL_COUNT and text.isascii() and text.isdigit():
        return text, {}
    try:
        if _NUMERIC_BOARD.fullmatch(text):
            raise Drop7Error("the board was saved as a number: format its column as text")
        line, level = split_level(replace_gray_disc(normalize_line(text)))
        rows, numbers = tokenize_line(line.replace("\n", "/"), DEFAULT_ORDER)
        if not rows:
            raise Drop7Error("the board is missing")
        return join_rows(rows), numbers if level is None else numbers | {"level": level}
    except Drop7Error as error:
        raise Drop7Error(
            f"{error} (column {truncate_repr(name)} is {truncate_repr(text)})"
        ) from None


def _parse_number(field: Field) -> int:
    if match := _INTEGER.fullmatch(normalize_line(field.value)):
        return int(match[1])
    if field.role == "next" and re.fullmatch(GRAY_PATTERN, normalize_line(field.value)):
        return SOLID
    raise Drop7Error(
        f"column {truncate_repr(field.name)} must be an integer, not {truncate_repr(field.value)}"
    )


def _get_default(role: str, fields: Sequence[Field], defaults: Mapping[str, int]) -> int:
    empty_names = [field.name for field in fields if field.role == role]
    candidates = [
        field.name
        for field in fields
        if field.role in (None, "position") and _SMALL_INTEGER.search(normalize_line(field.value))
    ]
    if candidates and not empty_names:
        raise make_unknown_column_error(role, candidates)
    if role not in defaults:
        cause = (
            f"column {truncate_repr(empty_names[0])} is empty"
            if empty_names
            else f"no '{role}' column"
        )
        raise Drop7Error(f"the position has no {NUMBER_DESCRIPTIONS[role]} ({cause})")
    return defaults[role]
