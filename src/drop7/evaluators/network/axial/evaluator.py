"""The axial network as an `Evaluator` and as an `ActionPrior`, over one cache of its outputs."""

from typing import NamedTuple

import numpy as np

from drop7.evaluators.base import ValueArray
from drop7.evaluators.network.axial.features import encode_planes
from drop7.evaluators.network.axial.inference import BATCH_SIZE, compute_logits
from drop7.evaluators.network.axial.outputs import (
    CHAIN_POINTS,
    OUTPUT_RANGES,
    POINTS,
    POLICY,
    POLICY_TEMPERATURE,
    TRAINING_RISE_BONUS,
)
from drop7.evaluators.network.primitives import compute_sigmoid, locate_board
from drop7.game.board import (
    DOWN,
    LEFT_COLUMN,
    SIZE,
    TOP_ROW,
    Board,
    BoardArray,
    legal_columns,
    read_board,
    same_board,
    write_board,
)
from drop7.game.modes import RiseClock
from drop7.jit import Struct, allocate_struct, jit
from drop7.jit.bits import count_trailing_zeros
from drop7.jit.decorators import large_kernel
from drop7.jit.simd import broadcast_like, load_row, max_lanes, store_row

_CACHE_BITS = 14  # 4 MB a thread
_ERROR_SCALE = 3_000.0  # points


class AxialEvaluator(NamedTuple):
    """Values are the expected points to the end of the game."""

    weights: Struct
    batch: Struct
    cache: Struct
    rise_bonus: float

    @jit
    def evaluate_boards(self, boards: BoardArray, clock: RiseClock, values: ValueArray) -> None:
        _evaluate_boards(self, boards, clock.moves_to_rise, values[: len(boards)])

    @jit
    def condition_on_disc(self, value: float, board: Board, disc: int) -> float:
        return value

    @jit
    def backup_value(self, points: float, value: float) -> float:
        return points + value

    @jit
    def get_terminal_value(self) -> float:
        return 0.0

    @jit
    def get_error_scale(self, value: float) -> float:
        return min(_ERROR_SCALE, value / 4)

    @jit
    def to_display_value(self, value: float) -> float:
        return value

    @jit
    def select_actions(
        self, board: Board, clock: RiseClock, action_mask: int, margin: float
    ) -> int:
        gaps, selected_mask = self.cache.policy_gaps[_load_entry(self, board, clock)], 0
        min_gap = -margin * _ERROR_SCALE / POLICY_TEMPERATURE
        pending_mask = action_mask & legal_columns(board) * LEFT_COLUMN
        while pending_mask:
            disc_index, column = divmod(count_trailing_zeros(pending_mask), DOWN)
            selected_mask |= (pending_mask & -pending_mask) * (gaps[column, disc_index] >= min_gap)
            pending_mask &= pending_mask - 1
        return selected_mask

    @jit
    def get_disc_advantage(self, board: Board, clock: RiseClock, action_mask: int) -> float:
        values = self.cache.values[_load_entry(self, board, clock)]
        total, disc_count = 0.0, 0
        for disc in range(1, SIZE + 1):
            is_included = action_mask >> DOWN * (disc - 1) & TOP_ROW != 0
            total, disc_count = total + is_included * values[disc], disc_count + is_included
        return float(total / disc_count - values[0])


def allocate_cache() -> Struct:
    entry_count = 1 << _CACHE_BITS
    return allocate_struct(
        keys=(np.int64, (entry_count, 4)),
        values=(np.float64, (entry_count, 1 + SIZE)),  # the mean, then one for each next disc
        policy_gaps=(np.float32, (entry_count, SIZE, SIZE)),  # logits minus the legal maximum
        batch_numbers=(np.int64, (entry_count,)),  # of the last batch that needed the entry
        batch_number=np.int64,
        pending=(np.int64, (BATCH_SIZE, 2)),  # each board's entry, and whether it is mirrored
        one_board=(np.int64, (1, 4)),
        one_value=(np.float64, (1,)),
    )


@jit
def _load_entry(evaluator: AxialEvaluator, board: Board, clock: RiseClock) -> int:
    """Return the index of the cache entry of `board`, evaluating it if necessary."""
    cache = evaluator.cache
    write_board(cache.one_board, 0, board)
    _evaluate_boards(evaluator, cache.one_board[:1], clock.moves_to_rise, cache.one_value[:1])
    return locate_board(board, clock.moves_to_rise, _CACHE_BITS)[1]


@large_kernel
def _evaluate_boards(
    evaluator: AxialEvaluator, boards: BoardArray, moves_to_rise: int, values: ValueArray
) -> None:
    """Batch the cache misses. A batch ends early where a miss would evict an entry it needs."""
    batch, cache = evaluator.batch, evaluator.cache
    start = 0
    while start < len(boards):
        cache.batch_number += 1
        end, miss_count = start, 0
        while end < len(boards) and miss_count < BATCH_SIZE:
            board = read_board(boards, end)
            key, entry = locate_board(board, moves_to_rise, _CACHE_BITS)
            if not same_board(read_board(cache.keys, entry), key):
                if cache.batch_numbers[entry] == cache.batch_number:
                    break
                write_board(cache.keys, entry, key)
                is_mirrored = encode_planes(board, moves_to_rise, batch.planes[miss_count])
                cache.pending[miss_count, 0], cache.pending[miss_count, 1] = entry, is_mirrored
                miss_count += 1
            cache.batch_numbers[entry] = cache.batch_number
            end += 1
        if miss_count:
            compute_logits(evaluator.weights, batch, miss_count)
        for index in range(miss_count):
            _store_outputs(evaluator, index)
        for index in range(start, end):
            _, entry = locate_board(read_board(boards, index), moves_to_rise, _CACHE_BITS)
            values[index] = cache.values[entry, 0]
        start = end


@jit
def _store_outputs(evaluator: AxialEvaluator, index: int) -> None:
    logits, cache = evaluator.batch.logits[index], evaluator.cache
    entry, is_mirrored = cache.pending[index, 0], cache.pending[index, 1]
    bonus_ratio, total = evaluator.rise_bonus / TRAINING_RISE_BONUS, 0.0
    for disc_index in range(SIZE):
        points = OUTPUT_RANGES[POINTS] * compute_sigmoid(logits[POINTS + disc_index])
        chain_points = OUTPUT_RANGES[CHAIN_POINTS] * compute_sigmoid(
            logits[CHAIN_POINTS + disc_index]
        )
        value = bonus_ratio * points + (1 - bonus_ratio) * min(points, chain_points)
        cache.values[entry, 1 + disc_index] = value
        total += value
    cache.values[entry, 0] = total / SIZE

    gaps, legal_mask = cache.policy_gaps[entry], legal_columns(read_board(cache.keys, entry))
    best_logits = broadcast_like(cache.policy_gaps, -np.inf)
    for column in range(SIZE):
        source = POLICY + SIZE * (SIZE - 1 - column if is_mirrored else column)
        for disc_index in range(SIZE):
            gaps[column, disc_index] = logits[source + disc_index]
        if legal_mask >> column & 1:
            best_logits = max_lanes(best_logits, load_row(cache.policy_gaps, (entry, column)))
    for column in range(SIZE):
        row = load_row(cache.policy_gaps, (entry, column))
        store_row(cache.policy_gaps, (entry, column), row - best_logits)
