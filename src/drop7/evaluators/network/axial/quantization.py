"""The axial network's weights as 16-bit integers, in the order that inference reads them.

A quantity with `bits` fractional bits is stored as its product with 2**bits.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from drop7.jit import Struct, allocate_struct

TILE_WIDTH = 32  # the outputs of a dense layer that are computed together

LINE_BITS, HIDDEN_BITS = 10, 10
HIDDEN_SHIFT = 13  # from a dense layer's sums to its hidden units
POLICY_BITS, OUTPUT_BITS = 21, 24  # of the sums of those layers


def quantize_weights(layers: Mapping[str, NDArray[np.floating]]) -> Struct:
    """Quantize `layers` to integer weights, which threads may share."""
    sum_bits = HIDDEN_BITS + HIDDEN_SHIFT
    arrays: dict[str, NDArray[np.integer]] = {
        "embedding": _quantize_layer(layers["embedding"].swapaxes(0, 1), LINE_BITS, np.int16),
        # A product of 16-bit lanes drops 15 bits.
        "contract": _quantize_layer(layers["contract"], LINE_BITS + 15 - HIDDEN_BITS, np.int16),
    }
    for name, input_bits, output_bits in [
        ("expand", LINE_BITS, sum_bits),
        ("columns", LINE_BITS, sum_bits),
        ("pooled", HIDDEN_BITS, sum_bits),
        ("policy", HIDDEN_BITS, POLICY_BITS),
        ("output", HIDDEN_BITS, OUTPUT_BITS),
    ]:
        matrices = layers[name].reshape(-1, *layers[name].shape[-2:])
        biases = layers.get(f"{name}_bias", np.zeros(matrices.shape[-1]))
        tiles = _split_tiles(_quantize_layer(matrices, output_bits - input_bits, np.int16))
        count, input_count, tile_count, _ = tiles.shape
        pairs = tiles.reshape(count, input_count // 2, 2, tile_count, TILE_WIDTH)
        arrays[name] = pairs.transpose(0, 3, 1, 4, 2).reshape(count, tile_count, -1, 2 * TILE_WIDTH)
        bias_tiles = _split_tiles(_quantize_layer(biases.reshape(count, -1), output_bits, np.int32))
        arrays[f"{name}_bias"] = bias_tiles + (1 << HIDDEN_SHIFT - 1) * (output_bits == sum_bits)
    weights = allocate_struct(
        **{name: (array.dtype, array.shape) for name, array in arrays.items()}
    )
    for name, array in arrays.items():
        weights[name] = array
    return weights


def _quantize_layer[T: np.integer](
    layer: NDArray[np.floating], bits: int, dtype: type[T]
) -> NDArray[T]:
    limit = np.iinfo(dtype).max
    scaled_layer: NDArray[np.float64] = np.rint(layer.astype(np.float64) * 2**bits)
    return scaled_layer.clip(-limit, limit).astype(dtype)


def _split_tiles[T: np.integer](array: NDArray[T]) -> NDArray[T]:
    """Split the last axis into tiles, padding it with zeros."""
    padding = [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % TILE_WIDTH)]
    return np.pad(array, padding).reshape(*array.shape[:-1], -1, TILE_WIDTH)
