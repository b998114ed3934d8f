import numpy as np
import pytest

from drop7.jit import allocate_struct, jit, kernel
from drop7.jit.simd import (
    bits_to_mask,
    load_row,
    mask_to_bits,
    multiply_add_pairs,
    multiply_high_rounded,
    saturating_add,
    select_lanes,
    store_row,
    transpose_8x8,
)


@kernel
def apply_operations(memory, pair):
    left, right = load_row(memory.rows, 0), load_row(memory.rows, 1)
    store_row(memory.rows, 2, saturating_add(left, right))
    store_row(memory.rows, 3, multiply_high_rounded(left, right))
    store_row(memory.rows, 4, transpose_8x8(left))
    store_row(memory.rows, 5, select_lanes(bits_to_mask(mask_to_bits(left > right, 0)), left, 7))
    store_row(memory.wide, 0, multiply_add_pairs(left, pair))


def test_integer_operations_equal_numpy():
    memory = allocate_struct(rows=(np.int16, (6, 64)), wide=(np.int32, (1, 32)))
    left, right = np.random.default_rng(0).integers(-32767, 32768, (2, 64))
    memory["rows"][:2] = left, right
    apply_operations(memory, int(np.array([-300, 20_000], np.int16).view(np.int32)[0]))
    expected = [
        np.clip(left + right, -32768, 32767),
        (left * right + 2**14) >> 15,
        left.reshape(8, 8).T.ravel(),
        np.where(left > right, left, 7),
    ]
    assert np.array_equal(memory["rows"][2:], expected)
    assert np.array_equal(memory["wide"][0], -300 * left[::2] + 20_000 * left[1::2])
    assert memory["wide"].ctypes.data % 64 == 0


def test_jit_function_called_from_python_raises_type_error():
    with pytest.raises(TypeError, match="only from compiled code"):
        jit(lambda x: x)(1)
