"""The kernel side of a user's evaluator."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.errors import KernelError
from drop7.evaluators.base import ValueArray
from drop7.game.board import Board, BoardArray, read_board, write_board
from drop7.game.modes import RiseClock
from drop7.jit import jit
from drop7.plugins.compiler import call_user_function

MAX_ABSOLUTE_VALUE = 1e15  # a sum of larger values could overflow to `NO_VALUE`


class UserEvaluation(NamedTuple):
    """A `StaticEvaluation` that calls the compiled function at `address` for each board."""

    address: int
    error_state: NDArray[np.int64]  # row 0: the board of the failed call; row 1: its moves_to_rise

    @jit
    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None:
        for i in range(len(boards)):
            board = read_board(boards, i)
            ones, twos, fours, grays = board
            values[i] = call_user_function(
                self.address, ones, twos, fours, grays, clock.moves_to_rise
            )
            if not abs(values[i]) <= MAX_ABSOLUTE_VALUE:
                write_board(self.error_state, 0, board)
                self.error_state[1, 0] = clock.moves_to_rise
                raise KernelError("your evaluator failed")

    @jit
    def condition_on_disc(self, value: float, board: Board, disc: int) -> float:
        return value
