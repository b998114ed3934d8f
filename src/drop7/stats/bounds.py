"""The one definition of a confidence bound on a mean, and of the verdict that follows from it.

A bound is a score bound (Wilson 1927): it is tested with the variance that the games would have if
it were the true mean. That variance follows from the sample's third moment, as in the skewness
corrections of Johnson (1978) and Hall (1992). The samples that mislead are those that lack a rare
outcome, so the moments include a pseudo-observation (Agresti and Coull 1998) of one outlier.
docs/intervals.md has the formulas, the references and the measured error rates.
"""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drop7 import defaults
from drop7.stats.moments import FloatArray, Moments, compute_moments

type ComparisonOutcome = Literal["better", "worse", "equivalent", "unmeasured"]

MIN_GAMES = 10
"""With fewer games the moments are too uncertain to give a bound."""

# The method is approximate, so it aims below the stated error rate.
_NOMINAL_RATE_FACTOR = 0.8
# An early death in a capped run loses a fraction of the mean, however small the sample's spread.
_OUTLIER_MEAN_FRACTION = 0.5
# A long game, or the divergence of two near-identical policies, scales with one policy's spread.
_OUTLIER_STANDARD_DEVIATIONS = 3.0


class Bounds(NamedTuple):
    """One-sided lower and upper bounds. Both are NaN where the games do not support a bound."""

    lower: FloatArray
    upper: FloatArray

    def to_interval(self) -> tuple[float, float] | None:
        """The bounds of a single sample as floats, or None if there are none."""
        return None if np.isnan(self.lower) else (float(self.lower), float(self.upper))


def compute_bounds(
    candidate: ArrayLike, baseline: ArrayLike | None = None, rate: float = defaults.ERROR_RATE
) -> Bounds:
    """Bound the mean of `candidate`, or of `candidate - baseline`, for a fixed number of games.

    Each bound is wrong with probability at most `rate`. Pass each policy's own scores, not their
    differences: the size of an outlier is estimated from them.
    """
    samples = [
        np.asarray(scores, np.float64) for scores in (candidate, baseline) if scores is not None
    ]
    game_count = samples[0].shape[-1]
    policy_moments = [compute_moments(sample) for sample in samples]
    moments = policy_moments[0] if baseline is None else compute_moments(samples[0] - samples[1])
    critical_value = np.nan
    if game_count >= MIN_GAMES:
        critical_value = compute_student_quantile(1 - _NOMINAL_RATE_FACTOR * rate, game_count - 1)
    return solve_bounds(moments, estimate_outlier_size(*policy_moments), critical_value)


def compute_interval(scores: ArrayLike) -> tuple[float, float] | None:
    """The two-sided 95% interval of one policy's mean score, which cannot be negative."""
    interval = compute_bounds(scores, rate=defaults.ERROR_RATE / 2).to_interval()
    return interval and (max(interval[0], 0.0), interval[1])


def estimate_outlier_size(*policy_moments: Moments) -> FloatArray:
    """The deviation of a rare game that the sample may lack; NaN if every score is 0."""
    sizes = [
        np.maximum(
            _OUTLIER_MEAN_FRACTION * np.abs(moments.mean),
            _OUTLIER_STANDARD_DEVIATIONS * np.sqrt(moments.sum_of_squares / moments.size),
        )
        for moments in policy_moments
    ]
    max_size = np.maximum.reduce(sizes)
    return np.where(max_size > 0, max_size, np.nan)


def solve_bounds(
    moments: Moments, outlier_size: FloatArray, critical_value: float | FloatArray
) -> Bounds:
    """Solve d² = critical_value² · (variance + jump · d) / n for the distance d of each bound.

    If the sample mean is off by d because outcomes of size `jump` are under-represented, the true
    variance exceeds the sample's by jump · d. `jump` is the third moment over the second, towards
    the bound, with the outlier on that side.
    """
    size, mean, sum_of_squares, sum_of_cubes = moments
    outlier_square = outlier_size * outlier_size
    sum_of_squares = sum_of_squares + outlier_square
    scale = critical_value * critical_value / size
    squared_margin = scale * sum_of_squares / np.maximum(size - 1, 1)

    def compute_distance(directed_cubes: FloatArray) -> FloatArray:
        jump = np.maximum(directed_cubes + outlier_square * outlier_size, 0) / sum_of_squares
        shift = scale * jump / 2
        distance: FloatArray = shift + np.sqrt(shift * shift + squared_margin)
        return distance

    return Bounds(mean - compute_distance(-sum_of_cubes), mean + compute_distance(sum_of_cubes))


def classify_bounds(bounds: Bounds, is_equivalent: ArrayLike = False) -> NDArray[np.str_]:
    """The `ComparisonOutcome` for each pair of bounds on a difference."""
    conditions = [bounds.lower > 0, bounds.upper < 0, np.asarray(is_equivalent, np.bool_)]
    return np.select(conditions, ["better", "worse", "equivalent"], "unmeasured")


def compute_student_quantile(probability: float, degrees_of_freedom: int) -> float:
    """Fisher's expansion (Abramowitz and Stegun 26.7.5), which saves `drop7 run` importing SciPy.

    It is within 0.001 of the exact quantile for probabilities up to 0.99 and 9 degrees or more.
    """
    z_score = NormalDist().inv_cdf(probability)
    terms = (
        z_score,
        (z_score**3 + z_score) / 4,
        (5 * z_score**5 + 16 * z_score**3 + 3 * z_score) / 96,
        (3 * z_score**7 + 19 * z_score**5 + 17 * z_score**3 - 15 * z_score) / 384,
    )
    return float(sum(term / degrees_of_freedom**power for power, term in enumerate(terms)))
