"""A position: the public state of a game, which is all that a policy receives."""

import re
from dataclasses import dataclass, field

from drop7.errors import Drop7Error, check_int_range
from drop7.game.board import ALL_CELLS, DOWN, SIZE, SOLID, TOP_ROW, Board, matches, pack, unpack
from drop7.game.modes import CLASSIC, FIRST_LEVEL, HARDCORE, MODES, MOVES_PER_RISE, resolve_mode
from drop7.game.move import State
from drop7.jit import kernel

MAX_LEVEL = 100_001  # after the most moves of a game, in levels of one move

_SYMBOLS = str.maketrans("089", ".#*")


def format_board(board: str) -> str:
    """Format 49 digits as seven rows, with `.` for empty, `#` for solid and `*` for cracked."""
    cells = board.translate(_SYMBOLS)
    return "\n".join(" ".join(cells[i : i + SIZE]) for i in range(0, len(cells), SIZE))


@dataclass(frozen=True, slots=True)
class Position:
    """A settled board, the disc to drop, and the moves to the rise, this one included.

    The board is 49 digits, top row first: 0 is empty, 8 solid gray and 9 cracked gray.
    `level` counts from 1 in Classic and Sequence, where `disc` may be 8. In Hardcore it is None.

    >>> position = Position.parse("..5..../8898888 4 3")
    >>> position.heights
    (1, 1, 2, 1, 1, 1, 1)
    """

    board: str
    disc: int
    moves_to_rise: int
    level: int | None = None
    _state: State = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.level is None:
            level, length = FIRST_LEVEL, MODES[CLASSIC].first_level_length
            disc = _check_hardcore_number("the next disc", self.disc, SIZE, SOLID)
            moves_to_rise = _check_hardcore_number(
                "the moves to the rise", self.moves_to_rise, MOVES_PER_RISE, length
            )
        else:  # `Rules.check_position` compares the clock with the rules in use
            level = check_int_range("the level", self.level, FIRST_LEVEL, MAX_LEVEL)
            disc = check_int_range("the next disc", self.disc, 1, SOLID)
            moves_to_rise = check_int_range(
                "the moves to the rise", self.moves_to_rise, 1, MODES[CLASSIC].first_level_length
            )
        state = State(_encode_and_validate(self.board), disc, moves_to_rise, level)
        self._set_fields(self.board, state, self.level is not None)

    def _set_fields(self, board: str, state: State, has_level: bool) -> None:
        object.__setattr__(self, "board", board)
        object.__setattr__(self, "disc", state.disc)
        object.__setattr__(self, "moves_to_rise", state.moves_to_rise)
        object.__setattr__(self, "level", state.level if has_level else None)
        object.__setattr__(self, "_state", state)

    @classmethod
    def parse(
        cls,
        text: str,
        *,
        disc: int | None = None,
        moves_to_rise: int | None = None,
        level: int | None = None,
        mode: str = HARDCORE,
    ) -> Position:
        """Parse a typed position. `disc`, `moves_to_rise` and `level` supply what `text` omits.

        Outside Hardcore, `mode` makes the level required, and a table's "level" column is read.
        """
        # Imported here to keep the parser out of the source digests that key the kernel cache.
        from drop7.game.notation import parse_position

        if not isinstance(text, str):
            raise Drop7Error(f"expected a position as text, not {type(text).__name__}")
        needs_level = resolve_mode(mode) != HARDCORE
        return cls(
            *parse_position(
                text, disc=disc, moves_to_rise=moves_to_rise, level=level, needs_level=needs_level
            )
        )

    @property
    def heights(self) -> tuple[int, ...]:
        return tuple(SIZE - self.board[column::SIZE].count("0") for column in range(SIZE))

    @property
    def legal_columns(self) -> tuple[int, ...]:
        """The columns that are not full, counting from 0."""
        return tuple(column for column in range(SIZE) if self.board[column] == "0")

    @property
    def notation(self) -> str:
        """The position on one line, as `parse` reads it."""
        return f"{self.board} {self.disc} {self.moves_to_rise}{self._format_level()}"

    def _format_level(self) -> str:
        return "" if self.level is None else f" level {self.level}"

    def mirrored(self) -> Position:
        rows = (self.board[i : i + SIZE][::-1] for i in range(0, SIZE * SIZE, SIZE))
        return Position("".join(rows), self.disc, self.moves_to_rise, self.level)

    def __str__(self) -> str:
        numbers = f"next {self.disc} rise {self.moves_to_rise}{self._format_level()}"
        return f"{format_board(self.board)}\n{numbers}"

    def __repr__(self) -> str:
        numbers = f"disc={self.disc}, moves_to_rise={self.moves_to_rise}"
        level = "" if self.level is None else f", level={self.level}"
        return f"Position(board={self.board!r}, {numbers}{level})"


def to_state(position: Position) -> State:
    """Return `position` in the form that kernels take."""
    if not isinstance(position, Position):
        raise Drop7Error(f"expected a Position, not {position!r}; Position.parse reads text")
    return position._state


def from_state(state: State, mode: str = HARDCORE) -> Position:
    """Wrap the `state` of a running game without validation, since a kernel produced it."""
    position = object.__new__(Position)
    position._set_fields(unpack(state.board), state, mode != HARDCORE)
    return position


def _check_hardcore_number(description: str, value: int, maximum: int, classic_maximum: int) -> int:
    """Validate a number of a position without a level, naming the mode if Classic allows it."""
    try:
        return check_int_range(description, value, 1, maximum)
    except Drop7Error as error:
        if not isinstance(value, int) or not maximum < value <= classic_maximum:
            raise
        feature = "a gray to drop" if maximum == SIZE else "a longer level"
        raise Drop7Error(
            f"{error}: {feature} needs mode 'classic' or 'sequence', and the position's level"
        ) from None


def _encode_and_validate(digits: str) -> Board:
    if not isinstance(digits, str) or not re.fullmatch("[0-9]*", digits):
        raise Drop7Error("a board is a string of 49 digits; Position.parse reads other forms")
    if len(digits) != SIZE * SIZE:
        raise Drop7Error(f"a board has 49 cells, but this one has {len(digits)}")
    board = pack(digits)
    discs = board.ones | board.twos | board.fours | board.grays
    if floating_mask := discs & (ALL_CELLS & ~discs) >> DOWN:
        raise Drop7Error(
            f"{_describe_first_disc(digits, floating_mask)} is floating over an empty cell"
        )
    if match_mask := _find_matches(board):
        raise Drop7Error(f"{_describe_first_disc(digits, match_mask)} should already have cleared")
    if discs & TOP_ROW == TOP_ROW:
        raise Drop7Error("the game is over: every column is full")
    return board


def _describe_first_disc(digits: str, cells: int) -> str:
    row, column = divmod((cells & -cells).bit_length() - 1, DOWN)
    code = digits[SIZE * row + column]
    name = "gray" if code in "89" else code
    return f"the {name} in row {row + 1}, column {column + 1} (counting from 1 at the top left)"


@kernel
def _find_matches(board: Board) -> int:
    return matches(board)
