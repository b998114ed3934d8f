"""A game to play move by move."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.errors import Drop7Error, check_int_range
from drop7.game.board import DOWN, SIZE, Board, unpack, write_board
from drop7.game.chance import (
    DEALT_GRAY_ROWS,
    GameChance,
    ScriptedChance,
    SeededChance,
    create_scripted_chance,
    create_sequence_chance,
)
from drop7.game.loop import GameStats, create_empty_stats, create_initial_state, step_game
from drop7.game.modes import SEQUENCE, decode_rules, encode_rules
from drop7.game.move import ALIVE, MAX_WAVES, WAVE_POINTS, State
from drop7.game.position import Position, format_board, from_state
from drop7.game.result import END_REASONS, EndReason, GameResult, create_game_result
from drop7.game.rules import ROW_OPENING, STANDARD_RULES, Rules
from drop7.game.seeds import check_seeds
from drop7.jit import jit, kernel


@dataclass(frozen=True, slots=True)
class Wave:
    """One wave of a move. Boards are 49 digits, and cells are indices into `before`."""

    before: str
    after: str
    cleared: tuple[int, ...]
    opened: tuple[int, ...]
    points: int
    after_rise: bool


@dataclass(frozen=True)
class Move:
    """The result of a move. `column` counts from 0, and `points` includes the bonuses."""

    column: int
    disc: int
    points: int
    clears: int
    reveals: int
    rose: bool
    _steps: list[list[int]] = field(repr=False)

    @property
    def landed_board(self) -> str:
        """The board as the disc lands."""
        return _decode_step_board(self._steps[0])

    @property
    def risen_board(self) -> str | None:
        """The board just after the rise, if there was one."""
        return next((_decode_step_board(step) for step in self._steps[1:] if not step[_WAVE]), None)

    @property
    def board(self) -> str:
        """The board after the whole move."""
        return _decode_step_board(self._steps[-1])

    @cached_property
    def waves(self) -> tuple[Wave, ...]:
        waves, after_rise = [], False
        for previous_step, step in zip(self._steps, self._steps[1:], strict=False):
            wave, cleared_mask, revealed_mask = step[_WAVE:]
            if wave == 0:
                after_rise = True
                continue
            points = cleared_mask.bit_count() * int(WAVE_POINTS[wave])
            boards = _decode_step_board(previous_step), _decode_step_board(step)
            waves.append(
                Wave(
                    *boards,
                    _to_cell_indices(cleared_mask),
                    _to_cell_indices(revealed_mask),
                    points,
                    after_rise,
                )
            )
        return tuple(waves)


class Game:
    """The game of a seed. Every player of that seed is dealt the same discs.

    In Sequence mode every seed gives the same game, and `seed` may be omitted.

    >>> game = Game(seed=0x3DED0000)
    >>> game.position.disc
    7
    >>> game.play(3).points
    0
    """

    seed: int | None

    def __init__(self, seed: int | None = None, rules: Rules = STANDARD_RULES) -> None:
        _check_rules(rules)
        is_sequence = rules.mode == SEQUENCE
        if seed is None and not is_sequence:
            raise Drop7Error(f"a game in mode {rules.mode!r} needs a seed, not None")
        seed = 0 if seed is None else seed
        check_seeds([seed])
        self.seed = int(seed)
        self._init_state(
            create_sequence_chance() if is_sequence else SeededChance(self.seed), rules
        )

    @classmethod
    def scripted(
        cls, discs: Sequence[int], hidden: Sequence[Sequence[int]], rules: Rules = STANDARD_RULES
    ) -> Game:
        """Create a game with no seed, which is truncated after the last of `discs`.

        A disc is a number from 1 to 7, or in Classic -n for a gray that hides n. `hidden[r][c]` is
        the number of the gray that enters column c with rise r, where row 0 is the initial row. A
        move whose rise has no row raises `Drop7Error`.
        """
        _check_rules(rules)
        if rules.mode == SEQUENCE:
            raise Drop7Error("mode 'sequence' has its own discs: use mode 'classic' for a script")
        if rules.opening != ROW_OPENING:
            raise Drop7Error(f"a scripted game has the opening 'row', not {rules.opening!r}")
        if not len(discs) or not len(hidden) or any(len(row) != SIZE for row in hidden):
            raise Drop7Error("a scripted game needs discs, and rows of seven hidden numbers")
        hidden = hidden[: len(discs) // rules.min_level_length + 1]  # each move copies the rows
        rows = [
            [check_int_range("a hidden number", number, 1, SIZE) for number in row]
            for row in hidden
        ]
        chance = create_scripted_chance([_check_script_disc(disc, rules) for disc in discs], rows)
        game = cls.__new__(cls)
        game.seed = None
        game._init_state(chance, replace(rules, cap=min(rules.cap, len(discs))))
        return game

    def _init_state(self, chance: GameChance, rules: Rules) -> None:
        self._rules, self._encoded_rules = rules, encode_rules(rules.to_kernel_rules())
        self._chance = chance
        self._state, self._stats = _start_game(self._encoded_rules, chance)
        self._columns = ""

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def state(self) -> State:
        """The board, disc and clock in the form that kernels take."""
        return self._state

    @property
    def chance(self) -> GameChance:
        """The source of future discs and reveals, for solvers. Do not mutate its arrays."""
        return self._chance

    @property
    def position(self) -> Position:
        """The public state. Raises `Drop7Error` if the game is over."""
        self._check_not_over()
        return from_state(self._state, self._rules.mode)

    @property
    def board(self) -> str:
        """The 49 digits of the board, also when the game is over."""
        return unpack(self._state.board)

    @property
    def next_disc(self) -> int | None:
        """The disc to drop, or None if the game is lost or its script has no more discs."""
        return self._state.disc or None if self._stats.end == ALIVE else None

    @property
    def moves_to_rise(self) -> int:
        """The moves to the rise, including the next move; 0 after a blocked rise."""
        return self._state.moves_to_rise

    @property
    def level(self) -> int:
        """One more than the number of rises that the game has survived."""
        return self._state.level

    @property
    def score(self) -> int:
        return self._stats.score

    @property
    def moves(self) -> int:
        return self._stats.moves

    @property
    def columns(self) -> str:
        """A digit for each move so far, counting from 0."""
        return self._columns

    @property
    def over(self) -> bool:
        return self._stats.end != ALIVE or self._stats.moves >= self._rules.cap

    @property
    def end(self) -> EndReason | None:
        """The cause of the game's end, or None if it is not over."""
        return END_REASONS[self._stats.end] if self.over else None

    def play(self, column: int) -> Move:
        """Drop the disc in `column`, counting from 0."""
        self._check_not_over()
        column = check_int_range("a column (counting from 0)", column, 0, SIZE - 1)
        if any(plane >> column & 1 for plane in self._state.board):
            raise Drop7Error(f"column {column} (counting from 0) is full")

        chance, previous_stats, disc = self._chance, self._stats, self._state.disc
        if isinstance(chance, ScriptedChance):  # copies of this game keep their own hidden numbers
            chance = chance._replace(hidden=chance.hidden.copy())
        steps = np.empty((MAX_WAVES + 3, _WAVE + 3), np.int64)
        state, stats, step_count = _step_and_record(
            self._encoded_rules, self._state, previous_stats, column, chance, steps
        )
        if isinstance(chance, ScriptedChance) and stats.rises >= _count_script_rows(chance):
            raise Drop7Error(f"the script has no hidden numbers for rise {stats.rises}")

        self._chance, self._state, self._stats = chance, state, stats
        self._columns += str(column)
        return Move(
            column,
            disc,
            stats.score - previous_stats.score,
            stats.clears - previous_stats.clears,
            stats.reveals - previous_stats.reveals,
            stats.rises > previous_stats.rises,
            steps[:step_count].tolist(),
        )

    def get_result(self) -> GameResult:
        """Return the result of a seeded game that is over."""
        if self.seed is None or not self.over:
            raise Drop7Error("only a seeded game that is over has a result")
        return create_game_result(self.seed, self._stats, self._columns, {})

    def _check_not_over(self) -> None:
        if self.end:
            raise Drop7Error(f"the game is over ({self.end.replace('_', ' ')})")

    def __repr__(self) -> str:
        return f"<Game seed={self.seed} moves={self.moves} score={self.score} over={self.over}>"

    def __str__(self) -> str:
        text = f"{format_board(self.board)}\ngame over" if self.over else str(self.position)
        return f"{text}\nscore {self.score:,} after {self.moves} moves"


# A step of a move is a row of seven integers: a board, and the wave that led to it with its cells.
_WAVE = len(Board._fields)


def _check_rules(rules: Rules) -> None:
    if not isinstance(rules, Rules):
        raise Drop7Error(f"expected Rules, not {rules!r}")


def _check_script_disc(disc: int, rules: Rules) -> int:
    if isinstance(disc, int | np.integer) and -SIZE <= disc < 0:
        if not rules.gray_share:
            raise Drop7Error(f"disc {disc} is a gray, which {rules!r} does not deal")
        return int(disc)
    return check_int_range("a disc", disc, 1, SIZE)


def _count_script_rows(chance: ScriptedChance) -> int:
    return len(chance.hidden) - DEALT_GRAY_ROWS - 1  # the last row is padding


def _decode_step_board(step: list[int]) -> str:
    return unpack(Board(*step[:_WAVE]))


def _to_cell_indices(bits: int) -> tuple[int, ...]:
    return tuple(bit - bit // DOWN for bit in range(bits.bit_length()) if bits >> bit & 1)


class _StepRecorder(NamedTuple):
    steps: NDArray[np.int64]
    step_count: NDArray[np.int64]  # one element, so that `on_step` can increment it

    @jit
    def on_step(self, board: Board, wave: int, cleared_mask: int, revealed_mask: int) -> None:
        index = self.step_count[0]
        write_board(self.steps, index, board)
        self.steps[index, _WAVE], self.steps[index, _WAVE + 1] = wave, cleared_mask
        self.steps[index, _WAVE + 2] = revealed_mask
        self.step_count[0] += 1


@kernel
def _start_game(encoded_rules: NDArray[np.int64], chance: GameChance) -> tuple[State, GameStats]:
    return create_initial_state(decode_rules(encoded_rules), chance), create_empty_stats()


@kernel
def _step_and_record(
    encoded_rules: NDArray[np.int64],
    state: State,
    stats: GameStats,
    column: int,
    chance: GameChance,
    steps: NDArray[np.int64],
) -> tuple[State, GameStats, int]:
    rules = decode_rules(encoded_rules)
    step_count = steps[-1]  # the last row is never needed for a step
    step_count[0] = 0
    state = chance.prepare_move(state, stats.moves, column)
    state, stats = step_game(rules, state, stats, column, chance, _StepRecorder(steps, step_count))
    return state, stats, step_count[0]
