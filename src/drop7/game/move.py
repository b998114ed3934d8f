"""One move: the only implementation, shared by games, searches, rollouts and animations."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from drop7.game.board import (
    DOWN,
    LEFT_COLUMN,
    SOLID,
    TOP_ROW,
    Board,
    landing_cells,
    legal_columns,
    matches,
    occupied,
    risen,
    settled,
    with_number,
    without,
)
from drop7.game.modes import KernelRules, RiseClock, encode_clock, start_level
from drop7.jit import jit
from drop7.jit.bits import count_trailing_zeros, popcount

BOARD_CLEAR_BONUS = 70_000
MAX_WAVES = 56  # each wave removes a disc, and a move involves at most 49 plus a rising row
WAVE_POINTS = np.array([math.isqrt(49 * wave**5) for wave in range(MAX_WAVES + 1)])

ALIVE, BLOCKED_RISE, FULL_BOARD = 0, 1, 2


class State(NamedTuple):
    """A position in the form that kernels take. `level` counts from 1."""

    board: Board
    disc: int
    moves_to_rise: int
    level: int


@jit
def create_state(board: Board, disc: int, clock: RiseClock) -> State:
    return State(board, disc, clock.moves_to_rise, clock.level)


@jit
def get_clock(state: State) -> RiseClock:
    return RiseClock(state.moves_to_rise, state.level)


@jit
def replace_board(state: State, board: Board) -> State:
    return State(board, state.disc, state.moves_to_rise, state.level)


@jit
def get_state_key(rules: KernelRules, state: State) -> int:
    """Pack all of `state` but its board into an integer, to pass to `board_hash` as its salt.

    States have equal keys only if they have the same future on the same board. Hardcore uses bits
    0 to 5 alone, which seed the selective search and the `random` policy and so must not change.
    Bits 6 to 47 are always clear, for a caller's own seed.
    """
    encoded_clock = encode_clock(rules, get_clock(state))
    high_bits = encoded_clock >> 3 << 1 | state.disc >> 3
    return high_bits << 48 | (state.disc & 7) << 3 | encoded_clock & 7


class RevealSampler(Protocol):
    """The source of the numbers of the grays that one move reveals."""

    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        """Return the number of the gray in `cell`. `event` counts this move's earlier reveals."""


class MoveObserver(Protocol):
    """An observer of each step of a move."""

    def on_step(self, board: Board, wave: int, cleared_mask: int, revealed_mask: int) -> None:
        """Receive the board after a landing or a rise (`wave` is 0), or after a wave's gravity.

        `cleared_mask` and `revealed_mask` are masks of cells on the board before the wave.
        """


class NullObserver(NamedTuple):
    @jit
    def on_step(self, board: Board, wave: int, cleared_mask: int, revealed_mask: int) -> None:
        pass


class Transition(NamedTuple):
    """The result of a move, before the next disc is dealt.

    `end` is `ALIVE` or the cause of the loss. After a blocked rise, `rose` is false and
    `clock.moves_to_rise` is 0.
    """

    board: Board
    clock: RiseClock
    points: int
    clears: int
    reveals: int
    waves: int
    board_clears: int
    rose: bool
    end: int


@jit
def apply_move(
    rules: KernelRules, state: State, column: int, sampler: RevealSampler, observer: MoveObserver
) -> Transition:
    """Drop `state.disc` in the legal `column`, and resolve the waves and any rise."""
    board = drop_disc(state.board, column, state.disc)
    observer.on_step(board, 0, 0, 0)
    clock = RiseClock(state.moves_to_rise - 1, state.level)
    points = clear_count = reveal_count = wave_count = board_clear_count = 0
    has_risen, end = False, ALIVE

    while True:  # once for the drop, and once more after a rise
        while True:
            cleared_mask = matches(board)
            if not cleared_mask:
                break
            wave_count += 1
            clear_count += popcount(cleared_mask)
            points += popcount(cleared_mask) * WAVE_POINTS[wave_count]
            board, revealed_mask = _apply_wave(board, cleared_mask, sampler, reveal_count)
            reveal_count += popcount(revealed_mask)
            observer.on_step(board, wave_count, cleared_mask, revealed_mask)
        if not occupied(board):
            points += BOARD_CLEAR_BONUS
            board_clear_count += 1

        if clock.moves_to_rise > 0:
            break
        if occupied(board) & TOP_ROW:
            points += rules.blocked_rise_bonus
            end = BLOCKED_RISE
            break
        board = risen(board)
        observer.on_step(board, 0, 0, 0)
        points += rules.rise_bonus
        has_risen, clock = True, start_level(rules, clock.level + 1)

    if end == ALIVE and not legal_columns(board):
        end = FULL_BOARD
    return Transition(
        board,
        clock,
        points,
        clear_count,
        reveal_count,
        wave_count,
        board_clear_count,
        has_risen,
        end,
    )


@jit
def drop_disc(board: Board, column: int, disc: int) -> Board:
    """Put `disc`, a number or `SOLID`, in the lowest empty cell of `column`."""
    cell_mask = landing_cells(board) & LEFT_COLUMN << column
    if disc == SOLID:
        return Board(board.ones, board.twos, board.fours, board.grays | cell_mask)
    return with_number(board, cell_mask, disc)


@jit
def find_gray_hits(board: Board, cleared_mask: int) -> tuple[int, int]:
    """Return the mask of the grays next to `cleared_mask`, and of those that it reveals."""
    left, right, mask_above, mask_below = (
        cleared_mask >> 1,
        cleared_mask << 1,
        cleared_mask >> DOWN,
        cleared_mask << DOWN,
    )
    hit = (left | right | mask_above | mask_below) & board.grays
    hit_twice = left & right | mask_above & mask_below | (left | right) & (mask_above | mask_below)
    revealed_mask = hit & (hit_twice | board.ones)  # a cracked gray has its ones bit set
    return hit, revealed_mask


@jit
def _apply_wave(
    board: Board, cleared_mask: int, sampler: RevealSampler, event: int
) -> tuple[Board, int]:
    """Hit the neighbours of `cleared_mask` and remove it. Return the board and revealed cells."""
    hit, revealed_mask = find_gray_hits(board, cleared_mask)
    board = Board(board.ones | hit, board.twos, board.fours, board.grays)
    pending_mask = revealed_mask
    while pending_mask:
        cell_mask = pending_mask & -pending_mask
        number = sampler.reveal_number(event, board, count_trailing_zeros(pending_mask))
        board = with_number(without(board, cell_mask), cell_mask, number)
        pending_mask ^= cell_mask
        event += 1
    return settled(without(board, cleared_mask), cleared_mask), revealed_mask
