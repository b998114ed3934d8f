"""The sparse input features: for each column and row, indices into the feature transformer.

The rules work along lines, so each has its own accumulator. Lines 0 to 6 are the columns, and 7 to
13 the rows. A disc's *class* is 0 for none, 1 if numbered, 2 if solid and 3 if cracked.
"""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import (
    ALL_CELLS,
    CRACKED,
    DOWN,
    SIZE,
    TOP_ROW,
    Board,
    height,
    height_planes,
    occupied,
)
from drop7.game.modes import MOVES_PER_RISE
from drop7.jit import Struct, jit
from drop7.jit.bits import count_trailing_zeros
from drop7.jit.simd import (
    Vector,
    bits_to_mask,
    broadcast_like,
    load_row,
    reinterpret_lanes,
    select_lanes,
    store_row,
    transpose_8x8,
)

LINE_COUNT = 2 * SIZE
MAX_ACTIVE_FEATURES = 3 * SIZE + 3

# A position in a run: (its first column, the disc's column, its last column).
_RUN_POSITIONS = list(itertools.combinations_with_replacement(range(SIZE), 3))
_CODES, _CLASSES, _HEIGHTS, _MASKS, _RUNS = CRACKED, 4, SIZE + 1, TOP_ROW + 1, len(_RUN_POSITIONS)

_SHAPES = {
    # Features of a disc, for its column
    "stack": (_CODES, SIZE, SIZE),  # code, row, the column's height
    "crossing": (_CODES, SIZE, _RUNS),  # code, row, position in its run
    "beside": (_CODES, SIZE, _CLASSES, _CLASSES),  # code, row, classes right and left
    # and for its row.
    "run": (_CODES, _RUNS),
    "cell": (_CODES, SIZE, SIZE, SIZE),  # code, row, column, the column's height
    "between": (_CODES, SIZE, _CLASSES, _CLASSES),  # code, column, classes above and below
    # Features of a whole column
    "column_clock": (SIZE, _HEIGHTS, MOVES_PER_RISE),
    "skyline": (SIZE, _HEIGHTS, _HEIGHTS, _HEIGHTS),  # column, heights left, here and right
    # and of a whole row.
    "row_clock": (SIZE, MOVES_PER_RISE),
    "filled": (SIZE, _MASKS),
    "support": (_MASKS,),  # which cells of the row below are filled
}
*_STARTS, FEATURE_COUNT = itertools.accumulate(map(math.prod, _SHAPES.values()), initial=0)
(
    _STACK,
    _CROSSING,
    _BESIDE,
    _RUN,
    _CELL,
    _BETWEEN,
    _COLUMN_CLOCK,
    _SKYLINE,
    _ROW_CLOCK,
    _FILLED,
    _SUPPORT,
) = _STARTS


def _encode_run_positions(mask: int) -> int:
    """Return a byte for each filled cell of a row: its index in `_RUN_POSITIONS`."""
    run_positions = column = 0
    for is_occupied, cells in itertools.groupby(
        mask >> cell_index & 1 for cell_index in range(SIZE)
    ):
        run = range(column, column + len(list(cells)))
        if is_occupied:
            run_positions |= sum(
                _RUN_POSITIONS.index((run[0], cell_index, run[-1])) << 8 * cell_index
                for cell_index in run
            )
        column = run.stop
    return run_positions


_RUN_POSITIONS_BY_MASK = np.array([_encode_run_positions(mask) for mask in range(_MASKS)])


def mirror_features() -> NDArray[np.intp]:
    """Return, for each feature, the index of its counterpart on the mirrored board."""
    runs = [
        _RUN_POSITIONS.index((6 - last_index, 6 - cell_index, 6 - start_index))
        for start_index, cell_index, last_index in _RUN_POSITIONS
    ]
    masks = [int(f"{mask:07b}"[::-1], 2) for mask in range(_MASKS)]
    tables = {
        name: start + np.arange(math.prod(shape)).reshape(shape)
        for (name, shape), start in zip(_SHAPES.items(), _STARTS, strict=True)
    }
    tables |= {
        "crossing": tables["crossing"][..., runs],
        "beside": tables["beside"].swapaxes(2, 3),
        "run": tables["run"][..., runs],
        "cell": tables["cell"][:, :, ::-1],
        "between": tables["between"][:, ::-1],
        "column_clock": tables["column_clock"][::-1],
        "skyline": tables["skyline"][::-1].swapaxes(1, 3),
        "filled": tables["filled"][..., masks],
        "support": tables["support"][masks],
    }
    return np.concatenate([table.ravel() for table in tables.values()])


# Two boards whose line has the same `cells` and `lengths` give it the same features, on one clock.
# Both have a byte for each cell of a line, indexed by [0 for columns or 1 for rows, line].
FEATURE_BUFFER_FIELDS = {
    "cells": (np.int64, (2, 8)),  # the code, and the classes of the neighbours across the line
    "lengths": (np.int64, (2, 8)),  # of the crossing line: a position in a run, or a height
    "bytes": (np.int8, (1, 64)),  # gives vectors of cells their type
    "features": (np.int32, (LINE_COUNT, MAX_ACTIVE_FEATURES)),
}


@jit
def encode_lines(buffer: Struct, board: Board) -> None:
    """Fill `buffer.cells` and `buffer.lengths`."""
    discs = occupied(board)
    low, high = discs & ~board.grays | board.ones, board.grays  # the bits of the class
    code = _expand_to_bytes(buffer, board.ones, board.twos, 0) | _expand_to_bytes(
        buffer, board.fours, board.grays, 2
    )
    left = _expand_to_bytes(buffer, low << 1 & ALL_CELLS, high << 1 & ALL_CELLS, 4)
    right = _expand_to_bytes(buffer, low >> 1 & ALL_CELLS, high >> 1 & ALL_CELLS, 6)
    codes_below = _expand_to_bytes(buffer, low >> DOWN, high >> DOWN, 4)
    codes_above = _expand_to_bytes(buffer, low << DOWN & ALL_CELLS, high << DOWN & ALL_CELLS, 6)
    store_row(buffer.cells, 0, reinterpret_lanes(transpose_8x8(code | left | right), np.int64))
    store_row(buffer.cells, 1, reinterpret_lanes(code | codes_below | codes_above, np.int64))

    for row in range(SIZE + 1):
        buffer.lengths[0, row] = _RUN_POSITIONS_BY_MASK[discs >> DOWN * row & TOP_ROW]
    run_positions = transpose_8x8(reinterpret_lanes(load_row(buffer.lengths, 0), np.int8))
    ones, twos, fours = height_planes(discs)
    heights = _expand_to_bytes(buffer, ones & discs, twos & discs, 0) | _expand_to_bytes(
        buffer, fours & discs, 0, 2
    )
    store_row(buffer.lengths, 0, reinterpret_lanes(run_positions, np.int64))
    store_row(buffer.lengths, 1, reinterpret_lanes(heights, np.int64))


@jit
def _expand_to_bytes(buffer: Struct, low: int, high: int, shift: int) -> Vector:
    """Return a byte for each cell, with its bits of the planes `low` and `high` at `shift`."""
    zero = broadcast_like(buffer.bytes, 0)
    return select_lanes(bits_to_mask(low), 1 << shift, zero) | select_lanes(
        bits_to_mask(high), 2 << shift, zero
    )


@jit
def append_active_features(buffer: Struct, board: Board, moves_to_rise: int, line: int) -> int:
    """Write the features of a described line to `buffer.features[line]`, and return their count."""
    if line < SIZE:
        return _list_column_features(buffer, board, moves_to_rise - 1, line, buffer.features[line])
    return _list_row_features(buffer, board, moves_to_rise - 1, line - SIZE, buffer.features[line])


@jit
def _list_column_features(
    buffer: Struct, board: Board, clock_index: int, column: int, indices: NDArray[np.int32]
) -> int:
    column_height = height(board, column)
    left = height(board, column - 1) if column else 0
    right = height(board, column + 1) if column < SIZE - 1 else 0
    indices[0] = _COLUMN_CLOCK + (column * _HEIGHTS + column_height) * MOVES_PER_RISE + clock_index
    indices[1] = (
        _SKYLINE + ((column * _HEIGHTS + left) * _HEIGHTS + column_height) * _HEIGHTS + right
    )
    count = 2
    for row in range(SIZE - column_height, SIZE):
        cell = buffer.cells[0, column] >> 8 * row
        run_position = buffer.lengths[0, column] >> 8 * row
        disc = ((cell & 15) - 1) * SIZE + row
        indices[count] = _STACK + disc * SIZE + column_height - 1
        indices[count + 1] = _CROSSING + disc * _RUNS + (run_position & 255)
        indices[count + 2] = _BESIDE + disc * _CLASSES**2 + (cell >> 4 & 15)
        count += 3
    return count


@jit
def _list_row_features(
    buffer: Struct, board: Board, clock_index: int, row: int, indices: NDArray[np.int32]
) -> int:
    row_occupancy = occupied(board) >> DOWN * row & TOP_ROW
    run_positions = _RUN_POSITIONS_BY_MASK[row_occupancy]
    indices[0] = _ROW_CLOCK + row * MOVES_PER_RISE + clock_index
    indices[1] = _FILLED + row * _MASKS + row_occupancy
    indices[2] = _SUPPORT + (occupied(board) >> DOWN * (row + 1) & TOP_ROW)
    count = 3
    while row_occupancy:
        column = count_trailing_zeros(row_occupancy)
        row_occupancy &= row_occupancy - 1
        cell = buffer.cells[1, row] >> 8 * column
        column_height = buffer.lengths[1, row] >> 8 * column & 7
        code = (cell & 15) - 1
        indices[count] = _RUN + code * _RUNS + (run_positions >> 8 * column & 255)
        indices[count + 1] = (
            _CELL + ((code * SIZE + row) * SIZE + column) * SIZE + column_height - 1
        )
        indices[count + 2] = _BETWEEN + (code * SIZE + column) * _CLASSES**2 + (cell >> 4 & 15)
        count += 3
    return count
