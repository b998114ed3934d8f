"""Forward and backward passes of the value network in float32, one position at a time.

Activations are sparse, so both passes visit only the weights of the active units.
"""

import math

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.network.line_nnue.features import (
    FEATURE_BUFFER_FIELDS,
    LINE_COUNT,
    append_active_features,
    encode_lines,
)
from drop7.evaluators.network.line_nnue.model import ACTIVATION_LIMIT, BASE_LOGIT, Architecture
from drop7.game.board import SIZE, Board, read_board
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.bits import clear_lowest_bit, count_trailing_zeros
from drop7.jit.simd import (
    Vector,
    broadcast_like,
    load_row,
    mask_to_bits,
    max_lanes,
    min_lanes,
    multiply_add,
    reduce_add,
    select_lanes,
    store_row,
)
from drop7.training.value.replay_buffer import MOVES_TO_RISE_INDEX

type _RowIndex = int | tuple[int, ...]


def allocate_activations(architecture: Architecture) -> Struct:
    """Allocate one thread's buffer of the activations that the backward pass reads."""
    width, mix_width = architecture.width, architecture.mix_width
    return allocate_struct(
        **FEATURE_BUFFER_FIELDS,
        feature_counts=(np.int64, (LINE_COUNT,)),
        units=(np.float32, (LINE_COUNT, width)),
        active_indices=(np.int64, (LINE_COUNT, width)),
        active_counts=(np.int64, (LINE_COUNT,)),
        mix_sums=(np.float32, (2, SIZE + 2, mix_width)),  # padded by one line at each edge
        mix_gradients=(np.float32, (2, SIZE + 2, mix_width)),
        pooled_units=(np.float32, (2, width)),
        pooled_mixes=(np.float32, (2, mix_width)),
        hidden=(np.float32, (architecture.head_width,)),
        unit_gradients=(np.float32, (1, width)),
    )


@kernel
def accumulate_gradients(
    weights: Struct,
    gradients: Struct,
    activations: Struct,
    positions: NDArray[np.int64],
    targets: NDArray[np.float64],
    sample_weights: NDArray[np.float32],
) -> float:
    """Add the weighted cross-entropy's gradient to `gradients`. Returns the squared error sum."""
    squared_error = 0.0
    for i in range(len(positions)):
        moves_to_rise = positions[i, MOVES_TO_RISE_INDEX]
        logit = compute_logit(weights, activations, read_board(positions, i), moves_to_rise)
        error = 1 / (1 + math.exp(-logit)) - targets[i]
        squared_error += sample_weights[i] * error * error
        _backward_head(
            weights, gradients, activations, moves_to_rise - 1, sample_weights[i] * error
        )
    return squared_error


@kernel
def compute_logit(weights: Struct, activations: Struct, board: Board, moves_to_rise: int) -> float:
    """Run the forward pass, saving `activations`. Returns the logit of the board's value."""
    bucket = moves_to_rise - 1  # selects the mix and head weights
    encode_lines(activations, board)
    for line in range(LINE_COUNT):
        activations.feature_counts[line] = append_active_features(
            activations, board, moves_to_rise, line
        )
    for axis in range(2):
        for index in range(SIZE):
            store_row(
                activations.mix_sums, (axis, index + 1), load_row(weights.mix_bias, (axis, index))
            )
        store_row(activations.mix_sums, (axis, 0), 0.0)
        store_row(activations.mix_sums, (axis, SIZE + 1), 0.0)
        store_row(activations.pooled_units, axis, 0.0)
        for index in range(SIZE):
            _forward_line(weights, activations, bucket, axis, index)
        pooled = broadcast_like(activations.mix_sums, 0.0)
        for index in range(SIZE):
            pooled += _clipped_relu(load_row(activations.mix_sums, (axis, index + 1)))
        store_row(activations.pooled_mixes, axis, pooled)

    logit = BASE_LOGIT + weights.output_bias[bucket, 0]
    for hidden_index in range(len(activations.hidden)):
        lines = load_row(weights.head_lines, (bucket, 0, hidden_index)) * load_row(
            activations.pooled_units, 0
        )
        lines = multiply_add(
            load_row(weights.head_lines, (bucket, 1, hidden_index)),
            load_row(activations.pooled_units, 1),
            lines,
        )
        mixes = load_row(weights.head_mixes, (bucket, 0, hidden_index)) * load_row(
            activations.pooled_mixes, 0
        )
        mixes = multiply_add(
            load_row(weights.head_mixes, (bucket, 1, hidden_index)),
            load_row(activations.pooled_mixes, 1),
            mixes,
        )
        activations.hidden[hidden_index] = max(
            reduce_add(lines) + reduce_add(mixes) + weights.head_bias[bucket, hidden_index], 0
        )
        logit += activations.hidden[hidden_index] * weights.output[bucket, hidden_index]
    return float(logit)


@jit
def _forward_line(weights: Struct, activations: Struct, bucket: int, axis: int, index: int) -> None:
    line = SIZE * axis + index
    units = broadcast_like(weights.tables, 0.0)
    for feature_index in range(activations.feature_counts[line]):
        units += load_row(weights.tables, activations.features[line, feature_index])
    units = _clipped_relu(units)
    store_row(activations.units, line, units)
    _add_row(activations.pooled_units, axis, units)

    previous_sums = load_row(activations.mix_sums, (axis, index))
    current_sums = load_row(activations.mix_sums, (axis, index + 1))
    next_sums = load_row(activations.mix_sums, (axis, index + 2))
    active_count = 0
    for offset in range(0, activations.units.shape[1], 64):
        active_mask = mask_to_bits(load_row(activations.units, line) > 0.0, offset)
        while active_mask:
            i = offset + count_trailing_zeros(active_mask)
            active_mask = clear_lowest_bit(active_mask)
            activations.active_indices[line, active_count] = i
            active_count += 1
            unit = activations.units[line, i]
            previous_sums = multiply_add(
                load_row(weights.mix, (bucket, axis, i, 0)), unit, previous_sums
            )
            current_sums = multiply_add(
                load_row(weights.mix, (bucket, axis, i, 1)), unit, current_sums
            )
            next_sums = multiply_add(load_row(weights.mix, (bucket, axis, i, 2)), unit, next_sums)
    activations.active_counts[line] = active_count
    store_row(activations.mix_sums, (axis, index), previous_sums)
    store_row(activations.mix_sums, (axis, index + 1), current_sums)
    store_row(activations.mix_sums, (axis, index + 2), next_sums)


@jit
def _backward_head(
    weights: Struct, gradients: Struct, activations: Struct, bucket: int, error: float
) -> None:
    """Backpropagate `error`, the gradient of the logit, through the head and then each line."""
    hidden = activations.hidden
    gradients.output_bias[bucket, 0] += error
    for hidden_index in range(len(hidden)):
        gradients.output[bucket, hidden_index] += error * hidden[hidden_index]
        gradients.head_bias[bucket, hidden_index] += (
            error * weights.output[bucket, hidden_index] * (hidden[hidden_index] > 0)
        )

    for axis in range(2):
        units_gradient = broadcast_like(activations.units, 0.0)
        mixes_gradient = broadcast_like(activations.mix_sums, 0.0)
        for hidden_index in range(len(hidden)):
            if hidden[hidden_index] > 0:
                delta, row = (
                    error * weights.output[bucket, hidden_index],
                    (bucket, axis, hidden_index),
                )
                _add_scaled_row(
                    gradients.head_lines, row, load_row(activations.pooled_units, axis), delta
                )
                _add_scaled_row(
                    gradients.head_mixes, row, load_row(activations.pooled_mixes, axis), delta
                )
                units_gradient = multiply_add(
                    load_row(weights.head_lines, row), delta, units_gradient
                )
                mixes_gradient = multiply_add(
                    load_row(weights.head_mixes, row), delta, mixes_gradient
                )
        for index in range(SIZE):
            sums_gradient = _clipped_relu_backward(
                load_row(activations.mix_sums, (axis, index + 1)), mixes_gradient
            )
            store_row(activations.mix_gradients, (axis, index + 1), sums_gradient)
            _add_row(gradients.mix_bias, (axis, index), sums_gradient)
        for index in range(SIZE):
            store_row(activations.unit_gradients, 0, units_gradient)
            _backward_line(weights, gradients, activations, bucket, axis, index)


@jit
def _backward_line(
    weights: Struct, gradients: Struct, activations: Struct, bucket: int, axis: int, index: int
) -> None:
    line = SIZE * axis + index
    previous_gradients = load_row(activations.mix_gradients, (axis, index))
    current_gradients = load_row(activations.mix_gradients, (axis, index + 1))
    next_gradients = load_row(activations.mix_gradients, (axis, index + 2))
    for feature_index in range(activations.active_counts[line]):
        i = activations.active_indices[line, feature_index]
        unit = activations.units[line, i]
        _add_scaled_row(gradients.mix, (bucket, axis, i, 0), previous_gradients, unit)
        _add_scaled_row(gradients.mix, (bucket, axis, i, 1), current_gradients, unit)
        _add_scaled_row(gradients.mix, (bucket, axis, i, 2), next_gradients, unit)
        products = load_row(weights.mix, (bucket, axis, i, 0)) * previous_gradients
        products = multiply_add(
            load_row(weights.mix, (bucket, axis, i, 1)), current_gradients, products
        )
        products = multiply_add(
            load_row(weights.mix, (bucket, axis, i, 2)), next_gradients, products
        )
        activations.unit_gradients[0, i] += reduce_add(products)

    sums_gradient = _clipped_relu_backward(
        load_row(activations.units, line), load_row(activations.unit_gradients, 0)
    )
    for feature_index in range(activations.feature_counts[line]):
        _add_row(gradients.tables, activations.features[line, feature_index], sums_gradient)


@jit
def _clipped_relu(inputs: Vector) -> Vector:
    return min_lanes(max_lanes(inputs, 0.0), ACTIVATION_LIMIT)


@jit
def _clipped_relu_backward(inputs: Vector, output_gradient: Vector) -> Vector:
    return select_lanes((inputs > 0.0) & (inputs < ACTIVATION_LIMIT), output_gradient, 0.0)


@jit
def _add_row(array: NDArray[np.float32], index: _RowIndex, row: Vector) -> None:
    store_row(array, index, load_row(array, index) + row)


@jit
def _add_scaled_row(
    array: NDArray[np.float32], index: _RowIndex, row: Vector, factor: float
) -> None:
    store_row(array, index, multiply_add(row, factor, load_row(array, index)))
