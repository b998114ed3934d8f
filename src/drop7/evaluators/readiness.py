"""The readiness of each numbered disc to clear, for sixteen boards at once.

Each vector lane holds one board, so every board evaluates the published sums in the published
order, and only the cells that hold a numbered disc on some board cost time.

A disc is ready by *growth* if its line is too short, and by *release* if its line is too long and
other discs in it may clear. A line that needs k more discs has probability 2^(1 − k). These
combine as 1 − (1 − a)(1 − b).
"""

import numpy as np

from drop7.game.board import DOWN, SIZE, SOLID, TOP_ROW
from drop7.jit import Struct, jit, kernel
from drop7.jit.bits import count_trailing_zeros
from drop7.jit.simd import (
    Vector,
    broadcast_like,
    convert_lanes,
    load_row,
    max_lanes,
    min_lanes,
    reinterpret_lanes,
    select_lanes,
    store_row,
)

LANE_COUNT = 16
CELL_BITS = SIZE * DOWN

# A need for which 1 − 2^(1 − need) rounds to exactly 1. Actual needs are below 37.
_UNREACHABLE = 63
_NO_GROWTH = _UNREACHABLE << 8 | _UNREACHABLE

READINESS_FIELDS = {
    "planes": (np.int64, (4, LANE_COUNT)),
    "codes": (np.int16, (CELL_BITS, LANE_COUNT)),
    "heights": (np.int16, (SIZE, LANE_COUNT)),
    "run_starts": (np.int16, (CELL_BITS, LANE_COUNT)),  # the column where the cell's run starts,
    "run_ends": (np.int16, (CELL_BITS, LANE_COUNT)),  # and the one after it ends
    "gaps": (np.int16, (SIZE + 1, LANE_COUNT)),
    "walls": (np.int16, (SIZE + 2, LANE_COUNT)),
    "windows": (np.int16, (SIZE + 1, 2 * SIZE, LANE_COUNT)),
    "row_needs": (np.int16, (CELL_BITS, LANE_COUNT)),
    "column_needs": (np.int16, (CELL_BITS, LANE_COUNT)),
    "growth_ranks": (np.int16, (CELL_BITS, LANE_COUNT)),
}


@kernel
def compute_readiness(scratch: Struct, disc_mask: int, number_mask: int) -> None:
    """Compute the lines and needs of `scratch.planes`. The masks are unions over the lanes."""
    for column in range(SIZE):
        store_row(scratch.heights, column, 0)
    for row in range(count_trailing_zeros(disc_mask) // DOWN, SIZE):
        _unpack_row(scratch, row)
    for cell in range(CELL_BITS):
        store_row(scratch.growth_ranks, cell, _NO_GROWTH)
    for row in range(SIZE):
        columns = number_mask >> DOWN * row & TOP_ROW
        if columns:
            _measure_row(scratch, row)
        while columns:
            _measure_needs(scratch, row, count_trailing_zeros(columns))
            columns &= columns - 1


@jit
def _unpack_row(scratch: Struct, row: int) -> None:
    ones = convert_lanes(load_row(scratch.planes, 0) >> DOWN * row, np.int16)
    twos = convert_lanes(load_row(scratch.planes, 1) >> DOWN * row, np.int16) << 1
    fours = convert_lanes(load_row(scratch.planes, 2) >> DOWN * row, np.int16) << 2
    grays = convert_lanes(load_row(scratch.planes, 3) >> DOWN * row, np.int16) << 3
    for column in range(SIZE):
        code = ones >> column & 1 | twos >> column & 2 | fours >> column & 4 | grays >> column & 8
        store_row(scratch.codes, DOWN * row + column, code)
        store_row(scratch.heights, column, load_row(scratch.heights, column) + min_lanes(code, 1))


@jit
def _measure_row(scratch: Struct, row: int) -> None:
    """Find the runs of a row, and the discs needed to make each window of it a run."""
    elevation = SIZE - row
    start, end, gaps = (
        broadcast_like(scratch.gaps, 0),
        broadcast_like(scratch.gaps, SIZE),
        broadcast_like(scratch.gaps, 0),
    )
    for left in range(SIZE):
        right = SIZE - 1 - left
        start = select_lanes(load_row(scratch.heights, left) < elevation, left + 1, start)
        end = select_lanes(load_row(scratch.heights, right) < elevation, right, end)
        store_row(scratch.run_starts, DOWN * row + left, start)
        store_row(scratch.run_ends, DOWN * row + right, end)
        gap = max_lanes(elevation - load_row(scratch.heights, left), 0)
        gaps += gap
        store_row(scratch.gaps, left + 1, gaps)
        store_row(
            scratch.walls,
            left + 1,
            select_lanes(gap == 0, _UNREACHABLE, broadcast_like(scratch.walls, 0)),
        )

    # A window beside a disc would be part of a longer run. Windows store `_UNREACHABLE − cost`,
    # so that those off the board, which stay 0, need no bounds check.
    for width in range(2, SIZE + 1):
        for start_index in range(SIZE + 1 - width):
            cost = load_row(scratch.gaps, start_index + width) - load_row(scratch.gaps, start_index)
            cost += load_row(scratch.walls, start_index) + load_row(
                scratch.walls, start_index + width + 1
            )
            store_row(scratch.windows, (width, SIZE + start_index), _UNREACHABLE - cost)


@jit
def _measure_needs(scratch: Struct, row: int, column: int) -> None:
    cell = DOWN * row + column
    code = load_row(scratch.codes, cell)
    window_cost = broadcast_like(scratch.codes, 0)
    for width in range(2, SIZE + 1):
        min_cost = broadcast_like(scratch.codes, 0)
        for offset in range(SIZE):
            if offset < width:
                min_cost = max_lanes(
                    min_cost, load_row(scratch.windows, (width, SIZE + column - offset))
                )
        window_cost |= select_lanes(code == width, min_cost, 0)

    row_need = _UNREACHABLE - window_cost
    column_need = get_disc_number(code) - load_row(scratch.heights, column)
    row_need = select_lanes(row_need > 0, row_need, _UNREACHABLE)
    column_need = select_lanes(column_need > 0, column_need, _UNREACHABLE)
    store_row(scratch.row_needs, cell, row_need)
    store_row(scratch.column_needs, cell, column_need)
    # Growth falls with the smaller need, then with the larger, so integers can rank it.
    rank = min_lanes(row_need, column_need) << 8 | max_lanes(row_need, column_need)
    store_row(scratch.growth_ranks, cell, rank)


@jit
def get_disc_number(code: Vector) -> Vector:
    """Return the number on a disc, and 0 for any other cell."""
    return select_lanes(code < SOLID, code, 0)


@jit
def need_to_probability(missing_count: Vector) -> Vector:
    """Return 2^(1 − missing_count), built from its exponent bits."""
    return reinterpret_lanes(convert_lanes(1024 - missing_count, np.int64) << 52, np.float64)


@jit
def combine_probabilities(a: Vector, b: Vector) -> Vector:
    return 1.0 - (1.0 - a) * (1.0 - b)


@jit
def compute_excesses(scratch: Struct, cell: int) -> tuple[Vector, Vector]:
    """Return a numbered disc's run length and column height less its number; 0 for other cells."""
    number = get_disc_number(load_row(scratch.codes, cell))
    run = load_row(scratch.run_ends, cell) - load_row(scratch.run_starts, cell)
    height = load_row(scratch.heights, cell % DOWN)
    return select_lanes(number > 0, run - number, 0), select_lanes(number > 0, height - number, 0)


@jit
def compute_row_release(scratch: Struct, cell: int, excess: Vector) -> Vector:
    return _compute_release(
        excess,
        _get_rank_in_run(scratch, cell, 1),
        _get_rank_in_run(scratch, cell, 2),
        _get_rank_in_run(scratch, cell, 3),
        _get_rank_in_run(scratch, cell, 4),
        _get_rank_in_run(scratch, cell, 5),
        _get_rank_in_run(scratch, cell, 6),
    )


@jit
def compute_column_release(scratch: Struct, cell: int, excess: Vector) -> Vector:
    return _compute_release(
        excess,
        _get_rank_in_column(scratch, cell, 1),
        _get_rank_in_column(scratch, cell, 2),
        _get_rank_in_column(scratch, cell, 3),
        _get_rank_in_column(scratch, cell, 4),
        _get_rank_in_column(scratch, cell, 5),
        _get_rank_in_column(scratch, cell, 6),
    )


@jit
def _get_rank_in_run(scratch: Struct, cell: int, step: int) -> Vector:
    """Return the growth rank `step` cells to the right, cyclically, if that is in the same run."""
    other_cell = cell + step - SIZE * ((cell & DOWN - 1) + step >= SIZE)
    same_run = load_row(scratch.run_starts, other_cell) == load_row(scratch.run_starts, cell)
    return select_lanes(same_run, load_row(scratch.growth_ranks, other_cell), _NO_GROWTH)


@jit
def _get_rank_in_column(scratch: Struct, cell: int, step: int) -> Vector:
    other_cell = cell + DOWN * step
    return load_row(scratch.growth_ranks, other_cell - CELL_BITS * (other_cell >= CELL_BITS))


@jit
def _compute_release(
    x: Vector, a: Vector, b: Vector, c: Vector, d: Vector, e: Vector, f: Vector
) -> Vector:
    """Return the x-th largest growth of the six other discs of a line, times 2^(1 − x)."""
    (a, f), (b, d), (c, e) = sort_pair(a, f), sort_pair(b, d), sort_pair(c, e)
    (b, c), (d, e) = sort_pair(b, c), sort_pair(d, e)
    (a, d), (c, f) = sort_pair(a, d), sort_pair(c, f)
    (a, b), (c, d), (e, f) = sort_pair(a, b), sort_pair(c, d), sort_pair(e, f)
    (b, c), (d, e) = sort_pair(b, c), sort_pair(d, e)
    rank = select_lanes(
        x > 3,
        select_lanes(x > 5, f, select_lanes(x > 4, e, d)),
        select_lanes(x > 2, c, select_lanes(x > 1, b, a)),
    )
    rank = select_lanes(x > 0, rank, _NO_GROWTH)
    return combine_probabilities(
        need_to_probability(rank >> 8), need_to_probability(rank & 0xFF)
    ) * need_to_probability(x)


@jit
def sort_pair(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """Return the minimum and the maximum: one comparator of a sorting network."""
    return min_lanes(a, b), max_lanes(a, b)
