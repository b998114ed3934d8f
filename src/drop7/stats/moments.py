"""Descriptive statistics of a sample, and of each of its prefixes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.float64]


class Moments(NamedTuple):
    """The size and mean of a sample, and the sums of its squared and cubed deviations."""

    size: FloatArray
    mean: FloatArray
    sum_of_squares: FloatArray
    sum_of_cubes: FloatArray


def compute_moments(values: FloatArray) -> Moments:
    """The moments along the last axis."""
    mean = values.mean(axis=-1)
    deviations = values - mean[..., None]
    squares = deviations * deviations
    size = np.full_like(mean, values.shape[-1])
    return Moments(size, mean, squares.sum(axis=-1), (squares * deviations).sum(axis=-1))


def compute_running_moments(values: FloatArray) -> Moments:
    """The moments of each prefix along the last axis: index i describes `values[..., : i + 1]`."""
    size = np.arange(1.0, values.shape[-1] + 1)
    shifted_values = values - values[..., :1]  # limits cancellation in the power sums
    squares = shifted_values * shifted_values
    mean, square_sum = shifted_values.cumsum(axis=-1) / size, squares.cumsum(axis=-1)
    correction = size * mean * mean
    sum_of_cubes = (squares * shifted_values).cumsum(axis=-1) - mean * (
        3 * square_sum - 2 * correction
    )
    sum_of_squares = np.maximum(square_sum - correction, 0)
    return Moments(size, mean + values[..., :1], sum_of_squares, sum_of_cubes)


def compute_quantile(values: ArrayLike, q: float) -> float:
    """Interpolate linearly at index q·(count − 1) of the sorted values."""
    return float(np.quantile(np.asarray(values, np.float64), q))


def compute_standard_error(values: ArrayLike) -> float | None:
    """The standard error of the mean, or None for a single value."""
    sample = np.asarray(values, np.float64)
    return float(sample.std(ddof=1) / len(sample) ** 0.5) if len(sample) > 1 else None
