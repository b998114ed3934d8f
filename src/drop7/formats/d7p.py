"""D7P, the line protocol of drop7-bench. Its columns count from 0."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from drop7.errors import Drop7Error
from drop7.game import Position
from drop7.game.board import SIZE
from drop7.game.notation_lexer import CELL_COUNT, INITIAL_BOARD_DIGITS

_KEYS = ("board", "next", "rise")
_BESTMOVE_VALUES: dict[str, int | None] = {str(column): column for column in range(SIZE)} | {
    "none": None
}


def format_position_command(position: Position) -> str:
    if position.level is not None:
        raise Drop7Error(f"D7P supports only mode 'hardcore', not the position {position.notation}")
    return f"position board {position.board} next {position.disc} rise {position.moves_to_rise}"


def parse_bestmove(words: Sequence[str]) -> int | None:
    """Return the column in the `words` of a `bestmove` line, or None for `bestmove none`."""
    if len(words) < 2 or words[1] not in _BESTMOVE_VALUES:
        raise Drop7Error(f"answered {' '.join(words)[:80]!r}, but a column is a digit from 0 to 6")
    return _BESTMOVE_VALUES[words[1]]


def generate_responses(
    lines: Iterable[str], name: str, select_column: Callable[[Position], int]
) -> Iterator[str]:
    """Yield the responses of a player that calls `select_column`, until `quit`.

    >>> lines = ["position startpos next 4 rise 5", "go"]
    >>> list(generate_responses(lines, "mine", lambda position: 3))
    ['bestmove 3']
    """
    position: Position | None = None
    has_position = False
    for line in lines:
        match line.split():
            case ["position", *words]:
                try:
                    position, has_position = _parse_position_command(words), True
                except Drop7Error as error:
                    yield f"info error {error}"
            case ["go", *_] if not has_position:
                yield "info error no position"
            case ["go", *_]:
                yield f"bestmove {select_column(position) if position else 'none'}"
            case ["isready", *_]:
                yield "readyok"
            case ["d7p", *_]:
                yield f"id name {' '.join(name.split())}"
                yield from ("id family drop7", "id public-information true", "d7pok")
            case ["quit", *_]:
                return
            case [word, *_]:
                yield f"info unknown command {word[:80]}"


def _parse_position_command(words: list[str]) -> Position | None:
    """Parse the `words` after "position". Return the position, or None if no column is legal."""
    if words[:1] == ["startpos"]:
        words = ["board", INITIAL_BOARD_DIGITS, *words[1:]]
    values: dict[str, str] = {}
    for key, value in zip(words[::2], [*words[1::2], ""], strict=False):
        if key not in _KEYS or key in values:
            raise Drop7Error(f"{'repeated' if key in values else 'unknown'} key {key[:80]!r}")
        values[key] = value
    for key in _KEYS:
        if not values.get(key):
            raise Drop7Error(f"missing {key}")
    for key, digits in ("next", "1234567"), ("rise", "12345"):
        if values[key] not in list(digits):
            raise Drop7Error(f"{key} must be from 1 to {digits[-1]}, not {values[key][:80]!r}")
    board = values["board"]
    if len(board) == CELL_COUNT and board.isascii() and board.isdigit() and "0" not in board[:SIZE]:
        return None
    return Position(board, int(values["next"]), int(values["rise"]))
