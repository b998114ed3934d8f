"""An `Evaluator` in undiscounted points, around a static evaluation function."""

from typing import NamedTuple, Protocol

from drop7.evaluators.base import ValueArray
from drop7.game.board import Board, BoardArray
from drop7.game.modes import RiseClock
from drop7.jit import jit

_ERROR_SCALE = 1_000.0  # points


class StaticEvaluation(Protocol):
    """The two methods of `Evaluator` that depend on the board."""

    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None: ...

    def condition_on_disc(self, value: float, board: Board, disc: int) -> float: ...


class PointsEvaluator(NamedTuple):
    function: StaticEvaluation
    terminal_value: float

    @jit
    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None:
        self.function.evaluate_boards(boards, clock, values)

    @jit
    def condition_on_disc(self, value: float, board: Board, disc: int) -> float:
        return self.function.condition_on_disc(value, board, disc)

    @jit
    def backup_value(self, points: float, value: float) -> float:
        return points + value

    @jit
    def get_terminal_value(self) -> float:
        return self.terminal_value

    @jit
    def get_error_scale(self, value: float) -> float:
        return _ERROR_SCALE

    @jit
    def to_display_value(self, value: float) -> float:
        return value
