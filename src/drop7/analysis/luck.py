"""The luck of a game: a control variate for its score.

At each chance event, luck is the evaluator's value of the outcome less its expected value. That
has mean zero for any evaluator and any policy, so subtracting a multiple of it from the score
reduces the variance without bias.
"""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from drop7.errors import Drop7Error
from drop7.evaluators.base import EvaluatorFactory
from drop7.evaluators.network.loading import load_network
from drop7.game import STANDARD_RULES, GameResult, Rules, check_seeds
from drop7.game.board import SIZE, legal_columns
from drop7.game.chance import SeededChance
from drop7.game.loop import create_empty_stats, create_initial_state, step_game
from drop7.game.move import ALIVE, NullObserver, get_clock
from drop7.game.random import UINT32_MASK, hash_splitmix64
from drop7.jit import Struct, compute_source_digest, kernel
from drop7.jit.source_digest import compute_digest
from drop7.parallel.cancellation import CancellationToken, is_cancelled
from drop7.search.action_values import find_max_value
from drop7.search.lookahead import (
    ALL_ACTIONS,
    Lookahead,
    compute_expected_max_q,
    compute_q_values,
    create_lookahead,
    evaluate_afterstate,
    make_action_mask,
)

_REVEAL_SAMPLE_COUNT = SIZE * SIZE
_THREAD_STATE = threading.local()


def compute_luck_digest(evaluator: EvaluatorFactory | None = None) -> str:
    """Return a hash of the code and the `evaluator` that `measure_luck` uses."""
    return compute_digest(compute_source_digest(__name__), (evaluator or load_network()).digest)


def measure_luck(
    games: Sequence[GameResult],
    cancellation: CancellationToken | None = None,
    *,
    rules: Rules = STANDARD_RULES,
    evaluator: EvaluatorFactory | None = None,
) -> list[float]:
    """Return the total luck of each game, replayed from its seed and columns under `rules`.

    The totals are in the internal units of `evaluator`, which defaults to the shipped network.
    """
    check_seeds([game.seed for game in games])
    lookahead, cancellation = (
        _get_lookahead(evaluator or load_network(), rules),
        cancellation or CancellationToken(),
    )
    totals = []
    for game in games:
        columns = np.frombuffer(game.columns.encode(), np.uint8).astype(np.int64) - ord("0")
        luck, move_count = _compute_total_luck(
            lookahead, int(game.seed), columns, cancellation.flag
        )
        cancellation.raise_if_cancelled()
        if move_count < len(columns):
            raise Drop7Error(
                f"move {move_count + 1} of the game of seed {game.seed} cannot be played"
            )
        totals.append(luck)
    return totals


def _get_lookahead(evaluator: EvaluatorFactory, rules: Rules) -> Lookahead:
    """Return this thread's lookahead, which is reused while the arguments stay the same."""
    if getattr(_THREAD_STATE, "key", None) != (evaluator, rules):
        evaluator.check_rules(rules)
        evaluator_kernel = evaluator.create_kernel(rules)
        _THREAD_STATE.lookahead = create_lookahead(evaluator_kernel, rules.to_kernel_rules())
        _THREAD_STATE.key = evaluator, rules
    lookahead: Lookahead = _THREAD_STATE.lookahead
    return lookahead


@kernel
def _compute_total_luck(
    lookahead: Lookahead, seed: int, columns: NDArray[np.int64], cancellation: Struct
) -> tuple[float, int]:
    """Return the luck, and the number of `columns` before the first that cannot be played."""
    evaluator, rules, scratch = lookahead
    chance = SeededChance(seed)
    state, stats = create_initial_state(rules, chance), create_empty_stats()
    luck = 0.0
    for column in columns:
        is_legal = 0 <= column < SIZE and legal_columns(state.board) >> column & 1
        if stats.end != ALIVE or not is_legal or is_cancelled(cancellation):
            break
        # Independent of the policy's own samples, which are biased towards the column it chose.
        sample_seed = hash_splitmix64(seed << 24 | stats.moves) & UINT32_MASK
        board, clock, action = state.board, get_clock(state), (state.disc - 1, column)
        compute_q_values(lookahead, board, clock, ALL_ACTIONS, SIZE, sample_seed)
        luck += find_max_value(scratch.q_values[state.disc - 1]) - compute_expected_max_q(lookahead)

        if scratch.sample_counts[action] > 1:
            action_mask = make_action_mask(state.disc, 1 << column)
            compute_q_values(
                lookahead, board, clock, action_mask, _REVEAL_SAMPLE_COUNT, sample_seed
            )
        expected_value, previous_score = scratch.q_values[action], stats.score
        state, stats = step_game(rules, state, stats, column, chance, NullObserver())
        value = evaluator.get_terminal_value()
        if stats.end == ALIVE:
            value = evaluate_afterstate(lookahead, state.board, get_clock(state))
        luck += evaluator.backup_value(stats.score - previous_score, value) - expected_value
    return luck, stats.moves
