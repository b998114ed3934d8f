"""The tokens of one line: rows of cells, numbers, a comment, or a title."""

import re
import unicodedata
from collections.abc import Iterator

from drop7.errors import Drop7Error

SIZE = 7
CELL_COUNT = SIZE * SIZE
INITIAL_BOARD_DIGITS = "0" * (CELL_COUNT - SIZE) + "8" * SIZE
MAX_LINE_LENGTH = 10_000
DEFAULT_ORDER = ("next", "rise")
NUMBER_DESCRIPTIONS = {"next": "next disc", "rise": "moves to the rise", "level": "level"}

type ParsedPosition = tuple[str, int, int] | tuple[str, int, int, int]
"""A board of 49 digits, the next disc, the moves to the rise and, if it has one, the level."""
type NumberedLines = Iterator[tuple[int, str]]

_CELL_DIGITS = str.maketrans(".-_·X#O*", "00008889")
_COLUMN_NUMBERS = ("1234567", "0123456")
_ZERO_EXPONENT = re.compile(r"(?<![\w.])([0-9])(?:\.0*)?E\+0+\b")  # as numpy.savetxt writes
_SCIENTIFIC_NOTATION = re.compile(r"[0-9]E\+?[0-9]")
_UNKNOWN_CELL = re.compile(r"[^0-9.\-_·X#O*]")
# Cells that other programs write with several characters. A hidden value is dropped unread.
_LONG_CELLS = (
    {f"{n}{end}": str(n) for n in range(10) for end in (".", ".0")}
    | {f"{n}{end}": cell for n, cell in ((-2, "8"), (-1, "9")) for end in ("", ".", ".0")}
    | {f"{n}{end}": cell for n in range(1, 8) for end, cell in (("??", "8"), ("?", "9"))}
)
_NUMBER = re.compile(r"[+-]?[0-9]{1,3}")
NEXT_PATTERN = r"NEXT(?:[ _]?DISC)?|DISC"
RISE_PATTERN = r"RISE(?:[ _]?IN)?|(?:MOVES|DROPS)[ _]?(?:(?:TO|UNTIL)[ _]?(?:THE )?RISE|REMAINING)"
_LABELLED = re.compile(
    rf"(?=[-NDRM])(?:--)?\b(?:(?P<next>{NEXT_PATTERN})|{RISE_PATTERN})"
    r"[\s:=\"',;]*(?P<number>[+-]?[0-9]{1,3})(?![0-9])"
)
GRAY_PATTERN = r"GR[AE]Y|[#XG]"
_LABELLED_GRAY = re.compile(rf"\b(?P<label>(?:{NEXT_PATTERN})[\s:=]+)(?:{GRAY_PATTERN})(?![^\s,;])")
_UNLABELLED_GRAY = re.compile(
    rf"(?<=[^\s,;]{{7}}\s)(?:{GRAY_PATTERN})(?=\s+[0-9]{{1,2}}(?:\s+LEVEL|\s*$))"
)
_LEVEL = re.compile(r"(?:--)?\bLEVEL[\s:=]*([+-]?[0-9]{1,6})(?![0-9])")
_KEYWORD = re.compile(r"(?=[-PBA])(?:--)?\b(?:POSITION|BOARD|ARRAY)\b")
_DTYPE = re.compile(r"DTYPE=\w+")
_AFTER_EMPTY_FIELD = re.compile(r'([,;\t])[ "]*\1[ "]*[0-9.]+[\s",;]*$')
_ROW_BREAK = re.compile(r"/|\][\s,]*\[")
_TOKEN = re.compile(r"[^\s,;:=|\[\](){}\"']+")
_HASH_COMMENT = re.compile(r"(?:^|\s)#+\s*(?=[^\W\d_])")
_CELL_PATTERN = r"[0-9.\-_·#*]"
_COMMENTED_OUT = re.compile(
    rf"//|#\s+(?:[0-9]{{49}}\b|{_CELL_PATTERN}{{7}}/|[-=]{{3}}|[0-9]{{4}}-[0-9]{{2}})"
)
_SLASH_COMMENT = re.compile(r"(?:^|\s)//")
_WORD = re.compile(r"[^\W\d_]+")
_CELL_RUN = re.compile(
    rf"(?:{_CELL_PATTERN}/?){{20}}|(?<!\w)(?:(?:{_CELL_PATTERN}|[XO])[\s,;|]+){{5}}"
    rf"|(?<![^\s/,;:=|\[(\"'])(?:{_CELL_PATTERN}|[XO]){{7}}(?![^\s/,;:|\])\"'])"
)


def normalize_line(line: str) -> str:
    """Convert `line` to the upper-case form that the other functions of this module take."""
    text = unicodedata.normalize("NFKC", line).strip("\ufeff").upper().replace("│", "|")
    return _ZERO_EXPONENT.sub(r"\1", text) if "E+0" in text else text


def replace_gray_disc(text: str) -> str:
    """Replace a gray to drop, such as the "#" of "NEXT #", with its code 8."""
    text = _LABELLED_GRAY.sub(r"\g<label>8", text) if contains_label(text) else text
    return _UNLABELLED_GRAY.sub("8", text) if contains_cells(text) else text


def split_level(text: str) -> tuple[str, int | None]:
    """Remove "LEVEL n" from `text`. Return the remaining text, and n or None."""
    if match := _LEVEL.search(text):
        return f"{text[: match.start()]} {text[match.end() :]}".strip(" ,;"), int(match[1])
    return text, None


def contains_cells(text: str) -> bool:
    """Whether `text` contains at least a row of cells."""
    return bool(_CELL_RUN.search(text))


def contains_label(text: str) -> bool:
    """Whether `text` contains a labelled number, such as "NEXT 4"."""
    return bool(_LABELLED.search(text))


def join_wrapped_lines(line: str, lines: NumberedLines) -> str:
    """If NumPy wrapped one long array from `line` onwards, consume the rest of it from `lines`."""
    if line.count("[") == 1 and "]" not in line and len(_TOKEN.findall(line)) > SIZE + 2:
        for _, continuation in lines if contains_cells(line) else ():
            line = f"{line.rstrip()} {continuation}"
            if "]" in continuation or len(line) > MAX_LINE_LENGTH:
                break
    return line


def join_rows(rows: list[str]) -> str:
    """Convert the rows from `tokenize_line`, top row first, to a board of 49 digits."""
    if len(rows) == SIZE + 1:  # column numbers above or below; neither is a settled row
        rows = [row for i, row in enumerate(rows) if 0 < i < SIZE or row not in _COLUMN_NUMBERS]
    if len(rows) > SIZE:
        raise Drop7Error(f"the board has {len(rows)} rows, and at most {SIZE} fit")
    cells = "".join(rows)
    if "0" in cells and ("-" in cells or "O" in cells):
        symbol = "'-'" if "-" in cells else "the letter O"
        raise Drop7Error(
            f"the board has both 0 and {symbol}, so 0 may be an empty cell or a cracked disc: "
            "write . for empty, # for solid and * for cracked"
        )
    return cells.translate(_CELL_DIGITS).rjust(CELL_COUNT, "0")


def tokenize_line(text: str, order: tuple[str, ...]) -> tuple[list[str], dict[str, int]]:
    """Return the rows and the numbers ("next", "rise") on one normalized line.

    `order` names the numbers that have no label.
    """
    numbers: dict[str, int] = {}
    for label in _LABELLED.finditer(text):
        name = "next" if label["next"] else "rise"
        if name in numbers:
            raise Drop7Error(f"'{name}' is given twice")
        numbers[name] = int(label["number"])
    remaining_text = _KEYWORD.sub(" ", _LABELLED.sub(" ", _DTYPE.sub("", text))).replace(
        "STARTPOS", INITIAL_BOARD_DIGITS
    )
    remaining_text = remaining_text.replace("−", "-").replace("–", "-")
    parts = [tokens for part in _ROW_BREAK.split(remaining_text) if (tokens := _split_tokens(part))]
    if parts and not numbers:
        parts[-1], unlabelled_numbers = _split_numbers(parts[-1])
        is_first_omitted = len(unlabelled_numbers) == 1 and _AFTER_EMPTY_FIELD.search(
            remaining_text
        )  # as in "8888888,,3"
        numbers = dict(
            zip(order[1:] if is_first_omitted else order, unlabelled_numbers, strict=False)
        )
    rows = [row for tokens in parts if tokens for row in _parse_rows(tokens)]
    if not rows and len(numbers) < 2 and _KEYWORD.search(text):
        raise Drop7Error("the board is missing")  # a title, such as "Position 3"
    return rows, numbers


def _split_tokens(part: str) -> list[str]:
    tokens = _TOKEN.findall(part)
    if 0 < len(tokens) < SIZE and all(len(_LONG_CELLS.get(token, token)) == 1 for token in tokens):
        # Between delimiters, as a spreadsheet saves them, a blank is an empty cell.
        fields = re.split("[,;|]", re.sub(r"^\|(.*)\|$", r"\1", part.strip()))
        if len(fields) >= SIZE and not "".join(fields[SIZE:]).strip():
            return [text.strip(" \"'") or "." for text in fields[:SIZE]]
    return tokens


def _split_numbers(tokens: list[str]) -> tuple[list[str], list[int]]:
    """Separate a line's cells from the unlabelled numbers after them."""
    if len(tokens[0]) >= SIZE:  # packed cells: any short token is a number
        count = sum(len(token) <= 3 for token in tokens[1:][-2:])
    else:
        count = 2 if len(tokens) in (2, SIZE + 2, CELL_COUNT + 2) else 0
    split_index = len(tokens) - count
    tail = [token.removesuffix(".0") for token in tokens[split_index:]]
    if all(_NUMBER.fullmatch(token) for token in tail):
        return tokens[:split_index], [int(token) for token in tail]
    if len(tokens[0]) >= SIZE:
        raise Drop7Error("the next disc and the moves to the rise must be integers")
    return tokens, []


def _parse_rows(tokens: list[str]) -> list[str]:
    pieces = [_LONG_CELLS.get(token, token) for token in tokens]
    cells = "".join(pieces)
    if match := _UNKNOWN_CELL.search(cells):
        if match[0] == "E" and _SCIENTIFIC_NOTATION.search(cells):
            raise Drop7Error(
                "a spreadsheet saved the board in scientific notation, which loses digits: "
                "format its column as text, and enter the boards again"
            )
        raise Drop7Error(
            f"{match[0]!r} is not a cell: write . for empty, 1 to 7, # for solid, * for cracked"
        )
    widths = {len(piece) for piece in pieces}
    if widths == {SIZE} or (widths in ({1}, {CELL_COUNT}) and len(cells) in (SIZE, CELL_COUNT)):
        return [cells[i : i + SIZE] for i in range(0, len(cells), SIZE)]
    if widths == {1} or len(pieces) == 1:
        subject, size = ("board", CELL_COUNT) if len(cells) > SIZE + 2 else ("row", SIZE)
        message = f"the {subject} has {len(cells)} cells, not {size}"
        if len(pieces) == 1 and len(cells) < CELL_COUNT and cells.isdigit() and cells[0] != "0":
            message += ": if a spreadsheet dropped the leading zeros, format the column as text"
        raise Drop7Error(message)
    if max(widths) > 2 * SIZE:
        raise Drop7Error(
            "expected 49 cells, the next disc and the moves to the rise; "
            "other columns need a header, such as 'name,board,next,rise'"
        )
    raise Drop7Error(f"expected rows of {SIZE} cells, each cell one character")


def strip_comment(text: str) -> str:
    if _COMMENTED_OUT.match(text):
        return ""
    if "//" not in text and not ("#" in text and _WORD.search(text)):
        return text
    if (slashes := _SLASH_COMMENT.search(text)) and not _CELL_RUN.search(text, slashes.end()):
        text = text[: slashes.start()]
    if _is_row_sized(text):
        return text
    for hash_match in _HASH_COMMENT.finditer(text):
        remaining_text = text[hash_match.end() : hash_match.end() + 100]
        is_word = re.match(r"(?![XO]+\b)[^\W\d_]{2}", remaining_text) or is_prose(remaining_text)
        # In "# # # # # # # next 4 rise 5" the last # is a disc.
        is_disc = _LABELLED.match(remaining_text) and not text.startswith(
            ("# " + remaining_text, "#" + remaining_text)
        )
        if is_word and not is_disc and not re.match(r"[XO]\b", remaining_text):
            return text[: hash_match.start()].strip()
    return "" if text.startswith("#") and is_prose(_LABELLED.sub("", text)) else text


def is_prose(text: str) -> bool:
    """Whether a line that is not a position is certainly a title, and not a mistyped board."""
    words = _WORD.findall(_LABELLED.sub("", text))
    return (
        any(len(set(word)) >= 3 or (len(word) > 1 and not word.isascii()) for word in words)
        and not _CELL_RUN.search(text)
        and not _is_row_sized(text)
        and not _LABELLED.search(text)
    )


def _is_row_sized(text: str) -> bool:
    """Whether a line has about a row's characters, and most of them are cells."""
    characters = "".join(_TOKEN.findall(text))
    cell_count = len(re.findall(_CELL_PATTERN, characters))
    return abs(len(characters) - SIZE) <= 1 and 2 * cell_count > len(characters)
