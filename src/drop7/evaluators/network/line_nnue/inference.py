"""The integer forward pass, as an evaluator.

All sums are in integers, so a board has one value on every processor, whatever the caches hold.
Boards in a search share most of their lines, so each line's outputs are cached by its contents,
and a new board costs only its cache misses.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.base import ValueArray
from drop7.evaluators.network.line_nnue.features import (
    FEATURE_BUFFER_FIELDS,
    LINE_COUNT,
    append_active_features,
    encode_lines,
)
from drop7.evaluators.network.line_nnue.model import (
    ACTIVATION_LIMIT,
    BASE_LOGIT,
    DISCOUNT,
    QUANTIZATION_SCALES,
    Network,
)
from drop7.evaluators.network.primitives import CLOCK_SHIFT, compute_sigmoid, locate_board
from drop7.game.board import (
    SIZE,
    Board,
    BoardArray,
    read_board,
    same_board,
    write_board,
)
from drop7.game.modes import RiseClock
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.bits import clear_lowest_bit, count_trailing_zeros, logical_shift_right, wrapping_mul
from drop7.jit.simd import (
    Vector,
    broadcast_like,
    convert_lanes,
    load_row,
    mask_to_bits,
    max_lanes,
    min_lanes,
    multiply_add_pairs,
    multiply_high_rounded,
    prefetch_row,
    reduce_add,
    reinterpret_lanes,
    saturating_add,
    store_row,
)

# About 10 MB a thread. Tables that fit the second-level cache miss more, and are a third slower.
_LINE_CACHE_BITS = 10
_BOARD_CACHE_BITS = 17
_MAX_ACTIVATION = round(ACTIVATION_LIMIT * QUANTIZATION_SCALES["tables"])
_LOGIT_SCALE = 1 / ((1 << 24) * QUANTIZATION_SCALES["output"])


class LineNnueEvaluator(NamedTuple):
    """Values run from 0, for a lost game, towards 1. Points do not count."""

    weights: Struct
    scratch: Struct
    calibration: float

    @jit
    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None:
        _evaluate_batch(self.weights, self.scratch, boards, clock.moves_to_rise, values)

    @jit
    def condition_on_disc(self, value: float, board: Board, disc: int) -> float:
        return value

    @jit
    def backup_value(self, points: float, value: float) -> float:
        return (1 - DISCOUNT) + DISCOUNT * value

    @jit
    def get_terminal_value(self) -> float:
        return 0.0

    @jit
    def get_error_scale(self, value: float) -> float:
        return min(0.003, value / 4)  # the error is nearly constant, except close to a loss

    @jit
    def to_display_value(self, value: float) -> float:
        return 1 + self.calibration * max(0.0, value / (1 - DISCOUNT) - 1)


def permute_weights(network: Network) -> Struct:
    """Return the layers in the order that inference reads. Threads may share the result."""
    layers = dict(network.layers)
    for name in "head_lines", "head_mixes":  # a row for each pair of inputs
        clock_count, axes, heads, inputs = layers[name].shape
        in_pairs = layers[name].reshape(clock_count, axes, heads, inputs // 2, 2).swapaxes(2, 3)
        layers[name] = in_pairs.reshape(clock_count, axes, inputs // 2, 2 * heads)
    weights = allocate_struct(
        **{name: (layer.dtype, layer.shape) for name, layer in layers.items()}
    )
    for name, layer in layers.items():
        weights[name] = layer
    return weights


def allocate_scratch(weights: Struct) -> Struct:
    """Allocate the caches and buffers of one thread, for the result of `permute_weights`."""
    *_, width, _, mixes = weights["mix"].shape
    heads = weights["output"].shape[-1]
    line_capacity, board_capacity = LINE_COUNT << _LINE_CACHE_BITS, 1 << _BOARD_CACHE_BITS
    return allocate_struct(
        **FEATURE_BUFFER_FIELDS,
        line_entries=(np.int64, (LINE_COUNT,)),
        activations=(np.int16, (1, width)),
        pairs=(np.int32, (2, mixes // 2)),
        line_keys=(np.int64, (line_capacity, 2)),
        line_mixes=(np.int16, (line_capacity, 3, mixes)),
        line_heads=(np.int32, (line_capacity, heads)),
        boards=(np.int64, (board_capacity, 4)),
        board_values=(np.float64, (board_capacity,)),
    )


@kernel
def _evaluate_batch(
    weights: Struct, scratch: Struct, boards: BoardArray, moves_to_rise: int, values: ValueArray
) -> None:
    clock_bits = moves_to_rise << CLOCK_SHIFT
    for i in range(len(boards)):
        _, entry = locate_board(read_board(boards, i), moves_to_rise, _BOARD_CACHE_BITS)
        prefetch_row(scratch.boards, entry)
        prefetch_row(scratch.board_values, entry)
    for i in range(len(boards)):
        board = read_board(boards, i)
        key, entry = locate_board(board, moves_to_rise, _BOARD_CACHE_BITS)
        if not same_board(read_board(scratch.boards, entry), key):
            cache_miss_mask = _locate_line_entries(scratch, board, clock_bits)
            while cache_miss_mask:
                _refresh_accumulator(
                    weights, scratch, board, moves_to_rise, count_trailing_zeros(cache_miss_mask)
                )
                cache_miss_mask &= cache_miss_mask - 1
            write_board(scratch.boards, entry, key)
            scratch.board_values[entry] = compute_sigmoid(
                _compute_logit(weights, scratch, moves_to_rise - 1)
            )
        values[i] = scratch.board_values[entry]


@jit
def _locate_line_entries(scratch: Struct, board: Board, clock_bits: int) -> int:
    """Assign each line its cache entry. Return the mask of the lines that missed."""
    encode_lines(scratch, board)
    cache_miss_mask = 0
    for axis in range(2):
        for offset in range(SIZE):
            line = SIZE * axis + offset
            cells, lengths = scratch.cells[axis, offset] | clock_bits, scratch.lengths[axis, offset]
            line_hash = wrapping_mul(cells, 0x61C8864680B583EB) ^ wrapping_mul(
                lengths, 0x2545F4914F6CDD1D
            )
            entry = line << _LINE_CACHE_BITS | logical_shift_right(line_hash, 64 - _LINE_CACHE_BITS)
            changed_bits = (scratch.line_keys[entry, 0] ^ cells) | (
                scratch.line_keys[entry, 1] ^ lengths
            )
            cache_miss_mask |= (changed_bits != 0) << line
            scratch.line_keys[entry, 0], scratch.line_keys[entry, 1] = cells, lengths
            scratch.line_entries[line] = entry
    return cache_miss_mask


@jit
def _refresh_accumulator(
    weights: Struct, scratch: Struct, board: Board, moves_to_rise: int, line: int
) -> None:
    """Cache the output of `line` to the mix, in units of 2⁻¹², and to the head, in 2⁻²⁴."""
    activations = broadcast_like(scratch.activations, 0)
    for i in range(append_active_features(scratch, board, moves_to_rise, line)):
        activations += convert_lanes(load_row(weights.tables, scratch.features[line, i]), np.int16)
    activations = min_lanes(max_lanes(activations, 0), _MAX_ACTIVATION) << 7
    store_row(scratch.activations, 0, activations | 1)  # avoids products at halves, which round up

    clock_index, axis = moves_to_rise - 1, line // SIZE
    previous_sums = next_sums = broadcast_like(weights.mix, 0)
    current_sums = load_row(weights.mix_bias, (axis, line - SIZE * axis))
    head = broadcast_like(scratch.line_heads, 0)
    for start_index in range(0, scratch.activations.shape[1], 64):
        active_mask = mask_to_bits(activations > 0, start_index)  # most activations are 0
        while active_mask:
            i = start_index + count_trailing_zeros(active_mask)
            active_mask = clear_lowest_bit(active_mask)
            activation = scratch.activations[0, i]
            previous_sums = _add_scaled(
                previous_sums, weights.mix, (clock_index, axis, i, 0), activation
            )
            current_sums = _add_scaled(
                current_sums, weights.mix, (clock_index, axis, i, 1), activation
            )
            next_sums = _add_scaled(next_sums, weights.mix, (clock_index, axis, i, 2), activation)
            head += multiply_add_pairs(
                load_row(weights.head_lines, (clock_index, axis, i >> 1)),
                activation >> 3 << 16 * (i & 1),
            )

    entry = scratch.line_entries[line]
    store_row(scratch.line_mixes, (entry, 0), previous_sums)
    store_row(scratch.line_mixes, (entry, 1), current_sums)
    store_row(scratch.line_mixes, (entry, 2), next_sums)
    store_row(scratch.line_heads, entry, head)


@jit
def _add_scaled(
    sums: Vector, table: NDArray[np.int16], index: tuple[int, ...], activation: int
) -> Vector:
    return saturating_add(sums, multiply_high_rounded(load_row(table, index), activation))


@jit
def _compute_logit(weights: Struct, scratch: Struct, clock_index: int) -> float:
    head = (
        convert_lanes(load_row(weights.head_bias, clock_index), np.int32) << 10
    )  # in units of 2⁻²⁴
    for axis in range(2):
        pooled = broadcast_like(scratch.line_mixes, 0)
        for offset in range(SIZE):
            line = SIZE * axis + offset
            mix_sums = broadcast_like(scratch.line_mixes, 0)
            if offset > 0:
                mix_sums = load_row(scratch.line_mixes, (scratch.line_entries[line - 1], 2))
            if offset < SIZE - 1:
                mix_sums = saturating_add(
                    mix_sums, load_row(scratch.line_mixes, (scratch.line_entries[line + 1], 0))
                )
            mix_sums = saturating_add(
                mix_sums, load_row(scratch.line_mixes, (scratch.line_entries[line], 1))
            )
            mix_sums = min_lanes(max_lanes(mix_sums, 0), _MAX_ACTIVATION << 6)
            # Round half to even, to keep the sum unbiased.
            pooled += mix_sums + 1 + (mix_sums >> 2 & 1) >> 2
            head += load_row(scratch.line_heads, scratch.line_entries[line])
        store_row(scratch.pairs, axis, reinterpret_lanes(pooled, np.int32))
        for i in range(scratch.pairs.shape[1]):
            head += multiply_add_pairs(
                load_row(weights.head_mixes, (clock_index, axis, i)), scratch.pairs[axis, i]
            )

    # These products are integers well under 2⁵³, so their sum is exact in any order.
    hidden = convert_lanes(max_lanes(head, 0), np.float64)
    output = reduce_add(hidden * convert_lanes(load_row(weights.output, clock_index), np.float64))
    bias = weights.output_bias[clock_index, 0] * float(1 << 24)
    return float(BASE_LOGIT + (output + bias) * _LOGIT_SCALE)
