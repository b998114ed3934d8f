"""The compiled steps of the beam search: expansion, deduplication and evaluation."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import SIZE, board_hash, legal_columns, occupied, read_board, write_board
from drop7.game.modes import decode_rules
from drop7.game.move import ALIVE, BOARD_CLEAR_BONUS
from drop7.jit import jit, kernel
from drop7.jit.bits import count_trailing_zeros, logical_shift_right, popcount, wrapping_mul
from drop7.solver.schedule import (
    NO_DISC,
    ROW_SIZE,
    HiddenStacks,
    Schedule,
    append_next_row,
    apply_scheduled_move,
)

type IntArray = NDArray[np.int64]

# A node is a row of `ROW_SIZE` integers: a board, then these fields.
SCORE = 4
TARGET = 5  # the index of the move at which the node's chain is planned
TRIGGER = 6  # the best column for that move
POTENTIAL = 7  # the chain points of that move

# A child's hash is odd, or one of these.
ILLEGAL, GAME_OVER = 0, 2

# A sort key holds, from its high bits down: the bucket, the negated value, and the child's index.
_INDEX_BITS, _VALUE_BITS = 28, 27
INDEX_MASK, _VALUE_MASK = (1 << _INDEX_BITS) - 1, (1 << _VALUE_BITS) - 1
BUCKET_SHIFT = _INDEX_BITS + _VALUE_BITS
BUCKETS_PER_HORIZON = SIZE * SIZE + 1
MAX_WIDTH = 10_000_000  # 14 children per unit of width must fit in `_INDEX_BITS`

# A planned chain still grows, so its points count for more: in tenths, this base plus one for
# each remaining move. Weights are integers so that every processor finds the same line.
_BASE_CHAIN_WEIGHT = 12
_BOARD_CLEAR_VALUE = BOARD_CLEAR_BONUS // 2
_LEFTOVER_PENALTY = 1_500  # for each disc that the chain leaves, and again for each gray
_LOSS_PENALTY = 200_000
_MIN_ESTABLISHED_POTENTIAL = 2_000


@kernel
def expand_nodes(
    encoded_rules: IntArray,
    schedule: Schedule,
    move_index: int,
    nodes: IntArray,
    stacks: HiddenStacks,
    children: IntArray,
    child_stacks: HiddenStacks,
    hashes: IntArray,
    start: int,
    stop: int,
) -> None:
    """Write the child of each node i in `start:stop` and each column c at index 7i + c."""
    rules, move = decode_rules(encoded_rules), schedule[move_index]
    for parent in range(start, stop):
        board = read_board(nodes, parent)
        for column in range(SIZE):
            child = SIZE * parent + column
            if not legal_columns(board) >> column & 1:
                hashes[child] = ILLEGAL
                continue
            _copy_row(child_stacks, child, stacks, parent)
            result = apply_scheduled_move(
                rules, move, board, move["disc"], column, child_stacks, child
            )
            _copy_row(children, child, nodes, parent)
            write_board(children, child, result.board)
            children[child, SCORE] += result.points
            if result.end != ALIVE or move_index == len(schedule) - 1:
                hashes[child] = GAME_OVER
                continue
            if result.rose:
                append_next_row(move, result.board, child_stacks, child)
            salt = nodes[parent, TARGET]
            for i in range(SIZE):
                salt = wrapping_mul(salt ^ np.int64(child_stacks[child, i]), 0x2545F4914F6CDD1D)
                salt ^= logical_shift_right(salt, 29)
            hashes[child] = board_hash(result.board, salt) | 1


@kernel
def deduplicate_children(children: IntArray, hashes: IntArray, table: NDArray[np.int32]) -> None:
    """Set to `ILLEGAL` the hash of all but the first highest-scoring child with each hash.

    `table` is scratch space, with more elements than `hashes`.
    """
    table[:] = -1
    for child in range(len(hashes)):
        if not hashes[child] & 1:
            continue
        slot = logical_shift_right(hashes[child], 32) * len(table) >> 32
        while table[slot] >= 0 and hashes[table[slot]] != hashes[child]:
            slot = slot + 1 if slot + 1 < len(table) else 0
        previous_entry = table[slot]
        if previous_entry >= 0 and children[previous_entry, SCORE] >= children[child, SCORE]:
            hashes[child] = ILLEGAL
            continue
        if previous_entry >= 0:
            hashes[previous_entry] = ILLEGAL
        table[slot] = child


@kernel
def evaluate_children(
    encoded_rules: IntArray,
    schedule: Schedule,
    move_index: int,
    children: IntArray,
    child_stacks: HiddenStacks,
    base_score: int,
    keys: IntArray,
    scratch: HiddenStacks,
    start: int,
    stop: int,
) -> None:
    """Replace each child index in `keys[start:stop]` with that child's sort key.

    The value is the score plus the weighted chain potential: the result of skipping every drop
    before the child's target, and then playing the target move in its best column. Values are
    stored relative to `base_score`. Updates the child's `TRIGGER` and `POTENTIAL`.
    """
    rules = decode_rules(encoded_rules)
    for i in range(start, stop):
        child = keys[i]
        board, target = read_board(children, child), children[child, TARGET]
        value = children[child, SCORE] - base_score
        _copy_row(scratch, 0, child_stacks, child)

        horizon, is_alive = 0, True
        rise_index = schedule[move_index]["next_target"]
        while rise_index < target:
            move = schedule[rise_index]
            if is_alive:
                result = apply_scheduled_move(rules, move, board, NO_DISC, 0, scratch, 0)
                board, is_alive = result.board, result.end == ALIVE
                value += result.points - rules.rise_bonus * result.rose
                append_next_row(move, board, scratch, 0)
            horizon += 1
            rise_index = move["next_target"]

        move = schedule[target]
        columns = _select_probe_columns(children, child, legal_columns(board)) if is_alive else 0
        weight = _BASE_CHAIN_WEIGHT + target - move_index - 1
        best_value, children[child, POTENTIAL] = -_LOSS_PENALTY, 0
        while columns:
            column = count_trailing_zeros(columns)
            columns &= columns - 1
            _copy_row(scratch, 1, scratch, 0)
            result = apply_scheduled_move(rules, move, board, move["disc"], column, scratch, 1)
            if result.end != ALIVE and target < len(schedule) - 1:
                continue
            bonuses = rules.rise_bonus * result.rose + BOARD_CLEAR_BONUS * result.board_clears
            potential = result.points - bonuses
            leftover_count = popcount(occupied(result.board)) + popcount(result.board.grays)
            probe_value = (
                weight * potential // 10
                + _BOARD_CLEAR_VALUE * result.board_clears
                - _LEFTOVER_PENALTY * leftover_count
            )
            if probe_value > best_value:
                best_value = probe_value
                children[child, TRIGGER], children[child, POTENTIAL] = column, potential

        rank = min(max(_VALUE_MASK // 2 - value - best_value, 0), _VALUE_MASK)
        bucket = BUCKETS_PER_HORIZON * horizon + popcount(occupied(board))
        keys[i] = bucket << BUCKET_SHIFT | rank << _INDEX_BITS | child


@jit
def _select_probe_columns(children: IntArray, child: int, legal_mask: int) -> int:
    """Return the mask of the columns to try. An established chain's trigger moves little."""
    nearby_mask = int(0b111 << children[child, TRIGGER] >> 1) & legal_mask
    is_established = children[child, POTENTIAL] >= _MIN_ESTABLISHED_POTENTIAL
    return nearby_mask if is_established and nearby_mask else legal_mask


@jit
def _copy_row(output: NDArray[Any], output_row: int, source: NDArray[Any], row: int) -> None:
    for i in range(ROW_SIZE):
        output[output_row, i] = source[row, i]
