"""The veto's four conditions, which a challenger must all meet to override the default."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from drop7.evaluators.base import ValueArray
from drop7.game.board import CENTRE_OUT, SIZE
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.policies.veto.rollouts import TrajectoryArray

CONDITIONS = ("survival", "clears", "return", "band")
_SURVIVAL, _CLEARS, _RETURN, _BAND = range(len(CONDITIONS))

COUNTER_NAMES = ("routed", "overrides", "columns_rolled_out", "challengers", "passing")
_ROUTED, _OVERRIDES, _ROLLED_OUT, _CHALLENGERS, _PASSING = range(len(COUNTER_NAMES))


class OverrideTest(NamedTuple):
    """`statistics` holds the per-column results of the last test, and cumulative counters."""

    t_quantile: float
    band: float
    statistics: Struct


def create_override_test(rollout_count: int, confidence: float, band: float) -> OverrideTest:
    statistics = allocate_struct(
        survivals=(np.int64, (SIZE,)),
        mean_clears=(np.float64, (SIZE,)),
        mean_return=(np.float64, (SIZE,)),
        bound=(np.float64, (SIZE,)),
        failed=(np.int8, (SIZE, len(CONDITIONS))),
        counts=(np.int64, (len(COUNTER_NAMES),)),
        failures=(np.int64, (len(CONDITIONS),)),
    )
    # To six decimals, as in the published experiments.
    return OverrideTest(round(float(stdtrit(rollout_count - 1, confidence)), 6), band, statistics)


@jit
def filter_within_band(
    test: OverrideTest, values: ValueArray, default_column: int, column_mask: int
) -> int:
    """Clear the bits of the columns whose `values` are over `test.band` below the default's."""
    for column in range(SIZE):
        if not values[default_column] - values[column] <= test.band + 1e-9:
            column_mask &= ~(1 << column)
    return column_mask


@kernel
def select_override(
    test: OverrideTest,
    trajectories: TrajectoryArray,
    values: ValueArray,
    default_column: int,
    legal_mask: int,
    rollout_mask: int,
) -> int:
    """Return the passing challenger with the greatest lower bound, or else `default_column`.

    `legal_mask` has a bit for each legal column, and `rollout_mask` for each with `trajectories`.
    """
    statistics = test.statistics
    for column in range(SIZE):
        if rollout_mask >> column & 1:
            _summarize_trajectories(statistics, column, trajectories[column])
            statistics.counts[_ROLLED_OUT] += 1

    best_column, band_mask = (
        default_column,
        filter_within_band(test, values, default_column, legal_mask),
    )
    for column in CENTRE_OUT:
        failure_flags = statistics.failed[column]
        failure_flags[:] = False
        if column == default_column or not legal_mask >> column & 1:
            continue
        if rollout_mask >> column & 1:
            statistics.bound[column] = _compute_lower_bound(
                trajectories[column], trajectories[default_column], test.t_quantile
            )
            failure_flags[_SURVIVAL] = (
                statistics.survivals[column] < statistics.survivals[default_column]
            )
            failure_flags[_CLEARS] = (
                statistics.mean_clears[column] < statistics.mean_clears[default_column]
            )
            failure_flags[_RETURN] = statistics.bound[column] <= 0
        failure_flags[_BAND] = not band_mask >> column & 1

        passes = True
        for condition in range(len(CONDITIONS)):
            statistics.failures[condition] += failure_flags[condition]
            passes &= not failure_flags[condition]
        statistics.counts[_CHALLENGERS] += 1
        statistics.counts[_PASSING] += passes
        if passes and (
            best_column == default_column
            or statistics.bound[column] > statistics.bound[best_column]
        ):
            best_column = column

    statistics.counts[_ROUTED] += 1
    statistics.counts[_OVERRIDES] += best_column != default_column
    return best_column


# Each term of a mean is divided before it is added. With equal clears, that rounding decides.


@jit
def _summarize_trajectories(statistics: Struct, column: int, trajectories: TrajectoryArray) -> None:
    survivals, clears, value = 0, 0.0, 0.0
    for trajectory in trajectories:
        survivals += trajectory.survived
        clears += trajectory.clears / len(trajectories)
        value += trajectory.value / len(trajectories)
    statistics.survivals[column] = survivals
    statistics.mean_clears[column], statistics.mean_return[column] = clears, value


@jit
def _compute_lower_bound(
    candidate: TrajectoryArray, baseline: TrajectoryArray, t_quantile: float
) -> float:
    """Return the Student's t lower bound on the mean paired difference in return."""
    rollout_count = len(candidate)
    mean = squared_deviations = 0.0
    for rollout_index in range(rollout_count):
        mean += (candidate[rollout_index].value - baseline[rollout_index].value) / rollout_count
    for rollout_index in range(rollout_count):
        deviation = candidate[rollout_index].value - baseline[rollout_index].value - mean
        squared_deviations += deviation * deviation
    return mean - t_quantile * math.sqrt(squared_deviations / (rollout_count - 1)) / math.sqrt(
        rollout_count
    )
