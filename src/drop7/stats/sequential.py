"""Confidence sequences and the stopping rule: bounds that stay valid under repeated checks.

They are the bounds of `drop7.stats.bounds` with the critical values of a one-sided asymptotic
confidence sequence: a Gaussian mixture of likelihood ratios (Waudby-Smith et al. 2024).
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drop7 import defaults
from drop7.errors import Drop7Error
from drop7.stats.bounds import (
    Bounds,
    ComparisonOutcome,
    classify_bounds,
    estimate_outlier_size,
    solve_bounds,
)
from drop7.stats.moments import FloatArray, compute_running_moments

MIN_SEQUENTIAL_GAMES = 30
"""The sequence is asymptotic, and gives no bound before this many games."""

# Fixed, so that allowing more games later changes no earlier bound.
_TIGHTEST_GAME_COUNT = 200
# Added to the estimated skewness on both sides: samples without a long game underestimate it, and
# critical values of 3 to 4 are far more sensitive to it than those of a fixed number of games.
_SKEWNESS_ALLOWANCE = 1.0


@dataclass(frozen=True)
class StoppingRule:
    """Stop when a candidate is shown to be better, worse, or within `margin` points a game.

    `alpha` bounds the probability of a false "better", and that of a false "worse". `beta` bounds
    the probability of reporting a difference of `margin` or more as "equivalent".
    """

    margin: float
    alpha: float = defaults.ERROR_RATE
    beta: float = defaults.ERROR_RATE

    def __post_init__(self) -> None:
        if not (isinstance(self.margin, Real) and 0 < self.margin < math.inf):
            raise Drop7Error(f"the margin must be a number of points above 0, not {self.margin!r}")
        for name, error_rate in (("alpha", self.alpha), ("beta", self.beta)):
            if not (isinstance(error_rate, Real) and 1e-9 <= error_rate <= 0.25):
                raise Drop7Error(
                    f"{name} must be a probability from 1e-9 to 0.25, not {error_rate!r}"
                )

    def __str__(self) -> str:
        return (
            f"Stopping early, with a margin of {self.margin:,g} points, alpha {self.alpha:g} and "
            f"beta {self.beta:g}. The bounds allow for it; the means may lean away from zero."
        )


class StoppingResult(NamedTuple):
    game_count: int
    outcome: ComparisonOutcome


class ConfidenceSequence:
    """The mean difference between two policies' scores, after each game in seed order."""

    def __init__(self, candidate: ArrayLike, baseline: ArrayLike) -> None:
        samples = np.asarray(candidate, np.float64), np.asarray(baseline, np.float64)
        self._moments = compute_running_moments(samples[0] - samples[1])
        self._outlier_size = estimate_outlier_size(*map(compute_running_moments, samples))
        self.mean: FloatArray = self._moments.mean

    def compute_bounds(self, error_rate: float = defaults.ERROR_RATE) -> Bounds:
        """Return bounds that each ever fail with probability `error_rate`; NaN before 30 games."""
        game_counts, level = self._moments.size, -2 * math.log(2 * error_rate)
        mixture_scale = game_counts * (level + math.log1p(level)) / _TIGHTEST_GAME_COUNT
        critical_values = np.sqrt(
            2 * (1 + 1 / mixture_scale) * np.log1p(np.sqrt(1 + mixture_scale) / (2 * error_rate))
        )
        cornish_fisher_term = (2 * critical_values**2 + 1) / (6 * np.sqrt(game_counts))
        critical_values += _SKEWNESS_ALLOWANCE * cornish_fisher_term
        critical_values[game_counts < MIN_SEQUENTIAL_GAMES] = np.nan
        return solve_bounds(self._moments, self._outlier_size, critical_values)

    def evaluate_rule(self, stopping: StoppingRule) -> tuple[Bounds, NDArray[np.bool_]]:
        """After each game, the bounds at `alpha`, and whether those at `beta` are in the margin."""
        bounds = self.compute_bounds(stopping.alpha)
        lower, upper = (
            bounds if stopping.beta == stopping.alpha else self.compute_bounds(stopping.beta)
        )
        return bounds, np.maximum(-lower, upper) < stopping.margin

    def find_stops(self, stopping: StoppingRule) -> tuple[NDArray[np.intp], NDArray[np.str_]]:
        """Return each sample's stopping game count (or its length) and `ComparisonOutcome`."""
        (lower, upper), is_equivalent = self.evaluate_rule(stopping)
        stops = (lower > 0) | (upper < 0) | is_equivalent
        stops[..., -1] = True
        index = stops.argmax(axis=-1, keepdims=True)

        def select_at_stop[T: np.generic](values: NDArray[T]) -> NDArray[T]:
            return np.take_along_axis(values, index, -1)[..., 0]

        bounds = Bounds(select_at_stop(lower), select_at_stop(upper))
        return index[..., 0] + 1, classify_bounds(bounds, select_at_stop(is_equivalent))

    def find_stopping_result(self, stopping: StoppingRule) -> StoppingResult | None:
        """Return the first game count that meets `stopping` and its outcome, or None."""
        if len(self.mean) < MIN_SEQUENTIAL_GAMES:
            return None
        game_count, outcomes = self.find_stops(stopping)
        outcome = cast(ComparisonOutcome, outcomes.item())
        return None if outcome == "unmeasured" else StoppingResult(int(game_count), outcome)
