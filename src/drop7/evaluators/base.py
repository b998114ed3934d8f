"""The evaluator interface: a kernel-side `Evaluator`, and the factory that creates it."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import Board, BoardArray
from drop7.game.modes import RiseClock
from drop7.jit import jit
from drop7.jit.source_digest import compute_digest

if TYPE_CHECKING:  # at run time, these would enter the source digest of every search kernel
    from drop7.errors import Drop7Error
    from drop7.game import Position, Rules

type ValueArray = NDArray[np.float64]


class Evaluator(Protocol):
    """A named tuple with these compiled methods, and the scratch space of one thread.

    Values are in the evaluator's own units. Searches only average and compare them, and account
    for points through `backup_value` alone.
    """

    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None:
        """Write the value of each row of `boards`, before its next disc is known, to `values`.

        Adjacent rows tend to be similar, but a value must depend only on its board and `clock`.
        """

    def condition_on_disc(self, value: float, board: Board, disc: int) -> float:
        """Return the value of `board` given its next `disc`, from its `value` by
        `evaluate_boards`.
        """

    def backup_value(self, points: float, value: float) -> float:
        """Return the value of a move that scores `points` and reaches a state with `value`.

        It must be affine in `value`, since searches apply it to means.
        """

    def get_terminal_value(self) -> float:
        """Return the value of a lost game."""

    def get_error_scale(self, value: float) -> float:
        """Return the typical change in `value` from one more ply: the unit of pruning margins."""

    def to_display_value(self, value: float) -> float:
        """Convert the `value` of a move to `EvaluatorFactory.unit`. It must be non-decreasing."""


class ActionPrior(Protocol):
    """Predictions with which the selective search evaluates fewer afterstates.

    An *action mask* has a byte for each disc, with a bit for each column.
    """

    def select_actions(
        self, board: Board, clock: RiseClock, action_mask: int, margin: float
    ) -> int:
        """Return the mask of the actions to evaluate, to find the best for each disc of
        `action_mask`.

        It keeps those predicted to be within `margin` error scales of their disc's best. Without
        a `get_disc_advantage`, it must add all actions of the other discs.
        """

    def get_disc_advantage(self, board: Board, clock: RiseClock, action_mask: int) -> float:
        """Return the predicted mean value of `board` over the discs of `action_mask`, less that
        over all discs.
        """


class UniformPrior(NamedTuple):
    """The prior of an evaluator that predicts nothing about actions."""

    @jit
    def select_actions(
        self, board: Board, clock: RiseClock, action_mask: int, margin: float
    ) -> int:
        return -1

    @jit
    def get_disc_advantage(self, board: Board, clock: RiseClock, action_mask: int) -> float:
        return 0.0


class EvaluatorFactory(ABC):
    """An immutable description of an evaluator, which any number of threads may share."""

    unit: str = "points"
    """The unit of displayed values."""

    supported_modes: frozenset[str] | None = None
    """The values of `Rules.mode` that it can evaluate, or None for all."""

    discount: float = 1.0
    """The slope of `Evaluator.backup_value` in its `value`."""

    value_bounds: tuple[float, float] = (-math.inf, math.inf)
    """The range of `Evaluator.evaluate`, to which training clips its targets."""

    board_cost: float = 1.0
    """The time to evaluate a board, relative to the line NNUE's. It sets the search's sampling."""

    @abstractmethod
    def create_kernel(self, rules: Rules) -> Evaluator:
        """Return an evaluator with its own scratch space, for `rules` that pass `check_rules`."""

    def get_prior(self, evaluator: Evaluator) -> ActionPrior:
        """Return the prior that goes with `evaluator`, a result of `create_kernel`."""
        return UniformPrior()

    @abstractmethod
    def get_identity(self) -> object:
        """Return a value whose `repr` covers all but the code that determines the values."""

    @property
    def digest(self) -> str:
        """A hash of the class name and `get_identity()`."""
        return compute_digest(type(self).__qualname__, self.get_identity())

    def check_rules(self, rules: Rules) -> None:
        """Raise `Drop7Error` if `rules.mode` is not supported."""
        rules.check_mode(f"the evaluator {self}", self.supported_modes)

    def explain_failure(self, position: Position) -> Drop7Error | None:
        """Return the cause of the `KernelError` that its kernel raised on this thread, if any."""
        return None

    def __str__(self) -> str:
        return type(self).__name__
