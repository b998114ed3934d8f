"""The network's input: bit planes that describe the discs and the chains within reach.

A plane has the layout of a board's planes. One that holds a number for each column uses that
column's cells as its digits.
"""

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.network.axial.probes import (
    Probe,
    create_probe,
    find_cracked_cells,
    find_intact_cells,
    probe_drop,
    probe_rise,
)
from drop7.game.board import (
    ALL_CELLS,
    DOWN,
    LEFT_COLUMN,
    SIZE,
    TOP_ROW,
    Board,
    canonical,
    code_at,
    height,
    landing_cells,
    legal_columns,
    mirrored,
    occupied,
)
from drop7.jit import jit
from drop7.jit.bits import count_trailing_zeros, popcount
from drop7.jit.decorators import large_kernel

# The index of the first plane of each group.
_CODES = 0  # the cells with each code from 1 to 9
_LANDING = 9
_HEIGHT_GAPS = 10  # numbered discs, by their number minus their column's height
_RUN_GAPS = 16  # the same for their run's length
_LANDING_RUNS = 22  # for each column, the length of the run that a drop would join
_CLOCKS = 23  # all cells, in the plane of the moves to the rise
_RISE_EFFECTS = 28  # the discs that a rise would remove, and those it would crack
_EFFECT_COUNTS = 30  # [clears on landing][drop, rise after it][numbers, grays], for each column
DROP_EFFECTS = 38  # [clears on landing][removed, cracked, removed by a rise after it][column]
PLANE_COUNT = DROP_EFFECTS + 2 * 3 * SIZE


def _measure_run(row_mask: int, column: int) -> int:
    cells = f"{row_mask | 1 << column:07b}"[::-1]
    return len(cells[:column].split("0")[-1] + cells[column:].split("0")[0])


_RUN_LENGTHS = np.array(
    [[_measure_run(mask, column) for column in range(SIZE)] for mask in range(1 << SIZE)], np.int8
)
# Gaps of 1, 2, 3, over 3, -1 and under -1, indexed by gap + SIZE. A settled board has no gap of 0.
_GAP_CLASSES = np.array([5] * 6 + [4, 0, 0, 1, 2] + [3] * 4, np.int8)
_THERMOMETERS = np.array(
    [
        sum((count >= threshold) << DOWN * row for row, threshold in enumerate(thresholds))
        for thresholds in [(1, 2, 3, 4, 6, 8, 11)]
        for count in range(SIZE * SIZE + 1)
    ]
)


@jit
def orient_board(board: Board) -> tuple[Board, bool]:
    """The board or its mirror image, whichever the network sees; and whether it is the mirror.

    Grays decide first because most moves leave them alone. Sibling boards then share an
    orientation, and so most of their error.
    """
    moment = 0
    for column in range(SIZE):
        cells = LEFT_COLUMN << column
        weight = 256 * popcount(board.grays & cells) + popcount(occupied(board) & cells)
        moment += (column - SIZE // 2) * weight
    if moment == 0:
        return canonical(board)
    return mirrored(board) if moment > 0 else board, moment > 0


@large_kernel
def encode_planes(board: Board, moves_to_rise: int, planes: NDArray[np.int64]) -> bool:
    """Fill the `PLANE_COUNT` `planes`. Returns whether they describe the mirror image."""
    board, is_mirrored = orient_board(board)
    for index in range(PLANE_COUNT):
        planes[index] = 0
    _encode_discs(board, planes)
    planes[_CLOCKS + moves_to_rise - 1] = ALL_CELLS
    _encode_probes(board, planes)
    return is_mirrored


@jit
def _encode_discs(board: Board, planes: NDArray[np.int64]) -> None:
    discs = occupied(board)
    for code in range(1, 10):
        planes[_CODES + code - 1] = discs & ~(
            (board.ones ^ -(code & 1))
            | (board.twos ^ -(code >> 1 & 1))
            | (board.fours ^ -(code >> 2 & 1))
            | (board.grays ^ -(code >> 3))
        )
    planes[_LANDING] = landing_cells(board)
    remaining_mask = discs & ~board.grays | landing_cells(board)
    while remaining_mask:
        cell, cell_bit = count_trailing_zeros(remaining_mask), remaining_mask & -remaining_mask
        remaining_mask ^= cell_bit
        column, number = cell % DOWN, code_at(board, cell)
        run_length = _RUN_LENGTHS[discs >> (cell - column) & TOP_ROW, column]
        if number:
            planes[_HEIGHT_GAPS + _GAP_CLASSES[number - height(board, column) + SIZE]] |= cell_bit
            planes[_RUN_GAPS + _GAP_CLASSES[number - run_length + SIZE]] |= cell_bit
        else:
            planes[_LANDING_RUNS] |= 1 << DOWN * (run_length - 1) + column


@jit
def _encode_probes(board: Board, planes: NDArray[np.int64]) -> None:
    start, discs, solid_grays = create_probe(board), occupied(board), board.grays & ~board.ones
    after_rise = probe_rise(start)
    planes[_RISE_EFFECTS] = _find_removed_cells(after_rise, discs)
    planes[_RISE_EFFECTS + 1] = find_cracked_cells(after_rise) & solid_grays
    # A bit for each probe. LLVM would unroll a loop over a range, which takes long to compile.
    pending_mask = legal_columns(board) * (1 + (1 << DOWN))
    while pending_mask:
        clears, column = divmod(count_trailing_zeros(pending_mask), DOWN)
        pending_mask &= pending_mask - 1
        after_drop = probe_drop(start, landing_cells(board) & LEFT_COLUMN << column, clears == 1)
        by_drop = _find_removed_cells(after_drop, discs)
        by_rise = _find_removed_cells(probe_rise(after_drop), discs & ~by_drop)
        index = DROP_EFFECTS + 3 * SIZE * clears + column
        planes[index], planes[index + 2 * SIZE] = by_drop, by_rise
        if after_drop.changed:
            planes[index + SIZE] = find_cracked_cells(after_drop) & solid_grays
        for step, removed_mask in enumerate((by_drop, by_rise)):
            index = _EFFECT_COUNTS + 4 * clears + 2 * step
            planes[index] |= _THERMOMETERS[popcount(removed_mask & ~board.grays)] << column
            planes[index + 1] |= _THERMOMETERS[popcount(removed_mask & board.grays)] << column


@jit
def _find_removed_cells(probe: Probe, cells: int) -> int:
    return cells & ~find_intact_cells(probe) if probe.changed else 0
