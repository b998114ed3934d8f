"""Tables of positions, read by their header: CSV, TSV, Markdown, or columns split by spaces."""

import csv
import re
from collections.abc import Iterator

from drop7.errors import Drop7Error, truncate_repr
from drop7.game.notation_lexer import (
    CELL_COUNT,
    DEFAULT_ORDER,
    MAX_LINE_LENGTH,
    NEXT_PATTERN,
    RISE_PATTERN,
    NumberedLines,
    ParsedPosition,
    contains_label,
    is_prose,
    join_rows,
    normalize_line,
)
from drop7.game.notation_record import (
    Defaults,
    Field,
    find_board_fields,
    get_role,
    make_unknown_column_error,
    read_record,
    resembles_board,
)

_DELIMITERS = "\t;,|"
_DIGIT_VALUES = {str(number): number for number in range(10)}
_BOARD_ROLES = ("board", "position")
_ROLES = (*_BOARD_ROLES, *DEFAULT_ORDER)

_DIGIT_BOARD = re.compile(f"[0-9]{{{CELL_COUNT}}}")
_ROWS = re.compile(r"[1-9.#*]{7}(?:/[1-9.#*]{7}){0,6}")
_WORD = re.compile(r"[^\W\d_]{2}")
_SPACED_NAME = re.compile(rf"(?:(?:{NEXT_PATTERN}|{RISE_PATTERN})\b|[^\s(]+)(?: ?\(.*?\))?", re.I)
_NUMBER_HINT = re.compile("NEXT|DIS[CK]|PIECE|BALL|TILE|RISE|MOVES|DROPS|TURNS|CLOCK|COUNT", re.I)
_SENTENCE_WORD = re.compile(r"\b(?:A|AFTER|AT|BEFORE|FOR|FROM|NEAR|OF|ON|WITH|WITHOUT)\b", re.I)
_SUMMARY_LABEL = re.compile(r"(?:(?:GRAND )?TOTALS?|SUM|MEAN|AVERAGE):?", re.I)
_COMMENT = re.compile(r"\s*(?://|#+ (?![#*.\-_0-9XxOo] ))")
_UNDERLINE = re.compile(r"[\s|:+]*[-=]+(?:[\s|:+]+[-=]+)+[\s|:+]*")


class Header:
    """The column names of a table.

    A line with few known names may also be a title. Such a header is not `is_certain`, and
    applies only to rows that have a board and a field for each of its names.
    """

    def __init__(self, names: list[str], delimiter: str) -> None:
        # An unnamed column is an index if it comes first; otherwise it may hold anything.
        self._field_names = [
            name or ("<blank>" if any(names[:i]) else "") for i, name in enumerate(names)
        ]
        self._names = names = _strip_trailing_blanks(names)
        self._delimiter = delimiter
        self._roles = roles = [get_role(name) for name in names]
        self._known_indices = [index for index, role in enumerate(roles) if role in _ROLES]
        self._board_index = next(
            (roles.index(board_role) for board_role in _BOARD_ROLES if board_role in roles), None
        )
        self._unknown_names = [name for name in names if get_role(name) is None]
        self._fast_indices = None
        if all(roles.count(role) == 1 for role in DEFAULT_ORDER) and roles.count("board") == 1:
            self._fast_indices = [roles.index(role) for role in ("board", *DEFAULT_ORDER)]

        known_count = len(self._known_indices)
        self._has_other_columns = known_count < sum(map(bool, names))
        self._is_contiguous = known_count > 0 and (
            self._known_indices[-1] - self._known_indices[0] < known_count
        )
        if delimiter == " ":
            has_three_roles = known_count == 3 and self._is_contiguous
            self.is_certain = has_three_roles or (
                len(roles) == 3 and {*roles[1:]} == {*DEFAULT_ORDER}
            )
        else:
            self.is_certain = known_count >= 2
        # A later header replaces this one unless its rank is lower.
        self.rank = 2 if self.is_certain else min(known_count, 1)
        hint_count = sum(bool(_NUMBER_HINT.search(name)) for name in names)
        self.mentions_numbers = hint_count + (self._board_index is not None) >= 2

    def resembles_title(self, line: str) -> bool:
        """Whether `line`, the text of this header, is rather a title that has punctuation."""
        if self.is_certain or self._board_index is not None:
            return False
        has_phrase = f"{self._delimiter} " in line and any(
            " " in name for name in self._unknown_names
        )
        # A title often has a date or a number, but the names of 49 cells may be numbers too.
        has_number = len(self._names) < CELL_COUNT and any(
            name[:1].isdigit() for name in self._names
        )
        return has_phrase or has_number

    def may_apply_to(self, line: str) -> bool:
        """Whether this header may change how a board and two unlabelled numbers are read."""
        if self.is_certain:
            return self._roles != ["board", *DEFAULT_ORDER]
        return self.mentions_numbers or (self._delimiter in line and len(self._names) >= 3)

    def get_number_order(self) -> tuple[str, ...]:
        """The order of unlabelled numbers on a line that is not a row of this table."""
        if not self.is_certain and not self.mentions_numbers:
            return DEFAULT_ORDER
        named_roles = [role for role in self._roles if role in DEFAULT_ORDER]
        missing_roles = [role for role in DEFAULT_ORDER if role not in named_roles]
        if missing_roles and self._unknown_names and (self.is_certain or self._delimiter != " "):
            raise make_unknown_column_error(missing_roles[0], self._unknown_names)
        return (
            tuple(dict.fromkeys(named_roles + missing_roles)) if self.is_certain else DEFAULT_ORDER
        )

    def read_simple_row(self, line: str) -> ParsedPosition | None:
        """The fast path, for a row on one line that has a packed board and both numbers."""
        if self._fast_indices is None or (line[:1] in "#/ \t" and _COMMENT.match(line)):
            return None
        if '"' not in line:
            values = line.rstrip("\r\n").split(self._delimiter)
        elif line.count('"') % 2 == 0 and "\r" not in line.rstrip():
            values = next(csv.reader([line], delimiter=self._delimiter, skipinitialspace=True))
        else:
            return None
        if len(values) != len(self._field_names):
            return None
        board_index, next_index, rise_index = self._fast_indices
        board = values[board_index]
        disc, moves = _DIGIT_VALUES.get(values[next_index]), _DIGIT_VALUES.get(values[rise_index])
        if not (disc and moves):
            return None
        if len(board) == CELL_COUNT and board.isascii() and board.isdigit():
            return board, disc, moves
        return (join_rows(board.split("/")), disc, moves) if _ROWS.fullmatch(board) else None

    def read_row(
        self, line: str, lines: NumberedLines, defaults: Defaults
    ) -> list[ParsedPosition] | None:
        """Return the row's position, no position for a row to skip, or None if it is not a row.

        A quoted field that spans lines consumes them from `lines`.
        """
        has_fields = self._delimiter == " " or self._delimiter in line or line.startswith('"')
        if _COMMENT.match(line) or not has_fields:
            return None
        if not self._has_other_columns and contains_label(normalize_line(line)):
            return None
        if _UNDERLINE.fullmatch(line):
            return []
        values = _split_fields(line, self._delimiter, lines)
        fields = self._assign_names(values)
        if fields is None:
            return None
        board_fields = find_board_fields(fields)
        if len(board_fields) > 1 or any(resembles_board(field.value) for field in board_fields):
            return [read_record(fields, defaults)]
        if not self.is_certain or self._delimiter == " ":
            return None
        if self._is_annotation(fields, board_fields):
            return []
        return [read_record(fields, defaults)]

    def _assign_names(self, values: list[str]) -> list[Field] | None:
        """Pair `values` with the column names, or return None if the line is not a row."""
        name_count, board_index = len(self._names), self._board_index
        value_count = len(_strip_trailing_blanks(values))
        board_indices = [index for index, value in enumerate(values) if resembles_board(value)]
        if value_count <= name_count <= len(values) or (
            self.is_certain and len(values) == len(self._field_names)
        ):
            return list(map(Field, self._field_names, values, strict=False))
        if value_count == name_count + 1 and board_indices == [(board_index or 0) + 1]:
            # R and pandas print an index column that has no name.
            return list(map(Field, self._field_names, values[1:], strict=False))
        is_bare_position = value_count == 3 and board_indices == [0] and bool(board_index)
        if not (self.is_certain and self._has_other_columns and board_indices) or is_bare_position:
            return None
        # Missing or extra fields are harmless if they come after all the columns in use.
        if (
            self._is_contiguous
            and board_index in board_indices
            and self._known_indices[-1] < min(value_count, name_count - 1)
            and set(DEFAULT_ORDER) <= set(self._roles)
        ):
            return list(map(Field, self._field_names, values, strict=False))
        raise Drop7Error(
            f"the row has {value_count} fields, but the header has {name_count}: "
            f"give each column a field, and quote any field that contains {self._delimiter!r}"
        )

    @staticmethod
    def _is_annotation(fields: list[Field], board_fields: list[Field]) -> bool:
        """Whether a row is empty or holds a title, units or totals, and no part of a position."""
        values = [field.value for field in fields if field.value]
        if any(map(resembles_board, values)):
            return False
        return (
            not values
            or bool(_SUMMARY_LABEL.fullmatch(values[0]))
            or (
                not all(value.isdigit() for value in values)
                and all(not field.value or is_prose(field.value.upper()) for field in board_fields)
                and not any(
                    row_field.role in DEFAULT_ORDER and row_field.value in _DIGIT_VALUES
                    for row_field in fields
                )
                and not any(field.value.startswith("#") for field in board_fields)  # as in #REF!
            )
        )


def parse_header(line: str) -> Header | None:
    """Return the header that `line` may be, split by the delimiter that finds most known names."""
    if not _WORD.search(line) or contains_label(normalize_line(line)):
        return None
    line = re.sub(r"^\s*(?:#+|//) +(?:\w+: )?", "", line)
    headers = []
    for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
        if delimiter in line:
            names = _split_fields(line, delimiter, None)
            if any(map(resembles_board, names)):
                return None
            if sum(map(bool, names)) >= 2 or any(
                get_role(name) in _BOARD_ROLES for name in names[1:]
            ):
                header = Header(names, delimiter)
                if not header.resembles_title(line):
                    headers.append(header)
    names = _SPACED_NAME.findall(line)
    if not _SENTENCE_WORD.search(line) and not any(map(resembles_board, names)):
        header = Header(names, " ")
        if header.is_certain or (header.mentions_numbers and header.rank and not headers):
            headers.append(header)
    return max(headers, key=lambda header: header.rank, default=None)


def _split_fields(line: str, delimiter: str, lines: NumberedLines | None) -> list[str]:
    def iterate_lines() -> Iterator[str]:
        yield " ".join(line.split()) + "\n" if delimiter == " " else line.rstrip("\r\n") + "\n"
        if lines is None:
            return
        # The reader requests another line only inside a quoted field.
        text = line
        for _, continuation in lines:
            text += "\n" + continuation
            if len(text) > MAX_LINE_LENGTH or len(_DIGIT_BOARD.findall(text)) > 1:
                break  # a stray quote must not swallow the next row
            yield continuation.rstrip("\r\n") + "\n"
        raise Drop7Error(f"a quoted field is not closed, in {truncate_repr(line.strip())}")

    try:
        values = next(csv.reader(iterate_lines(), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise Drop7Error(f"invalid CSV: {error}") from None
    return [value.strip() for value in values]


def _strip_trailing_blanks(values: list[str]) -> list[str]:
    end = max((index + 1 for index, value in enumerate(values) if value), default=0)
    return values[:end]
