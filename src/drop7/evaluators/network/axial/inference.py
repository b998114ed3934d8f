"""The axial network's forward pass, in integers, so that every processor gives the same bits.

A batch passes through one layer at a time, so that the layer's weights stay in the CPU cache.
"""

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.network.axial.features import PLANE_COUNT
from drop7.evaluators.network.axial.outputs import OUTPUT_COUNT, POLICY
from drop7.evaluators.network.axial.quantization import (
    HIDDEN_SHIFT,
    OUTPUT_BITS,
    POLICY_BITS,
    TILE_WIDTH,
)
from drop7.game.board import DOWN, SIZE
from drop7.jit import Struct, allocate_struct, jit
from drop7.jit.bits import clear_lowest_bit, count_trailing_zeros
from drop7.jit.decorators import large_kernel
from drop7.jit.simd import (
    Vector,
    bits_to_mask,
    broadcast_like,
    convert_lanes,
    load_like,
    load_pair,
    load_row,
    mask_to_bits,
    max_lanes,
    min_lanes,
    multiply_add_pairs,
    multiply_high_rounded,
    saturating_add,
    store_lanes,
    store_row,
)

BATCH_SIZE = 16
_MAX_INT16 = 2**15 - 1
_ONE_SEVENTH = round(2**15 / SIZE)

type Table = NDArray[np.int16]


def allocate_batch(weights: Struct) -> Struct:
    """One thread's scratch space. `compute_logits` reads `planes` and writes `logits`."""
    _, hidden_width, line_width = weights["contract"].shape
    head_width = weights["columns_bias"].size
    line_count = SIZE * BATCH_SIZE
    return allocate_struct(
        planes=(np.int64, (BATCH_SIZE, PLANE_COUNT)),
        lines=(np.int16, (line_count, line_width)),
        hidden=(np.int16, (line_count, hidden_width)),
        columns=(np.int16, (line_count, head_width)),
        pooled=(np.int16, (BATCH_SIZE, 2 * head_width)),
        head=(np.int16, (BATCH_SIZE, head_width)),
        sums=(np.int32, (line_count, TILE_WIDTH)),
        logits=(np.float64, (BATCH_SIZE, OUTPUT_COUNT)),
    )


@large_kernel
def compute_logits(weights: Struct, batch: Struct, board_count: int) -> None:
    line_count = SIZE * board_count
    for board in range(board_count):
        _embed_planes(weights, batch, board)
    for block in range(len(weights.contract)):
        _apply_dense(
            weights.expand, weights.expand_bias, block, batch.lines, line_count, batch.hidden
        )
        for line in range(line_count):
            _add_contraction(weights, batch, block, line)
        for board in range(board_count):
            _transpose_lines(weights, batch, board)

    _apply_dense(weights.columns, weights.columns_bias, 0, batch.lines, line_count, batch.columns)
    _apply_linear(weights.policy, weights.policy_bias, batch.columns, line_count, batch.sums)
    for board in range(board_count):
        for column in range(SIZE):
            for disc in range(SIZE):
                logit = batch.sums[SIZE * board + column, disc] / (1 << POLICY_BITS)
                batch.logits[board, POLICY + SIZE * column + disc] = logit
        _pool_columns(batch, board)
    _apply_dense(weights.pooled, weights.pooled_bias, 0, batch.pooled, board_count, batch.head)
    _apply_linear(weights.output, weights.output_bias, batch.head, board_count, batch.sums)
    for board in range(board_count):
        for output in range(POLICY):
            batch.logits[board, output] = batch.sums[board, output] / (1 << OUTPUT_BITS)


@jit
def _embed_planes(weights: Struct, batch: Struct, board: int) -> None:
    cell_width = weights.embedding.shape[-1]
    for column in range(SIZE):
        store_row(batch.lines, SIZE * board + column, 0)
    for plane in range(PLANE_COUNT):
        cells = batch.planes[board, plane]
        while cells:
            row, column = count_trailing_zeros(cells) // DOWN, count_trailing_zeros(cells) % DOWN
            cells = clear_lowest_bit(cells)
            embedding = load_row(weights.embedding, (plane, SIZE * column + row))
            index = SIZE * board + column, cell_width * row
            total = saturating_add(load_like(batch.lines, index, embedding), embedding)
            store_lanes(batch.lines, index, total)


@jit
def _multiply_tile(
    matrices: Table, biases: NDArray[np.int32], tile: tuple[int, int], inputs: Table, row: int
) -> tuple[Vector, Vector]:
    """One tile of sums for each of the rows `row` and `row + 1`, which share its weights' loads."""
    first_sums = second_sums = load_row(biases, tile)
    for pair in range(matrices.shape[2]):
        pair_weights = load_row(matrices, (tile[0], tile[1], pair))
        first_sums += multiply_add_pairs(pair_weights, load_pair(inputs, (row, 2 * pair)))
        second_sums += multiply_add_pairs(pair_weights, load_pair(inputs, (row + 1, 2 * pair)))
    return first_sums, second_sums


@jit
def _apply_dense(
    matrices: Table,
    biases: NDArray[np.int32],
    layer: int,
    inputs: Table,
    row_count: int,
    outputs: Table,
) -> None:
    """A linear layer and a ReLU. An odd `row_count` is rounded up."""
    for tile in range(matrices.shape[1]):
        for row in range(0, row_count, 2):
            first_sums, second_sums = _multiply_tile(matrices, biases, (layer, tile), inputs, row)
            store_lanes(outputs, (row, TILE_WIDTH * tile), _activate_sums(first_sums))
            store_lanes(outputs, (row + 1, TILE_WIDTH * tile), _activate_sums(second_sums))


@jit
def _activate_sums(sums: Vector) -> Vector:
    return convert_lanes(min_lanes(max_lanes(sums, 0) >> HIDDEN_SHIFT, _MAX_INT16), np.int16)


@jit
def _apply_linear(
    matrices: Table,
    biases: NDArray[np.int32],
    inputs: Table,
    row_count: int,
    sums: NDArray[np.int32],
) -> None:
    for row in range(0, row_count, 2):
        first_sums, second_sums = _multiply_tile(matrices, biases, (0, 0), inputs, row)
        store_row(sums, row, first_sums)
        store_row(sums, row + 1, second_sums)


@jit
def _add_contraction(weights: Struct, batch: Struct, block: int, line: int) -> None:
    """Add the block's output to the line. Most hidden units are 0, and are skipped."""
    total = load_row(batch.lines, line)
    for start_index in range(0, batch.hidden.shape[1], 64):
        active_mask = mask_to_bits(
            load_like(batch.hidden, (line, start_index), bits_to_mask(0)) > 0, 0
        )
        while active_mask:
            unit = start_index + count_trailing_zeros(active_mask)
            active_mask = clear_lowest_bit(active_mask)
            product = multiply_high_rounded(
                load_row(weights.contract, (block, unit)), batch.hidden[line, unit]
            )
            total = saturating_add(total, product)
    store_row(batch.lines, line, total)


@jit
def _transpose_lines(weights: Struct, batch: Struct, board: int) -> None:
    cell, cell_width = broadcast_like(weights.embedding, 0), weights.embedding.shape[-1]
    for line in range(SIZE):
        for other_line in range(line):
            lower_index = SIZE * board + line, cell_width * other_line
            upper_index = SIZE * board + other_line, cell_width * line
            lower, upper = (
                load_like(batch.lines, lower_index, cell),
                load_like(batch.lines, upper_index, cell),
            )
            store_lanes(batch.lines, lower_index, upper)
            store_lanes(batch.lines, upper_index, lower)


@jit
def _pool_columns(batch: Struct, board: int) -> None:
    """Each unit's mean and maximum over the board's columns."""
    means = maxima = broadcast_like(batch.columns, 0)
    for line in range(SIZE * board, SIZE * (board + 1)):
        means += multiply_high_rounded(load_row(batch.columns, line), _ONE_SEVENTH)
        maxima = max_lanes(maxima, load_row(batch.columns, line))
    store_lanes(batch.pooled, (board, 0), means)
    store_lanes(batch.pooled, (board, batch.columns.shape[1]), maxima)
