"""Percentile bootstrap bounds on a mean, drawn as drop7-bench draws them.

They reproduce the published figures. For a decision use `drop7.stats.bounds`: on this game's scores
these are wrong more often than stated.
"""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drop7.game.random import UINT32_MASK, generate_mulberry32
from drop7.jit import kernel

RESAMPLE_COUNT = 20_000
DEFAULT_BOOTSTRAP_SEED = 0xB0075EED
"""The Mulberry32 seed of drop7-bench's general reports."""
MAX_RESAMPLED_SIZE = 5_000
"""Larger samples use `_compute_cornish_fisher_bounds` where it is accurate."""

_TAIL_PROBABILITY = 0.05
_MAX_KURTOSIS = 0.02
_DRAWS_BETWEEN_INTERRUPTS = 50_000_000


def compute_bootstrap_bounds(
    values: ArrayLike, bootstrap_seed: int = DEFAULT_BOOTSTRAP_SEED
) -> tuple[float, float]:
    """The nominal one-sided 95% lower and upper bounds on the mean of `values`.

    They are the 0.05 and 0.95 quantiles of the means of 20,000 resamples, all drawn in turn from
    the Mulberry32 stream that begins at state `bootstrap_seed`.
    """
    sample = np.array(values, dtype=np.float64).ravel()
    if sample.min() == sample.max():
        return float(sample[0]), float(sample[0])
    if len(sample) > MAX_RESAMPLED_SIZE and (bounds := _compute_cornish_fisher_bounds(sample)):
        return bounds
    return _compute_resampled_bounds(sample, bootstrap_seed)


def _compute_resampled_bounds(
    sample: NDArray[np.float64], bootstrap_seed: int
) -> tuple[float, float]:
    means = np.empty(RESAMPLE_COUNT)
    chunk_size = max(1, _DRAWS_BETWEEN_INTERRUPTS // len(sample))
    for start in range(0, RESAMPLE_COUNT, chunk_size):
        _resample_means(
            sample,
            bootstrap_seed & UINT32_MASK,
            start * len(sample),
            means[start : start + chunk_size],
        )
    lower, upper = np.quantile(means, [_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY])
    return float(lower), float(upper)


@kernel
def _resample_means(
    sample: NDArray[np.float64], bootstrap_seed: int, draw_count: int, means: NDArray[np.float64]
) -> None:
    size = len(sample)
    for resample in range(len(means)):
        total = 0.0
        for _ in range(size):
            draw_count += 1
            total += sample[generate_mulberry32(bootstrap_seed, draw_count) * size >> 32]
        means[resample] = total / size


def _compute_cornish_fisher_bounds(sample: NDArray[np.float64]) -> tuple[float, float] | None:
    """The same quantiles without drawing, by a Cornish-Fisher expansion to the fourth cumulant.

    A resample's mean has exactly known cumulants. Where it is nearly normal, the expansion is
    closer to the true quantile than 20,000 resamples come. Returns None if the kurtosis is too
    high for that, as when nearly all games tie.
    """
    size, mean, standard_deviation = len(sample), sample.mean(), sample.std()
    z_scores = (sample - mean) / standard_deviation
    squares = z_scores * z_scores
    skew = np.mean(squares * z_scores) / size**0.5
    kurtosis = (np.mean(squares * squares) - 3) / size
    if kurtosis > _MAX_KURTOSIS:
        return None
    z_score = np.array([-1, 1]) * NormalDist().inv_cdf(1 - _TAIL_PROBABILITY)
    z_score = (
        z_score
        + (z_score**2 - 1) * skew / 6
        + (z_score**3 - 3 * z_score) * kurtosis / 24
        - (2 * z_score**3 - 5 * z_score) * skew**2 / 36
    )
    lower, upper = mean + z_score * standard_deviation / size**0.5
    return float(lower), float(upper)
