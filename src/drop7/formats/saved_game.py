"""A saved game: its rules, its seed or script, and its columns."""

import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from drop7.errors import Drop7Error
from drop7.game import Game, Move, Rules
from drop7.game.board import SIZE, SOLID
from drop7.game.chance import SEQUENCE_SCRIPT_DISCS
from drop7.game.modes import SEQUENCE
from drop7.game.rules import ROW_OPENING
from drop7.game.sequence import SEQUENCE_ROWS


class Script(NamedTuple):
    """The discs and hidden numbers of a game, as `Game.scripted` takes them."""

    discs: tuple[int, ...]
    hidden: tuple[tuple[int, ...], ...]

    @classmethod
    def from_iterables(cls, discs: Iterable[int], hidden: Iterable[Iterable[int]]) -> Script:
        return cls(tuple(discs), tuple(map(tuple, hidden)))

    def __repr__(self) -> str:
        return f"<Script of {len(self.discs)} discs and {len(self.hidden)} rows>"


@dataclass(frozen=True, slots=True)
class SavedGame:
    """A game, finished or not. `chance` is its seed or its script; `columns` count from 0.

    >>> SavedGame(Rules(), 7, "3324").replay().moves
    4
    """

    rules: Rules
    chance: int | Script
    columns: str = ""

    def __post_init__(self) -> None:
        if match := re.search("[^0-6]", self.columns):
            raise Drop7Error(
                f"move {match.start() + 1}: a column is a digit from 0 to 6, not {match[0]!r}"
            )

    @property
    def seed(self) -> int | None:
        return None if isinstance(self.chance, Script) else self.chance

    def start(self) -> Game:
        """Return a new game with the same seed or script, before its first move."""
        if isinstance(self.chance, Script):
            return Game.scripted(*self.chance, self.rules)
        return Game(self.chance, self.rules)

    def replay(self) -> Game:
        """Return the game after its last move. The error for an illegal move has its number."""
        game = self.start()
        for _ in play_columns(game, self.columns):
            pass
        return game

    def to_script(self) -> Script:
        """Return the discs that were dropped and the rows that entered, also for a seeded game.

        In a seeded game, a gray that was never revealed is given a 1.
        """
        if self.rules.opening != ROW_OPENING:
            raise Drop7Error(f"a script cannot hold the opening {self.rules.opening!r}")
        is_sequence = self.rules.mode == SEQUENCE
        script = Script(SEQUENCE_SCRIPT_DISCS, SEQUENCE_ROWS) if is_sequence else self.chance
        if isinstance(script, Script):
            game = self.replay()
            return Script.from_iterables(script.discs[: game.moves], script.hidden[: game.level])

        game, discs = self.start(), list[int]()
        events: list[Reveal | GrayDrop] = []
        for move in play_columns(game, self.columns):
            if move.disc == SOLID:
                events.append(GrayDrop(move.column, len(discs)))
            discs.append(move.disc)
            events += _iterate_reveals(move)
        return trace_script(discs, events, game.level)


class Reveal(NamedTuple):
    """The reveal of `number` by a gray that had `grays_above` other grays above it in `column`."""

    column: int
    grays_above: int
    number: int


class GrayDrop(NamedTuple):
    """The drop of a dealt gray in `column`."""

    column: int
    move_index: int


def play_columns(game: Game, columns: str) -> Iterator[Move]:
    """Play each digit of `columns` in `game`, and yield its move."""
    for column in columns:
        try:
            move = game.play(int(column))
        except Drop7Error as error:
            raise Drop7Error(f"move {game.moves + 1}: {error}") from None
        yield move


def trace_script(
    discs: Iterable[int], events: Iterable[Reveal | GrayDrop], row_count: int
) -> Script:
    """Return the script that deals `discs` and gives `events`. Grays keep their column order."""
    numbers = [1 if disc == SOLID else disc for disc in discs]
    signs = [1] * len(numbers)
    hidden = [[1] * SIZE for _ in range(row_count)]
    # For each column, the list and index that hold each gray's number. The top gray is last.
    stacks = [[(row, column) for row in reversed(hidden)] for column in range(SIZE)]
    for event in events:
        if isinstance(event, GrayDrop):
            stacks[event.column].append((numbers, event.move_index))
            signs[event.move_index] = -1
        else:
            target, index = stacks[event.column].pop(-1 - event.grays_above)
            target[index] = event.number
    return Script.from_iterables(map(operator.mul, signs, numbers, strict=True), hidden)


def _iterate_reveals(move: Move) -> Iterator[Reveal]:
    for wave in move.waves if move.reveals else ():
        for cell in wave.opened:
            column = cell % SIZE
            cells_above = range(column, cell, SIZE)
            grays = sum(wave.before[i] in "89" and i not in wave.opened for i in cells_above)
            fall_distance = sum(i > cell and i % SIZE == column for i in wave.cleared)
            yield Reveal(column, grays, int(wave.after[cell + SIZE * fall_distance]))
