"""Luck adjustment: subtract from each score a multiple of its game's luck, whose mean is zero."""

import numpy as np
from numpy.typing import ArrayLike

from drop7.stats.moments import FloatArray

MIN_GAMES_TO_ADJUST = 10

type ScorePair = tuple[FloatArray, FloatArray]


def apply_control_variate(scores: ArrayLike, luck: ArrayLike) -> FloatArray | None:
    """Each score less β times its game's luck, or None with too few games to fit β.

    A game's β is the slope of score on luck over all the other games. It is thus independent of
    the luck that it multiplies, whose mean is zero, so the adjusted mean has no bias.
    """
    y, x = np.asarray(scores, np.float64), np.asarray(luck, np.float64)
    count = y.shape[-1]
    if count < MIN_GAMES_TO_ADJUST:
        return None
    dx, dy = x - _sum_games(x) / count, y - _sum_games(y) / count
    leverage = count / (count - 1)  # leaving a game out also moves both means
    covariance = _sum_games(dx * dy) - leverage * dx * dy
    variance = _sum_games(dx * dx) - leverage * dx * dx
    is_fitted = variance > 1e-12 * _sum_games(x * x)
    adjusted_scores: FloatArray = (
        y - np.divide(covariance, variance, out=np.zeros_like(y), where=is_fitted) * x
    )
    return adjusted_scores


def apply_sequential_control_variate(scores: ArrayLike, luck: ArrayLike) -> FloatArray:
    """Each score less β times its luck, where β is fitted to the earlier games alone."""
    y, x = np.asarray(scores, np.float64), np.asarray(luck, np.float64)
    count = np.arange(1, y.shape[-1] + 1)
    luck_sum, square_sum = x.cumsum(axis=-1), (x * x).cumsum(axis=-1)
    covariance = (x * y).cumsum(axis=-1) - luck_sum * y.cumsum(axis=-1) / count
    variance = square_sum - luck_sum * luck_sum / count
    is_fitted = (count >= MIN_GAMES_TO_ADJUST) & (variance > 1e-12 * square_sum)
    slopes = np.divide(covariance, variance, out=np.zeros_like(y), where=is_fitted)
    adjusted_scores = y.copy()
    adjusted_scores[..., 1:] -= slopes[..., :-1] * x[..., 1:]
    return adjusted_scores


def adjust_pair(scores: ScorePair, luck: ScorePair) -> ScorePair | None:
    """Adjust two policies' scores, unless every game ties: then luck could only add noise."""
    candidate, baseline = map(apply_control_variate, scores, luck, strict=True)
    if candidate is None or baseline is None:
        return None
    differs_mask = np.not_equal(*scores).any(axis=-1, keepdims=True)
    return np.where(differs_mask, candidate, scores[0]), np.where(differs_mask, baseline, scores[1])


def adjust_pair_sequentially(scores: ScorePair, luck: ScorePair) -> ScorePair:
    """Like `adjust_pair`, but each game's adjustment depends on the earlier games alone."""
    candidate, baseline = map(apply_sequential_control_variate, scores, luck, strict=True)
    is_untied = np.not_equal(*scores)
    has_differed = is_untied.cumsum(axis=-1) > is_untied
    return np.where(has_differed, candidate, scores[0]), np.where(has_differed, baseline, scores[1])


def _sum_games(values: FloatArray) -> FloatArray:
    return np.asarray(values.sum(axis=-1, keepdims=True))
