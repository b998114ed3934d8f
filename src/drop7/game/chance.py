"""Sources of chance: the discs that a game deals, and the numbers that its grays reveal."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import (
    DOWN,
    LEFT_COLUMN,
    SIZE,
    SOLID,
    Board,
    height,
    matches,
    with_number,
    without,
)
from drop7.game.modes import KernelRules, get_disc_quantile
from drop7.game.move import RevealSampler, State, drop_disc
from drop7.game.random import (
    HASH_MULTIPLIER_A,
    HASH_MULTIPLIER_B,
    generate_mulberry32,
    hash_uint32,
    sample_stratified,
    to_disc_number,
)
from drop7.game.sequence import SEQUENCE_DISCS, SEQUENCE_NUMBERS, SEQUENCE_ROWS
from drop7.jit import jit, kernel
from drop7.jit.bits import popcount

# Domain-separation tags for the streams of one seed: NEXT, REVL and DISC in ASCII.
NEXT_TAG, REVEAL_TAG, DISC_TAG = 0x4E455854, 0x5245564C, 0x44495343
_OPENING_TAG = 0x4F50454E  # OPEN

_MIN_SCATTER_DISCS, _MAX_SCATTER_DISCS = 11, 21

DEALT_GRAY_ROWS = SIZE
"""The number of rows at the top of `ScriptedChance.hidden` that hold dealt grays."""


class ChanceSource(Protocol):
    """The chance source of a game or a rollout. `move_index` counts from 0."""

    def draw_disc(self, rules: KernelRules, move_index: int) -> int:
        """Return the disc to drop in move `move_index`."""

    def get_reveal_sampler(self, move_index: int) -> RevealSampler:
        """Return the sampler of the numbers that move `move_index` reveals."""


class GameChance(ChanceSource, Protocol):
    """The chance source of a whole game, which may be scripted."""

    def draw_initial_board(self, rules: KernelRules) -> Board:
        """Return the board before the first move."""

    def prepare_move(self, state: State, move_index: int, column: int) -> State:
        """Record the drop of `state.disc` in `column`, and return the state for `step_game`."""


class IndependentSampler(NamedTuple):
    """Independent reveals, from the Mulberry32 generator with the initial `state`."""

    state: int

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        return to_disc_number(generate_mulberry32(self.state, event + 1))


class SeededChance(NamedTuple):
    """The chance source of the game with a 32-bit `seed`."""

    seed: int

    @jit
    def draw_initial_board(self, rules: KernelRules) -> Board:
        if rules.has_scatter_opening:
            return _generate_scatter_board(rules, hash_uint32(self.seed ^ _OPENING_TAG))
        return rules.initial_board

    @jit
    def prepare_move(self, state: State, move_index: int, column: int) -> State:
        return state

    @jit
    def draw_disc(self, rules: KernelRules, move_index: int) -> int:
        bits = hash_uint32(self.seed ^ (move_index + 1) * HASH_MULTIPLIER_A ^ NEXT_TAG)
        if not rules.gray_probability:
            return to_disc_number(bits)  # the same disc, without the latency of floating point
        return get_disc_quantile(rules, bits / 2**32)

    @jit
    def get_reveal_sampler(self, move_index: int) -> IndependentSampler:
        return IndependentSampler(
            hash_uint32(self.seed ^ (move_index + 1) * HASH_MULTIPLIER_B ^ REVEAL_TAG)
        )


@kernel
def _generate_scatter_board(rules: KernelRules, generator_state: int) -> Board:
    """Drop random discs in random columns, filling none, and redraw each number that matches."""
    choice_count = _MAX_SCATTER_DISCS - _MIN_SCATTER_DISCS + 1
    remaining_count = _MIN_SCATTER_DISCS + (
        choice_count * generate_mulberry32(generator_state, 1) >> 32
    )
    board, index = Board(0, 0, 0, 0), 2
    while remaining_count:
        column = SIZE * generate_mulberry32(generator_state, index) >> 32
        uniform = generate_mulberry32(generator_state, index + 1) / 2**32
        index += 2
        if height(board, column) < SIZE - 1:
            board = drop_disc(board, column, get_disc_quantile(rules, uniform))
            remaining_count -= 1
    while True:  # at most two numbers match in a cell, so this terminates
        match_mask = matches(board)
        if not match_mask:
            return board
        cell_mask = match_mask & -match_mask
        number = to_disc_number(generate_mulberry32(generator_state, index))
        board = with_number(without(board, cell_mask), cell_mask, number)
        index += 1


class StratifiedSampler(NamedTuple):
    """Stratified reveals: over `sample_count` samples, each event covers 1 to 7 evenly."""

    seed: int
    sample_index: int
    sample_count: int
    first_event: int

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        return sample_stratified(
            self.seed, self.first_event + event, self.sample_index, self.sample_count
        )


class ScriptedChance(NamedTuple):
    """The chance source of a game whose discs and hidden numbers are fixed in advance.

    `discs` holds numbers from 1 to 7, or -n for a gray that hides n. The nonzero items of
    `hidden[:, c]` are the numbers of the grays in column c from the top, and then those of future
    rises. Playing mutates `hidden`. The move with the index `no_rise_move` causes no rise.
    """

    discs: NDArray[np.int8]
    hidden: NDArray[np.int8]
    no_rise_move: int

    @jit
    def draw_initial_board(self, rules: KernelRules) -> Board:
        return rules.initial_board

    @jit
    def prepare_move(self, state: State, move_index: int, column: int) -> State:
        # Insert a dealt gray's number at row 0, shifting others down to the first free row. A
        # legal column has fewer than `DEALT_GRAY_ROWS` grays, so there is one.
        number, row = -np.int64(self.discs[move_index]), 0
        while number > 0:
            displaced_number = np.int64(self.hidden[row, column])
            self.hidden[row, column] = number
            number, row = displaced_number, row + 1
        moves_to_rise = state.moves_to_rise + (move_index == self.no_rise_move)
        return State(state.board, state.disc, moves_to_rise, state.level)

    @jit
    def draw_disc(self, rules: KernelRules, move_index: int) -> int:
        disc = int(np.int64(self.discs[move_index])) if move_index < len(self.discs) else 0
        return SOLID if disc < 0 else disc

    @jit
    def get_reveal_sampler(self, move_index: int) -> RevealSampler:
        return self

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        # Grays keep their order within a column, so a gray's rank from the top identifies it.
        column = cell % DOWN
        grays_above = popcount(board.grays & LEFT_COLUMN << column & (1 << cell) - 1)
        row = -1
        while grays_above >= 0:
            row += 1
            grays_above -= self.hidden[row, column] != 0
        number = int(np.int64(self.hidden[row, column]))
        self.hidden[row, column] = 0
        return number


def create_scripted_chance(
    discs: Sequence[int], rows: Sequence[Sequence[int]], no_rise_move: int = -1
) -> ScriptedChance:
    """Create the chance source of validated `discs` and `rows`, whose first is the initial row."""
    padding_row = [1] * SIZE  # read by a move that is then rejected for having no row
    hidden = np.array([*[[0] * SIZE] * DEALT_GRAY_ROWS, *rows, padding_row], np.int8)
    return ScriptedChance(np.array(discs, np.int8), hidden, no_rise_move)


SEQUENCE_SCRIPT_DISCS = tuple(
    -number if disc == SOLID else number
    for disc, number in zip(SEQUENCE_DISCS, SEQUENCE_NUMBERS, strict=True)
)
"""The discs of Sequence mode, encoded as in `ScriptedChance.discs`."""


def create_sequence_chance() -> ScriptedChance:
    """Create the chance source of Sequence mode, whose transcript has no row for the last rise."""
    return create_scripted_chance(SEQUENCE_SCRIPT_DISCS, SEQUENCE_ROWS, len(SEQUENCE_DISCS) - 1)
