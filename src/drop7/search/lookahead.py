"""One-ply lookahead: the Q-value of each disc and column, averaged over sampled reveals.

An *action mask* has a byte for each disc, with a bit for each column.
"""

import itertools
from typing import NamedTuple

import numpy as np

from drop7.evaluators.base import Evaluator
from drop7.game.board import (
    DOWN,
    SIZE,
    SOLID,
    TOP_ROW,
    Board,
    legal_columns,
    read_board,
    write_board,
)
from drop7.game.modes import (
    DISC_TYPE_COUNT,
    KernelRules,
    RiseClock,
    advance_clock,
    count_disc_types,
    get_disc_weight,
)
from drop7.game.move import ALIVE, NullObserver, State, Transition, apply_move, create_state
from drop7.game.random import HASH_MULTIPLIER_A, HASH_MULTIPLIER_B, hash_uint32
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.search.action_values import NO_VALUE, find_max_value

ALL_ACTIONS = sum(TOP_ROW << DOWN * index for index in range(DISC_TYPE_COUNT))

MAX_SAMPLES_PER_DISC = SIZE**3
"""The limit on `sample_count` for the actions of one disc. For `ALL_ACTIONS` it is 49."""

_MAX_AFTERSTATES = DISC_TYPE_COUNT * SIZE**3

Q_TABLE_FIELDS = {
    "q_values": (np.float64, (DISC_TYPE_COUNT, SIZE)),
    # 1 or 7 where so many samples enumerate the reveals; otherwise all that were requested.
    "sample_counts": (np.int64, (DISC_TYPE_COUNT, SIZE)),
}
"""The result of `compute_q_values`, indexed by [disc − 1, column]."""

_PERMUTATIONS = np.array(
    [int("".join(order), 16) for order in itertools.permutations("1234567")], np.int32
)


@jit
def _sample_permutation(bits: int) -> int:
    """Map 32 random `bits` to a permutation of 1 to 7, packed four bits to a number."""
    return int(np.int64(_PERMUTATIONS[bits * len(_PERMUTATIONS) >> 32]))


@jit
def sample_disc(rules: KernelRules, bits: int, index: int) -> int:
    """Return disc `index`, from 0 to 6, of the sample of discs that 32 random `bits` select.

    Each disc follows the disc distribution. Numbers are drawn without replacement, and grays by
    systematic sampling, which both reduce the variance of a mean over the sample.
    """
    probability = rules.gray_probability
    if probability and (hash_uint32(bits) / 2**32 + index * probability) % 1 < probability:
        return SOLID
    return _sample_permutation(bits) >> 4 * index & 15


@jit
def make_action_mask(disc: int, column_mask: int) -> int:
    return column_mask << DOWN * (disc - 1)


class LatinSquareSampler(NamedTuple):
    """Reveals from orthogonal Latin squares.

    In each block of 7 samples, every reveal takes each number once. In each block of 49, any two
    of the first seven reveals take each pair of numbers once.
    """

    seed: int
    sample_index: int

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        # The masks prove to LLVM that the dividends are not negative.
        block, index = divmod(self.sample_index & 0xFFFF, SIZE * SIZE)
        permutation = _sample_permutation(
            hash_uint32(self.seed ^ (event + 1) * HASH_MULTIPLIER_B ^ block * HASH_MULTIPLIER_A)
        )
        return permutation >> 4 * ((index + event * (index // SIZE) & 0xFFFF) % SIZE) & 15


class Lookahead(NamedTuple):
    """One thread's lookahead. `scratch` includes the `Q_TABLE_FIELDS`."""

    evaluator: Evaluator
    rules: KernelRules
    scratch: Struct


def create_lookahead(evaluator: Evaluator, rules: KernelRules) -> Lookahead:
    scratch = allocate_struct(
        **Q_TABLE_FIELDS,
        boards=(np.int64, (_MAX_AFTERSTATES, 4)),
        board_values=(np.float64, (_MAX_AFTERSTATES,)),
        points=(np.float64, (_MAX_AFTERSTATES,)),
        actions=(np.int64, (_MAX_AFTERSTATES, 2)),
    )
    return Lookahead(evaluator, rules, scratch)


@kernel
def sample_transition(
    rules: KernelRules, state: State, column: int, seed: int, sample_index: int
) -> Transition:
    """Repeat sample `sample_index` of a call of `compute_q_values` with `seed`."""
    return apply_move(rules, state, column, LatinSquareSampler(seed, sample_index), NullObserver())


@jit
def _average_over_discs(lookahead: Lookahead, value: float, board: Board) -> float:
    """Return the expectation over the next disc of a `value` from `Evaluator.evaluate`."""
    evaluator, rules = lookahead.evaluator, lookahead.rules
    offset = 0.0
    for disc in range(1, SIZE + 1):
        offset += evaluator.condition_on_disc(value, board, disc) - value
    if not rules.gray_probability:
        return value + offset / SIZE
    gray_weight = get_disc_weight(rules, SOLID)
    offset += gray_weight * (evaluator.condition_on_disc(value, board, SOLID) - value)
    return value + offset / (SIZE + gray_weight)


@jit
def evaluate_afterstate(lookahead: Lookahead, board: Board, clock: RiseClock) -> float:
    """Return the static value of one board, before its next disc is dealt."""
    scratch = lookahead.scratch
    write_board(scratch.boards, 0, board)
    lookahead.evaluator.evaluate_boards(scratch.boards[:1], clock, scratch.board_values)
    return _average_over_discs(lookahead, scratch.board_values[0], board)


@kernel
def compute_q_values(
    lookahead: Lookahead,
    board: Board,
    clock: RiseClock,
    action_mask: int,
    sample_count: int,
    seed: int,
) -> None:
    """Fill the Q-table in `lookahead.scratch`, with common random numbers for all actions.

    Actions that are illegal or outside `action_mask` get `NO_VALUE`. The row of a disc that is
    never dealt is not written. All afterstates are evaluated in one batch.
    """
    evaluator, rules, scratch = lookahead
    disc_type_count, afterstate_count = count_disc_types(rules), 0
    for column in range(SIZE):
        for disc_index in range(disc_type_count):
            action = disc_index, column
            scratch.q_values[action], scratch.sample_counts[action] = NO_VALUE, 1
            if not (legal_columns(board) & action_mask >> DOWN * disc_index) >> column & 1:
                continue
            state = create_state(board, disc_index + 1, clock)
            scratch.q_values[action] = 0.0
            max_reveals = 0
            for sample_index in range(sample_count):
                sampler = LatinSquareSampler(seed, sample_index)
                transition = apply_move(rules, state, column, sampler, NullObserver())
                if transition.end == ALIVE:
                    write_board(scratch.boards, afterstate_count, transition.board)
                    scratch.points[afterstate_count] = transition.points
                    scratch.actions[afterstate_count, 0] = disc_index
                    scratch.actions[afterstate_count, 1] = column
                    afterstate_count += 1
                else:
                    value = evaluator.get_terminal_value()
                    scratch.q_values[action] += evaluator.backup_value(transition.points, value)
                scratch.sample_counts[action] = sample_index + 1
                max_reveals = max(max_reveals, transition.reveals)
                if max_reveals == 0 or (max_reveals == 1 and sample_index == SIZE - 1):
                    break

    boards = scratch.boards[:afterstate_count]
    evaluator.evaluate_boards(boards, advance_clock(rules, clock), scratch.board_values)
    for i in range(afterstate_count):
        value = _average_over_discs(lookahead, scratch.board_values[i], read_board(boards, i))
        action = scratch.actions[i, 0], scratch.actions[i, 1]
        scratch.q_values[action] += evaluator.backup_value(scratch.points[i], value)
    for disc_index in range(disc_type_count):
        for column in range(SIZE):
            scratch.q_values[disc_index, column] /= scratch.sample_counts[disc_index, column]


@jit
def compute_expected_max_q(lookahead: Lookahead) -> float:
    """After `compute_q_values`, return the expectation over its discs of the best Q-value."""
    total = total_weight = 0.0
    for disc in range(1, count_disc_types(lookahead.rules) + 1):
        max_q = find_max_value(lookahead.scratch.q_values[disc - 1])
        if max_q > NO_VALUE:
            weight = get_disc_weight(lookahead.rules, disc)
            total, total_weight = total + weight * max_q, total_weight + weight
    return total / total_weight
