"""Memory that Python allocates for kernels."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Struct = Any
"""A NumPy record. Kernels pass it as one pointer, and know the shapes of its fields."""

_CACHE_LINE_SIZE = 64


def make_aligned_dtype(**fields: DTypeLike) -> np.dtype[np.void]:
    """Return a structured dtype in which each of `fields` is aligned to a cache line."""
    offsets, size = [], 0
    for field in fields.values():
        offsets.append(size)
        size += -(-np.dtype(field).itemsize // _CACHE_LINE_SIZE) * _CACHE_LINE_SIZE
    formats = list(fields.values())
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    )


def allocate_structs(dtype: np.dtype[np.void], count: int) -> NDArray[np.void]:
    """Allocate `count` zeroed records, aligned to a cache line, which NumPy does not guarantee."""
    buffer = np.zeros(dtype.itemsize * count + _CACHE_LINE_SIZE, np.uint8)
    return np.ndarray(count, dtype, buffer, -buffer.ctypes.data % _CACHE_LINE_SIZE)


def allocate_struct(**fields: DTypeLike) -> Struct:
    """One zeroed record, such as `allocate_struct(count=np.int64, sums=(np.float32, (7, 16)))`."""
    return allocate_structs(make_aligned_dtype(**fields), 1)[0]
