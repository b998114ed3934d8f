"""A game's future as a table, and the move that reads it. Grays have known hidden numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.game import Game
from drop7.game.board import DOWN, LEFT_COLUMN, SIZE, SOLID, Board
from drop7.game.chance import DEALT_GRAY_ROWS, IndependentSampler, ScriptedChance, SeededChance
from drop7.game.modes import KernelRules, compute_level_length, decode_rules, encode_rules
from drop7.game.move import NullObserver, State, Transition, apply_move
from drop7.jit import Struct, jit, kernel
from drop7.jit.bits import popcount

DIGIT_BITS = 4
SCRIPTED = -1
NO_DISC = 0
ROW_SIZE = 8

MOVE_DTYPE = np.dtype(
    [
        ("disc", np.int64),
        ("hidden_number", np.int64),  # of a gray `disc`
        ("moves_to_rise", np.int64),
        ("reveal_state", np.int64),  # of an `IndependentSampler`, or `SCRIPTED`
        ("next_row", np.int64),  # after a rise: the following rise's hidden numbers, one per digit
        ("next_target", np.int64),  # the index of the next move that rises or ends the game
    ]
)

type Schedule = NDArray[np.void]
"""One `MOVE_DTYPE` record for each remaining move."""

type HiddenStacks = NDArray[np.uint32]
"""`[board_count, ROW_SIZE]`: the hidden numbers of each column's grays, one per hexadecimal digit.

The top gray is the lowest digit, and the gray of the next rise follows the bottom one. The last
element is padding. In a seeded game all elements are 0.
"""


def create_schedule(game: Game) -> Schedule:
    """Tabulate the moves that remain in `game`, up to its cap or the end of its script."""
    rules, chance = game.rules.to_kernel_rules(), game.chance
    schedule = np.zeros(0 if game.over else game.rules.cap - game.moves, MOVE_DTYPE)
    moves_to_rise_values, level = list(range(game.moves_to_rise, 0, -1)), game.level
    while len(moves_to_rise_values) < len(schedule):
        level += 1
        moves_to_rise_values += range(compute_level_length(rules, level), 0, -1)
    schedule["moves_to_rise"] = moves_to_rise_values[: len(schedule)]

    if isinstance(chance, ScriptedChance):
        schedule = _fill_scripted_moves(schedule, chance, game)
    else:
        assert isinstance(chance, SeededChance)
        _fill_seeded_moves(encode_rules(rules), chance, game.moves, schedule)

    if len(schedule):
        targets = list_targets(schedule)
        next_target_indices = np.searchsorted(targets, np.arange(len(schedule)), "right")
        schedule["next_target"] = targets[np.minimum(next_target_indices, len(targets) - 1)]
    return schedule


def list_targets(schedule: Schedule) -> NDArray[np.int64]:
    """Return the indices of the moves that rise, and of the last move."""
    return np.append(np.flatnonzero(schedule["moves_to_rise"][:-1] == 1), len(schedule) - 1)


def create_hidden_stacks(game: Game) -> HiddenStacks:
    """Return the stacks of the current board of `game`, as an array of one row."""
    stacks = np.zeros((1, ROW_SIZE), np.uint32)
    if isinstance(game.chance, ScriptedChance):
        columns = game.chance.hidden[: DEALT_GRAY_ROWS + game.level + 1].T
        stacks[0, :SIZE] = [_pack_digits(column[column > 0]) for column in columns]
    return stacks


def _pack_digits(numbers: Iterable[int]) -> int:
    return sum(int(number) << DIGIT_BITS * index for index, number in enumerate(numbers))


def _fill_scripted_moves(schedule: Schedule, chance: ScriptedChance, game: Game) -> Schedule:
    """Fill `schedule`, and return its moves before the first rise that has no row."""
    move_indices = np.arange(len(schedule)) + game.moves
    discs = chance.discs[move_indices]
    schedule["disc"] = np.where(discs < 0, SOLID, discs)
    schedule["hidden_number"] = np.abs(discs)
    schedule["reveal_state"] = SCRIPTED
    schedule["moves_to_rise"] += move_indices == chance.no_rise_move

    rows = chance.hidden[DEALT_GRAY_ROWS + game.level :]  # the last one is padding
    for rise, index in enumerate(np.flatnonzero(schedule["moves_to_rise"] == 1), 1):
        if rise == len(rows):
            return schedule[:index]
        schedule["next_row"][index] = _pack_digits(rows[rise])
    return schedule


@kernel
def _fill_seeded_moves(
    encoded_rules: NDArray[np.int64], chance: SeededChance, first_move: int, schedule: Schedule
) -> None:
    for index in range(len(schedule)):
        schedule[index]["disc"] = chance.draw_disc(decode_rules(encoded_rules), first_move + index)
        schedule[index]["reveal_state"] = chance.get_reveal_sampler(first_move + index).state


class _KnownSampler(NamedTuple):
    """Reveals from `stacks[stack_index]`, which it updates, or from a seed's `reveal_state`."""

    stacks: HiddenStacks
    stack_index: int
    reveal_state: int

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        if self.reveal_state != SCRIPTED:
            return IndependentSampler(self.reveal_state).reveal_number(event, board, cell)
        column = cell & DOWN - 1
        shift = DIGIT_BITS * popcount(board.grays & LEFT_COLUMN << column & (1 << cell) - 1)
        stack = np.int64(self.stacks[self.stack_index, column])
        mask_above = (1 << shift) - 1
        self.stacks[self.stack_index, column] = (
            stack & mask_above | stack >> DIGIT_BITS & ~mask_above
        )
        return int(stack >> shift & 7)


@jit
def apply_scheduled_move(
    rules: KernelRules,
    move: Struct,
    board: Board,
    disc: int,
    column: int,
    stacks: HiddenStacks,
    index: int,
) -> Transition:
    """Drop `disc`, which is `move`'s or `NO_DISC`, and update `stacks[index]`.

    Call `append_next_row` before playing on from a rise.
    """
    if disc == SOLID:
        stacks[index, column] = stacks[index, column] << DIGIT_BITS | move["hidden_number"]
    state = State(board, disc, move["moves_to_rise"], 1)  # the schedule replaces the level
    sampler = _KnownSampler(stacks, index, move["reveal_state"])
    return apply_move(rules, state, column, sampler, NullObserver())


@jit
def append_next_row(move: Struct, board: Board, stacks: HiddenStacks, index: int) -> None:
    """Add the next rising row to `stacks[index]`, after `move` rose and left `board`."""
    for column in range(SIZE):
        number = move["next_row"] >> DIGIT_BITS * column & 7
        gray_count = popcount(board.grays & LEFT_COLUMN << column)
        stacks[index, column] |= number << DIGIT_BITS * gray_count
