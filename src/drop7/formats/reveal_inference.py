"""Infer a game's hidden numbers from the board and the points after each move.

A gray that opens and clears within one move never shows its number, so a backtracking search
enumerates hypotheses until one is consistent. If several are, they give the same boards and scores.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drop7.errors import Drop7Error
from drop7.formats.saved_game import Reveal, Script, trace_script
from drop7.game.board import (
    CRACKED,
    DOWN,
    LEFT_COLUMN,
    SIZE,
    SOLID,
    Board,
    code_at,
    legal_columns,
    occupied,
    pack,
    same_board,
)
from drop7.game.modes import FIRST_LEVEL, KernelRules, RiseClock
from drop7.game.move import ALIVE, MAX_WAVES, WAVE_POINTS, State, apply_move, get_clock
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.bits import popcount

MAX_HYPOTHESES = 5_000_000  # for a whole game, besides those below: a few seconds
HYPOTHESES_PER_MOVE = 1_000

_MAX_REVEALS = SIZE * (SIZE + 1)
_SOLVED, _NO_SOLUTION, _FULL_COLUMN, _LIMIT_REACHED = range(4)
_ERROR_MESSAGES = {
    _NO_SOLUTION: "no hidden numbers lead to this 'board' and 'score'",
    _FULL_COLUMN: "the 'column' is full",
    _LIMIT_REACHED: "found no hidden numbers for this 'board' and 'score', "
    "so the round's file is needed",
}


class ObservedMove(NamedTuple):
    """A move and its observed result. `waves` is -1 if unknown."""

    disc: int
    column: int
    board: str
    points: int
    waves: int


def infer_script(observations: Sequence[ObservedMove], rules: KernelRules) -> Script:
    """Return a script under which each move has the result in `observations`."""
    scratch = allocate_struct(
        reveals=(np.int64, (_MAX_REVEALS, len(Reveal._fields))),
        dependency_counts=(np.int64, SIZE),
        reveal_count=np.int64,
        conflict_length=np.int64,
        rise_countdown=np.int64,
        points=np.int64,
        remaining_hypotheses=np.int64,
    )
    scratch["remaining_hypotheses"] = MAX_HYPOTHESES
    reveals: list[Reveal] = []
    board, clock, end = rules.initial_board, RiseClock(rules.first_level_length, FIRST_LEVEL), ALIVE
    for number, observation in enumerate(observations, 1):
        if end != ALIVE:
            raise Drop7Error(f"move {number}: the game is over")
        scratch["remaining_hypotheses"] += HYPOTHESES_PER_MOVE
        state, board = State(board, observation.disc, *clock), pack(observation.board)
        hypothesis = _RevealHypothesis(board, observation.points, observation.waves, rules, scratch)
        status, clock, end = _search_reveals(hypothesis, state, observation.column)
        if status != _SOLVED:
            raise Drop7Error(f"move {number}: {_ERROR_MESSAGES[status]}")
        reveals += map(Reveal._make, scratch["reveals"][: scratch["reveal_count"]].tolist())
    row_count = len(observations) // rules.min_level_length + 1
    return trace_script((observation.disc for observation in observations), reveals, row_count)


_NUMBER = Reveal._fields.index("number")


class _RevealHypothesis(NamedTuple):
    """A reveal sampler and move observer that detects the earliest conflict with `target`.

    `conflict_length` is the length of the shortest prefix of the reveals known to refute it.
    `dependency_counts` has the number of reveals that have affected each column.
    """

    target: Board
    points: int
    waves: int
    rules: KernelRules
    scratch: Struct

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        scratch, column = self.scratch, cell % DOWN
        scratch.reveals[event, 0] = column
        scratch.reveals[event, 1] = popcount(board.grays & LEFT_COLUMN << column & (1 << cell) - 1)
        scratch.reveal_count = scratch.dependency_counts[column] = event + 1
        return int(scratch.reveals[event, _NUMBER])

    @jit
    def on_step(self, board: Board, wave: int, cleared_mask: int, revealed_mask: int) -> None:
        scratch = self.scratch
        if wave == 0:  # the landing, and then the rise
            scratch.rise_countdown -= 1
        scratch.points += popcount(cleared_mask) * WAVE_POINTS[wave]
        if wave > 0 and not self.is_score_reachable(board, wave):
            scratch.conflict_length = min(
                scratch.conflict_length, scratch.reveal_count - popcount(revealed_mask)
            )
        for column in range(SIZE):
            if scratch.dependency_counts[
                column
            ] < scratch.conflict_length and not _can_reach_column(
                board, self.target, column, scratch.rise_countdown > 0
            ):
                scratch.conflict_length = scratch.dependency_counts[column]
        scratch.dependency_counts[:] = scratch.reveal_count

    @jit
    def is_score_reachable(self, board: Board, wave: int) -> bool:
        """Whether the discs that must still clear can score the remaining points."""
        discs = popcount(occupied(board)) - popcount(occupied(self.target))
        rise = self.scratch.rise_countdown
        if rise > 0 or not occupied(self.target):  # the bonuses are unknown
            return bool(self.scratch.points <= self.points)
        remaining_points = (
            self.points - self.scratch.points - (self.rules.rise_bonus if rise == 0 else 0)
        )
        last_wave = self.waves if 0 <= self.waves < MAX_WAVES else MAX_WAVES
        min_disc_points = WAVE_POINTS[min(wave + 1, MAX_WAVES)]
        return bool(discs * min_disc_points <= remaining_points <= discs * WAVE_POINTS[last_wave])


@jit
def _can_reach_column(board: Board, target: Board, column: int, is_rise_pending: bool) -> bool:
    """Whether clears, cracks and reveals could transform `column` of `board` into `target`'s."""
    row = SIZE if is_rise_pending else SIZE - 1
    for target_row in range(SIZE - 1, -1, -1):
        expected_code = code_at(target, DOWN * target_row + column)
        while expected_code:
            if row < 0:
                return False
            code = SOLID if row == SIZE else code_at(board, DOWN * row + column)
            row -= 1
            if code in (expected_code, SOLID) or (code == CRACKED and expected_code != SOLID):
                break
    return True


@kernel
def _search_reveals(
    hypothesis: _RevealHypothesis, state: State, column: int
) -> tuple[int, RiseClock, int]:
    """Enumerate the reveals in lexicographic order. Return a status, the rise clock and the end."""
    if not legal_columns(state.board) >> column & 1:
        return _FULL_COLUMN, get_clock(state), ALIVE
    scratch = hypothesis.scratch
    scratch.reveals[:, _NUMBER] = 1
    while scratch.remaining_hypotheses > 0:
        scratch.remaining_hypotheses -= 1
        scratch.reveal_count, scratch.points, scratch.conflict_length = 0, 0, _MAX_REVEALS
        scratch.dependency_counts[:] = 0
        scratch.rise_countdown = 2 if state.moves_to_rise == 1 else 0
        move = apply_move(hypothesis.rules, state, column, hypothesis, hypothesis)
        is_consistent = (
            same_board(move.board, hypothesis.target) and move.points == hypothesis.points
        )
        if is_consistent and hypothesis.waves in (-1, move.waves):
            return _SOLVED, move.clock, move.end

        event = min(scratch.conflict_length, scratch.reveal_count) - 1
        while event >= 0 and scratch.reveals[event, _NUMBER] == SIZE:
            event -= 1
        if event < 0:
            return _NO_SOLUTION, get_clock(state), ALIVE
        scratch.reveals[event, _NUMBER] += 1
        scratch.reveals[event + 1 :, _NUMBER] = 1
    return _LIMIT_REACHED, get_clock(state), ALIVE
