"""The fair evaluation of drop7-bench: a weighted sum of eighteen terms, in points.

Columns often differ only in the last bit, so every sum keeps the published order of its terms.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drop7.evaluators.base import EvaluatorFactory, ValueArray
from drop7.evaluators.points import PointsEvaluator
from drop7.evaluators.readiness import (
    CELL_BITS,
    LANE_COUNT,
    READINESS_FIELDS,
    combine_probabilities,
    compute_column_release,
    compute_excesses,
    compute_readiness,
    compute_row_release,
    get_disc_number,
    need_to_probability,
    sort_pair,
)
from drop7.game.board import (
    CRACKED,
    DOWN,
    LEFT_COLUMN,
    SIZE,
    SOLID,
    TOP_ROW,
    Board,
    BoardArray,
    landing_cells,
    neighbours,
    numbered,
    read_board,
)
from drop7.game.modes import RiseClock
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.bits import count_trailing_zeros, popcount
from drop7.jit.simd import (
    Vector,
    broadcast_like,
    convert_lanes,
    load_row,
    max_lanes,
    min_lanes,
    select_lanes,
    store_row,
)

if TYPE_CHECKING:
    from drop7.game import Rules

PUBLISHED_WEIGHTS = {
    "legal_columns": 180.0,
    "load": -20.0,
    "solid_grays": -620.0,
    "cracked_grays": -220.0,
    "numbered_discs": -18.0,
    "perched_lows": -90.0,
    "growth": 1600.0,
    "release": 700.0,
    "cracked_pressure": 100.0,
    "solid_pressure": 40.0,
    "touching_ones": -550.0,
    "strings_of_twos": -750.0,
    "stuck_lows": -120.0,
    "gray_altitude": -95.0,
    "low_altitude": -85.0,
    "peak": -1250.0,
    "rise_threat": -35.0,
    "vertical_matches": 220.0,
}
PUBLISHED_TERMINAL_VALUE = -1_000_000.0

(
    _LEGAL_COLUMNS,
    _LOAD,
    _SOLID_GRAYS,
    _CRACKED_GRAYS,
    _NUMBERED_DISCS,
    _PERCHED_LOWS,
    _GROWTH,
    _RELEASE,
    _CRACKED_PRESSURE,
    _SOLID_PRESSURE,
    _TOUCHING_ONES,
    _STRINGS_OF_TWOS,
    _STUCK_LOWS,
    _GRAY_ALTITUDE,
    _LOW_ALTITUDE,
    _PEAK,
    _RISE_THREAT,
    _VERTICAL_MATCHES,
) = range(len(PUBLISHED_WEIGHTS))

_SCRATCH_FIELDS = READINESS_FIELDS | {
    "weights": (np.float64, (len(PUBLISHED_WEIGHTS),)),
    "terms": (np.float64, (_VERTICAL_MATCHES, LANE_COUNT)),
    "values": (np.float64, (1, LANE_COUNT)),
    # Padded with an empty row above and below.
    "ready": (np.float64, (DOWN + CELL_BITS + DOWN, LANE_COUNT)),
    "row_ready": (np.float64, (CELL_BITS, LANE_COUNT)),
    "column_ready": (np.float64, (CELL_BITS, LANE_COUNT)),
}


class FairEvaluation(NamedTuple):
    """The `StaticEvaluation`. `scratch` includes the weights."""

    scratch: Struct

    @jit
    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None:
        _evaluate_batch(self.scratch, boards, clock.moves_to_rise, values)

    @jit
    def condition_on_disc(self, value: float, board: Board, disc: int) -> float:
        # The row at the height of `disc`. For a gray it is above the board, and so empty.
        row = landing_cells(board) << DOWN >> DOWN * (SOLID - disc) & TOP_ROW
        return float(value + self.scratch.weights[_VERTICAL_MATCHES] * popcount(row))


class FairEvaluatorFactory(EvaluatorFactory):
    """Terms that `weights` omits have their published weight."""

    def __init__(
        self,
        weights: Mapping[str, float] = PUBLISHED_WEIGHTS,
        terminal_value: float = PUBLISHED_TERMINAL_VALUE,
    ) -> None:
        self._weights = list((PUBLISHED_WEIGHTS | dict(weights)).values())
        self._terminal_value = float(terminal_value)

    def create_kernel(self, rules: Rules) -> PointsEvaluator:
        scratch = allocate_struct(**_SCRATCH_FIELDS)
        scratch["weights"] = self._weights
        return PointsEvaluator(FairEvaluation(scratch), self._terminal_value)

    def get_identity(self) -> object:
        return self._weights, self._terminal_value


@kernel
def _evaluate_batch(
    scratch: Struct, boards: BoardArray, moves_to_rise: int, values: ValueArray
) -> None:
    for start_index in range(0, len(boards), LANE_COUNT):
        count = min(LANE_COUNT, len(boards) - start_index)
        numbers = grays = 0
        for lane in range(LANE_COUNT):
            board = read_board(boards, start_index + min(lane, count - 1))
            for plane in range(len(board)):
                scratch.planes[plane, lane] = board[plane]
            numbers |= numbered(board)
            grays |= board.grays

        compute_readiness(scratch, numbers | grays, numbers)
        _add_height_terms(scratch, moves_to_rise)
        _add_number_terms(scratch, numbers)
        _add_gray_terms(scratch, grays, neighbours(numbers))
        for lane in range(count):
            board = read_board(boards, start_index + lane)
            scratch.terms[_TOUCHING_ONES, lane] = _compute_touching_ones(scratch, lane, board)
            scratch.terms[_STRINGS_OF_TWOS, lane] = _compute_strings_of_twos(scratch, lane, board)
        while numbers:  # the next batch relies on zero readiness in cells without a number
            store_row(scratch.ready, DOWN + count_trailing_zeros(numbers), 0.0)
            numbers &= numbers - 1

        value = broadcast_like(scratch.terms, 0.0)
        for term in range(_VERTICAL_MATCHES):
            value += scratch.weights[term] * load_row(scratch.terms, term)
        store_row(scratch.values, 0, value)
        for lane in range(count):
            values[start_index + lane] = scratch.values[0, lane]


@jit
def _store_count(scratch: Struct, term: int, count: Vector) -> None:
    store_row(scratch.terms, term, convert_lanes(count, np.float64))


@jit
def _add_height_terms(scratch: Struct, moves_to_rise: int) -> None:
    """Store the terms that depend on the heights alone."""
    legal_count = sixfold_load = max_height = broadcast_like(scratch.heights, 0)
    threat = broadcast_like(scratch.terms, 0.0)
    for column in range(SIZE):
        height = load_row(scratch.heights, column)
        legal_count += min_lanes(SIZE - height, 1)
        sixfold_load += height * (height + 1) * (2 * height + 1)
        max_height = max_lanes(max_height, height)
        threat += convert_lanes(height * height * height, np.float64) / moves_to_rise
    peak = max_lanes(max_height - 4, 0)
    _store_count(scratch, _LEGAL_COLUMNS, legal_count)
    _store_count(scratch, _PEAK, peak * peak)
    store_row(scratch.terms, _LOAD, convert_lanes(sixfold_load, np.float64) / 6.0)
    store_row(scratch.terms, _RISE_THREAT, threat)


@jit
def _add_number_terms(scratch: Struct, cells: int) -> None:
    """Store the terms of numbered discs, and their readiness. A "low" is a 1 or a 2."""
    count = perched_count = altitude = zero = broadcast_like(scratch.codes, 0)
    growth_sum = release_sum = stuck_sum = broadcast_like(scratch.terms, 0.0)
    while cells:
        cell = count_trailing_zeros(cells)
        cells &= cells - 1
        elevation = SIZE - cell // DOWN
        number = get_disc_number(load_row(scratch.codes, cell))
        is_low = (number > 0) & (number <= 2)
        count += min_lanes(number, 1)
        perched_count += select_lanes(is_low, zero + (1 if elevation >= 5 else 0), 0)
        altitude += select_lanes(is_low, zero + max(0, elevation - 2) * (elevation - 2), 0)

        row_excess, column_excess = compute_excesses(scratch, cell)
        row_growth = need_to_probability(load_row(scratch.row_needs, cell))
        column_growth = need_to_probability(load_row(scratch.column_needs, cell))
        row_release = compute_row_release(scratch, cell, row_excess)
        column_release = compute_column_release(scratch, cell, column_excess)
        growth = combine_probabilities(row_growth, column_growth)
        release = combine_probabilities(row_release, column_release)
        readiness = combine_probabilities(growth, release)
        store_row(scratch.ready, DOWN + cell, readiness)
        store_row(scratch.row_ready, cell, combine_probabilities(row_growth, row_release))
        store_row(scratch.column_ready, cell, combine_probabilities(column_growth, column_release))
        growth_sum += growth
        release_sum += release
        stuck_sum += select_lanes(
            is_low & (row_excess > 0) & (column_excess > 0), 1.0 - readiness, 0.0
        )

    _store_count(scratch, _NUMBERED_DISCS, count)
    _store_count(scratch, _PERCHED_LOWS, perched_count)
    _store_count(scratch, _LOW_ALTITUDE, altitude)
    store_row(scratch.terms, _GROWTH, growth_sum)
    store_row(scratch.terms, _RELEASE, release_sum)
    store_row(scratch.terms, _STUCK_LOWS, stuck_sum)


@jit
def _add_gray_terms(scratch: Struct, cells: int, number_neighbour_mask: int) -> None:
    solid_count = cracked_count = broadcast_like(scratch.codes, 0)
    altitude = solid_pressure = cracked_pressure = zero = broadcast_like(scratch.terms, 0.0)
    while cells:
        cell = count_trailing_zeros(cells)
        cells &= cells - 1
        code = load_row(scratch.codes, cell)
        solid, cracked = code == SOLID, code == CRACKED
        solid_count += convert_lanes(solid, np.int16)
        cracked_count += convert_lanes(cracked, np.int16)
        elevation = SIZE - cell // DOWN
        weight = elevation * elevation * (1.65 if cell % DOWN in (0, SIZE - 1) else 1.0)
        altitude += select_lanes(solid, weight, select_lanes(cracked, weight * 0.72, zero))

        if number_neighbour_mask >> cell & 1:
            index = DOWN + cell
            d, c = sort_pair(load_row(scratch.ready, index - 1), load_row(scratch.ready, index + 1))
            b, a = sort_pair(
                load_row(scratch.ready, index - DOWN), load_row(scratch.ready, index + DOWN)
            )
            (d, b), (c, a) = sort_pair(d, b), sort_pair(c, a)
            c, b = sort_pair(c, b)
            cracked_pressure += select_lanes(
                cracked, 1.0 - (1.0 - a) * (1.0 - b) * (1.0 - c) * (1.0 - d), 0.0
            )
            solid_pressure += select_lanes(solid, 0.35 * a + 0.65 * b, 0.0)

    _store_count(scratch, _SOLID_GRAYS, solid_count)
    _store_count(scratch, _CRACKED_GRAYS, cracked_count)
    store_row(scratch.terms, _GRAY_ALTITUDE, altitude)
    store_row(scratch.terms, _CRACKED_PRESSURE, cracked_pressure)
    store_row(scratch.terms, _SOLID_PRESSURE, solid_pressure)


# The last two terms are rarely nonzero, so they are computed one board at a time.


@jit
def _compute_touching_ones(scratch: Struct, lane: int, board: Board) -> float:
    ones = board.ones & ~(board.twos | board.fours | board.grays)
    cells = ones & (ones >> 1 | ones >> DOWN)
    term = 0.0
    while cells:
        cell = count_trailing_zeros(cells)
        cells &= cells - 1
        if ones >> cell + 1 & 1:
            term += 1.0 - max(
                scratch.column_ready[cell, lane], scratch.column_ready[cell + 1, lane]
            )
        if ones >> cell + DOWN & 1:
            term += 1.0 - max(scratch.row_ready[cell, lane], scratch.row_ready[cell + DOWN, lane])
    return term


@jit
def _compute_strings_of_twos(scratch: Struct, lane: int, board: Board) -> float:
    twos = board.twos & ~(board.ones | board.fours)
    term = _add_strings(0.0, twos, 1, scratch.column_ready[:, lane])
    if twos & twos >> DOWN & twos >> 2 * DOWN:
        for column in range(SIZE):
            term = _add_strings(
                term, twos & LEFT_COLUMN << column, DOWN, scratch.row_ready[:, lane]
            )
    return term


@jit
def _add_strings(term: float, twos: int, step: int, readiness: ValueArray) -> float:
    starts = twos & twos >> step & twos >> 2 * step & ~(twos << step)
    while starts:
        cell = count_trailing_zeros(starts)
        starts &= starts - 1
        length, max_readiness = 0, 0.0
        while twos >> cell & 1:
            length, max_readiness, cell = (
                length + 1,
                max(max_readiness, readiness[cell]),
                cell + step,
            )
        term += (length - 2) * (length - 2) * (1.0 - max_readiness)
    return term
