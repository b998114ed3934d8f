"""The parser of positions, typed or in files.

A position is a board, top row first, then the next disc and the moves to the rise::

    0000000000000000000000000000000000000009003588488 6 3
    ....*../35##4## next 6 rise 3
    ....*../35##4## next # rise 28 level 2

Only the syntax is checked here; `Position` checks that the rules allow what was read.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from drop7.errors import Drop7Error, truncate_repr
from drop7.game.notation_json import OBJECT_START, OPENING_BRACE, read_objects
from drop7.game.notation_lexer import (
    DEFAULT_ORDER,
    MAX_LINE_LENGTH,
    NUMBER_DESCRIPTIONS,
    SIZE,
    NumberedLines,
    ParsedPosition,
    contains_cells,
    contains_label,
    is_prose,
    join_rows,
    join_wrapped_lines,
    normalize_line,
    replace_gray_disc,
    split_level,
    strip_comment,
    tokenize_line,
)
from drop7.game.notation_record import Defaults, read_record
from drop7.game.notation_table import Header, parse_header

_BANNER = "#" * SIZE

_PLAIN = re.compile(
    r"(?:position board )?([0-9]{49})(?:[ \t,;]+| next )([0-9])(?:[ \t,;]+| rise )([0-9])\s*"
)
_PAIR = re.compile(r"[0-9][\s,;]+[0-9]{1,2}")
_PAIR_OR_ROW = re.compile(
    r'"?([0-9])(?:\.0)?"?\s*[,;]\s*"?([0-9])(?:\.0)?"?(?:\s*[,;](?:\s*"")?){5,}'
)
_BORDER = re.compile(
    r"[+=~][+=~\- ]*|[\u2500-\u257f ]+|([-#])(?:\1{0,3}|\1{9,44}|\1{53,})|```[A-Z]*"
    r"|(?:\|[ :]*-{3,}[ :]*){2,}\|"
)


def parse_position(
    text: str,
    *,
    disc: int | None = None,
    moves_to_rise: int | None = None,
    level: int | None = None,
    needs_level: bool = False,
) -> ParsedPosition:
    """Parse exactly one position. `disc`, `moves_to_rise` and `level` supply what `text` omits.

    With `needs_level`, a position without a level is an error.

    >>> parse_position("....*../35##4## next 6", moves_to_rise=3)
    ('0000000000000000000000000000000000000009003588488', 6, 3)
    """
    defaults = _make_defaults(disc, moves_to_rise, level, needs_level)
    parser = _PositionParser(defaults, show_line_numbers=len(text.strip().splitlines()) > 1)
    positions = parser.parse_lines(text.splitlines())
    first_position = next(positions, None)
    if first_position is None:
        raise Drop7Error(
            f"no board in {truncate_repr(text.strip())}: give 49 digits or rows of 7 cells, "
            "then the next disc and the moves to the rise"
        )
    if next(positions, None) is not None:
        raise Drop7Error("expected one position, but the text holds several")
    return first_position[1]


def parse_positions(
    lines: Iterable[str],
    *,
    disc: int | None = None,
    moves_to_rise: int | None = None,
    level: int | None = None,
    needs_level: bool = False,
) -> Iterator[tuple[int, ParsedPosition]]:
    """Yield the first line number (from 1) and the value of each position in `lines`.

    Blank lines, titles and comments are skipped; a line that may be a mistyped board is an error.
    The keywords are those of `parse_position`.
    """
    defaults = _make_defaults(disc, moves_to_rise, level, needs_level)
    return _PositionParser(defaults, show_line_numbers=True).parse_lines(lines)


def _make_defaults(
    disc: int | None, moves_to_rise: int | None, level: int | None, needs_level: bool
) -> Defaults:
    overrides = {"next": disc, "rise": moves_to_rise}
    numbers = {role: number for role, number in overrides.items() if number is not None}
    return Defaults(numbers, level, needs_level or level is not None)


@dataclass
class _PositionParser:
    """Reads table rows and JSON objects, and collects other lines until they make a position."""

    defaults: Defaults
    show_line_numbers: bool
    rows: list[tuple[int, str]] = field(default_factory=list)  # with their line numbers
    numbers: dict[str, int] = field(default_factory=dict)
    level: int | None = None
    is_complete: bool = False  # the rows came from one line, so no more can follow
    banner_end: int = 0  # the line after a comment that follows a row of #
    brace_line_number: int = -1  # the last line that had only an opening brace
    header: Header | None = None

    def parse_lines(self, lines: Iterable[str]) -> Iterator[tuple[int, ParsedPosition]]:
        numbered_lines = enumerate(lines, 1)
        for line_number, line in numbered_lines:
            # The fast paths, for what programs write.
            if self.rows or self.defaults.needs_level or len(line) > MAX_LINE_LENGTH:
                pass
            elif self.header and (position := self.header.read_simple_row(line)):
                yield line_number, position
                continue
            elif (plain_match := _PLAIN.fullmatch(line)) and (
                not self.header or not self.header.may_apply_to(line)
            ):
                yield line_number, (plain_match[1], int(plain_match[2]), int(plain_match[3]))
                continue
            yield from self._read_line(line_number, line.removeprefix("\ufeff"), numbered_lines)
        yield from self._flush_rows()

    def _read_line(
        self, line_number: int, line: str, lines: NumberedLines
    ) -> Iterator[tuple[int, ParsedPosition]]:
        if line_number == self.brace_line_number + 1 and line.lstrip().startswith('"'):
            line_number, line = line_number - 1, "{" + line
        if "{" in line:
            if OBJECT_START.match(line):
                yield from self._flush_rows()
                yield from self._read_json(line_number, line, lines)
                return
            if OPENING_BRACE.fullmatch(line):
                self.brace_line_number = line_number
        self._check_length(line_number, line)
        if "\0" in line[:3] and line.count("\0") > 1:
            raise self._make_error(line_number, "the text is not UTF-8: save it as UTF-8")
        positions: list[ParsedPosition] | None = None
        try:
            header = parse_header(line)
            if header and header.is_certain:
                positions = []
            elif self.header and not self.rows:
                positions = self.header.read_row(line, lines, self.defaults)
        except Drop7Error as error:
            raise self._make_error(line_number, str(error)) from None
        if header and not positions and not (self.header and self.header.rank > header.rank):
            self.header = header
        if positions is None:
            yield from self._read_text(line_number, join_wrapped_lines(line, lines))
        else:
            yield from self._flush_rows()
            yield from ((line_number, position) for position in positions)

    def _read_json(
        self, line_number: int, line: str, lines: NumberedLines
    ) -> Iterator[tuple[int, ParsedPosition]]:
        start = line_number
        try:
            for start, fields in read_objects(line_number, line, lines):
                yield start, read_record(fields, self.defaults)
        except Drop7Error as error:
            raise self._make_error(start, str(error)) from None

    def _check_length(self, line_number: int, line: str) -> None:
        if len(line) > MAX_LINE_LENGTH:
            raise self._make_error(line_number, f"the line has over {MAX_LINE_LENGTH:,} characters")

    def _read_text(self, line_number: int, line: str) -> Iterator[tuple[int, ParsedPosition]]:
        """Read a line that has no named fields: rows, numbers, a title or a comment."""
        self._check_length(line_number, line)
        text = normalize_line(line)
        if text.count("\t") == SIZE - 1 and text.strip():  # cells of a spreadsheet, maybe blank
            text = text.replace("\t", ",")
        original_text, text = text.strip(), strip_comment(replace_gray_disc(text.strip()))
        if original_text and not text and self.rows[-1:] == [(line_number - 1, _BANNER)]:
            self.banner_end = line_number + 1
        if line_number == self.banner_end and text == _BANNER:
            raise self._make_error(
                line_number, "these # may be grays or frame a comment: write grays as 8 or X"
            )
        if (pair := _PAIR_OR_ROW.fullmatch(text)) and self._ends_board(line_number):
            text = f"{pair[1]} {pair[2]}"
        if _BORDER.fullmatch(text):
            return
        text, level = self._split_level(line_number, text)
        try:
            rows, numbers = tokenize_line(text, DEFAULT_ORDER)
        except Drop7Error as error:
            in_board = 0 < len(self.rows) < SIZE and not self.is_complete and not self.numbers
            if not is_prose(text) or (in_board and self.rows[-1][0] == line_number - 1):
                raise self._make_error(
                    line_number, f"{error}, in {truncate_repr(line.strip())}"
                ) from None
            yield from self._flush_rows()  # a title ends the board above it
            return
        if numbers and self.header and not contains_label(text):
            try:
                rows, numbers = tokenize_line(text, self.header.get_number_order())
            except Drop7Error as error:
                raise self._make_error(line_number, str(error)) from None
        if rows and (self.is_complete or self.numbers or len(rows) > 1):
            yield from self._flush_rows()
        if rows:
            self.rows += [(line_number, row) for row in rows]
            self.is_complete = len(rows) > 1
        if numbers and (not self.rows or numbers.keys() & self.numbers.keys()):
            raise self._make_error(
                line_number, f"{truncate_repr(line.strip())} has no board before it"
            )
        self.numbers |= numbers
        self.level = self.level if level is None else level
        if len(self.numbers) == 2:
            yield from self._flush_rows()

    def _split_level(self, line_number: int, text: str) -> tuple[str, int | None]:
        """Split the level from a line of a position. Elsewhere, "Level 3" is part of a title."""
        remainder, level = split_level(text)
        if level is None:
            return text, None
        if contains_cells(remainder) or contains_label(remainder) or _PAIR.fullmatch(remainder):
            return remainder, level
        if self.defaults.needs_level and not remainder:
            raise self._make_error(
                line_number, "the level must share a line, as in 'next 4 rise 5 level 2'"
            )
        return text, None

    def _ends_board(self, line_number: int) -> bool:
        """Whether a spreadsheet's line of two digits is the two numbers, and not a row."""
        if not self.rows or self.numbers:
            return False
        line, row = self.rows[-1]
        is_separate = self.is_complete or len(self.rows) >= SIZE or line < line_number - 1
        if not is_separate:  # as a row, it would have to support the row above
            return bool(row[2:].strip("0.-_·"))
        if len(self.defaults.numbers) == 2:
            raise self._make_error(
                line_number,
                "this line may be the numbers of the board above or the top of another: "
                "label the numbers, as in 'next 4 rise 5', or write . for empty cells",
            )
        return True

    def _flush_rows(self) -> Iterator[tuple[int, ParsedPosition]]:
        if not self.rows:
            return
        boards = self._split_boards()
        for rows in boards:
            line_number = rows[0][0]
            numbers = dict(self.defaults.numbers) | (self.numbers if rows is boards[-1] else {})
            try:
                board = join_rows([row for _, row in rows])
            except Drop7Error as error:
                raise self._make_error(line_number, str(error)) from None
            if len(numbers) < 2:
                missing_fields = " or ".join(
                    NUMBER_DESCRIPTIONS[role] for role in DEFAULT_ORDER if role not in numbers
                )
                raise self._make_error(
                    line_number,
                    f"the board has no {missing_fields}: end it with both, as in 'next 4 rise 5'",
                )
            level = self.level if rows is boards[-1] else None
            try:
                position = self.defaults.append_level(
                    (board, numbers["next"], numbers["rise"]), level
                )
            except Drop7Error as error:
                raise self._make_error(line_number, str(error)) from None
            yield line_number, position
        self.rows, self.numbers, self.level, self.is_complete = [], {}, None, False

    def _split_boards(self) -> list[list[tuple[int, str]]]:
        """Split the pending rows into boards: more than one only if they need no numbers."""
        rows = self.rows
        is_one_board = len(rows) <= SIZE
        if len(self.defaults.numbers) < 2 or (is_one_board and self.numbers):
            return [rows]
        gaps = [i for i in range(1, len(rows)) if rows[i][0] > rows[i - 1][0] + 1]
        starts = range(0, len(rows), SIZE)
        if len(rows) % SIZE == 0 and (
            set(gaps) <= set(starts) or not any(rows[i][1].strip("0.-_·") for i in starts)
        ):
            return [rows[i : i + SIZE] for i in starts]
        if gaps and is_one_board:
            raise self._make_error(
                rows[gaps[0]][0],
                "this row may continue the board above or start another: "
                "end each board with its two numbers, as in 'next 4 rise 5'",
            )
        return [rows[start:end] for start, end in pairwise([0, *gaps, len(rows)])]

    def _make_error(self, line_number: int, message: str) -> Drop7Error:
        return Drop7Error(f"line {line_number}: {message}" if self.show_line_numbers else message)
