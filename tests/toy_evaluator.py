"""An evaluator from outside the package, and its exact values by plain expectimax."""

from typing import NamedTuple

import numpy as np
import reference

from drop7.evaluators.base import EvaluatorFactory
from drop7.game.board import occupied, read_board
from drop7.jit import jit
from drop7.jit.bits import popcount

RISE_BONUS = 500
UNIFORM_DISCS = dict.fromkeys(range(1, 8), 1 / 7)


class EmptyCellEvaluator(NamedTuple):
    """Counts the empty cells, the moves to the rise, the next disc and the points."""

    point_weight: float

    @jit
    def evaluate_boards(self, boards, clock, values):
        for i in range(len(boards)):
            values[i] = 49 - popcount(occupied(read_board(boards, i))) + clock.moves_to_rise

    @jit
    def condition_on_disc(self, value, board, disc):
        return value + disc

    @jit
    def backup_value(self, points, value):
        return self.point_weight * points + value

    @jit
    def get_terminal_value(self):
        return -100.0

    @jit
    def get_error_scale(self, value):
        return 1.0

    @jit
    def to_display_value(self, value):
        return value + 1000


class EmptyCellFactory(EvaluatorFactory):
    unit = "cells"

    def __init__(self, point_weight=0.01):
        self.point_weight = point_weight

    def create_kernel(self, rules):
        return EmptyCellEvaluator(self.point_weight)

    def get_identity(self):
        return self.point_weight


class TooManyRevealsError(Exception):
    pass


def compute_exact_values(board, disc, moves_to_rise, depth, discs=UNIFORM_DISCS, level_length=5):
    """Return the displayed values of the default factory, if no move reveals two grays.

    `discs` maps each disc to its probability. `level_length` is that of the next level.
    """

    def apply_move(column, number):
        def reveal(index):
            if index:
                raise TooManyRevealsError
            return number

        return reference.apply_move(board, disc, moves_to_rise, column, RISE_BONUS, reveal)

    def evaluate(child, _moves_to_rise, points, _waves, terminated):
        if terminated:
            return 1000 + 0.01 * points - 100
        next_moves_to_rise = moves_to_rise - 1 or level_length
        if depth == 1:
            mean_disc = sum(disc * probability for disc, probability in discs.items())
            return (
                1000
                + 0.01 * points
                + reference.to_digits(child).count("0")
                + next_moves_to_rise
                + mean_disc
            )
        return 0.01 * points + sum(
            probability
            * max(
                compute_exact_values(
                    child, disc, next_moves_to_rise, depth - 1, discs, level_length
                )
            )
            for disc, probability in discs.items()
        )

    def compute_q_value(column):
        has_reveal = any(revealed_cells for _, revealed_cells in apply_move(column, 1)[3])
        numbers = range(1, 8 if has_reveal else 2)
        return np.mean([evaluate(*apply_move(column, number)) for number in numbers])

    return [-np.inf if board[0][column] else compute_q_value(column) for column in range(7)]
