"""A veto decision with the rollout statistics of each column."""

from dataclasses import dataclass

import numpy as np

from drop7.game.board import SIZE
from drop7.jit import Struct
from drop7.policies.base import Decision
from drop7.policies.veto.override import CONDITIONS
from drop7.policies.veto.rollouts import TrajectoryArray


@dataclass(frozen=True, slots=True)
class ColumnRollouts:
    """One column's results per rollout, their means, and the conditions that it `failed`.

    The default column has no `bound` and no conditions.
    """

    returns: tuple[float, ...]
    survived: tuple[bool, ...]
    clears: tuple[int, ...]
    mean_return: float
    mean_clears: float
    bound: float | None
    failed: tuple[str, ...]

    @property
    def survivals(self) -> int:
        return sum(self.survived)

    @property
    def conditions(self) -> str:
        if self.bound is None:
            return "default"
        return f"fails {', '.join(self.failed)}" if self.failed else "passes"


@dataclass(frozen=True, slots=True)
class VetoAnalysis:
    """`rollouts` is keyed by legal column, and is empty if the position was not routed."""

    column: int
    default: Decision
    rollouts: dict[int, ColumnRollouts]

    def to_decision(self) -> Decision:
        """Return `column` with the default policy's values, and any rollouts as details."""
        details = {
            heading: [getattr(self.rollouts.get(column), name, None) for column in range(SIZE)]
            for heading, name in _DETAIL_ATTRIBUTES.items()
        }
        details = details if self.rollouts else {}
        return Decision(self.column, self.default.values, details, self.default.pruned)


_DETAIL_ATTRIBUTES = {
    "survivals": "survivals",
    "mean clears": "mean_clears",
    "mean return": "mean_return",
    "return bound": "bound",
    "conditions": "conditions",
}


def read_column_rollouts(
    trajectories: TrajectoryArray, statistics: Struct, column: int, is_challenger: bool
) -> ColumnRollouts:
    """Copy the `trajectories` and override `statistics` of `column` out of the scratch space."""
    return ColumnRollouts(
        tuple(trajectories["value"].tolist()),
        tuple(map(bool, trajectories["survived"])),
        tuple(trajectories["clears"].tolist()),
        float(statistics["mean_return"][column]),
        float(statistics["mean_clears"][column]),
        float(statistics["bound"][column]) if is_challenger else None,
        tuple(np.compress(statistics["failed"][column], CONDITIONS).tolist()),
    )
