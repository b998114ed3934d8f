"""Self-play with a one-ply lookahead, and the TD(λ) targets of its positions.

The target of a position is its best action value, averaged over reveals and over several next
discs, which removes most of the variance of a single game.
"""

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.base import EvaluatorFactory
from drop7.game import Rules
from drop7.game.board import SIZE, TOP_ROW, read_board, write_board
from drop7.game.chance import IndependentSampler
from drop7.game.modes import FIRST_LEVEL, count_disc_types, decode_clock, encode_clock, start_level
from drop7.game.move import ALIVE, NullObserver, apply_move, create_state
from drop7.game.random import UINT32_MASK, hash_splitmix64
from drop7.jit import kernel
from drop7.jit.bits import wrapping_add, wrapping_mul
from drop7.search.action_values import find_best_column, find_max_value
from drop7.search.lookahead import (
    Lookahead,
    compute_q_values,
    create_lookahead,
    evaluate_afterstate,
    make_action_mask,
    sample_disc,
)
from drop7.training.value.replay_buffer import MOVES_TO_RISE_INDEX

STEP_DTYPE = np.dtype(
    [
        ("value", np.float64),  # the position's static value
        ("lookahead_value", np.float64),  # its one-ply value
        ("reward", np.float64),  # of the move played, in the evaluator's units
        ("terminated", np.bool_),
    ],
    align=True,
)
"""One move of a trajectory."""


def generate_trajectory(
    evaluator: EvaluatorFactory,
    rules: Rules,
    actor_position: NDArray[np.int64],
    stream_seed: int,
    disc_count: int,
    positions: NDArray[np.int64],
) -> tuple[NDArray[np.void], float]:
    """Fill `positions` by greedy play, restarting each game that ends. `rules.cap` is ignored.

    Args:
        actor_position: `[1, 5]` the position to continue from, updated in place.
        stream_seed: The 64-bit seed of all chance events, independent of game seeds.
        disc_count: The next discs sampled at each position, from 1 to 7. The first is played.

    Returns:
        A `STEP_DTYPE` for each row of `positions`, and the value of the initial board.
    """
    evaluator.check_rules(rules)
    lookahead = create_lookahead(evaluator.create_kernel(rules), rules.to_kernel_rules())
    trajectory = np.zeros(len(positions), STEP_DTYPE)
    initial_value = _play_greedily(
        lookahead, actor_position, stream_seed, disc_count, positions, trajectory
    )
    return trajectory, initial_value


@kernel
def _play_greedily(
    lookahead: Lookahead,
    actor_position: NDArray[np.int64],
    stream_seed: int,
    disc_count: int,
    positions: NDArray[np.int64],
    trajectory: NDArray[np.void],
) -> float:
    rules, q_values = lookahead.rules, lookahead.scratch.q_values
    board = read_board(actor_position, 0)
    clock = decode_clock(actor_position[0, MOVES_TO_RISE_INDEX])
    for i in range(len(positions)):
        write_board(positions, i, board)
        positions[i, MOVES_TO_RISE_INDEX] = encode_clock(rules, clock)
        trajectory[i].value = evaluate_afterstate(lookahead, board, clock)

        move_seed = hash_splitmix64(wrapping_add(stream_seed, wrapping_mul(i, 0x61C8864680B583EB)))
        sample_seed = hash_splitmix64(move_seed)
        action_mask = disc_histogram = 0  # four bits for each disc, since grays may repeat
        for disc_index in range(disc_count):
            disc = sample_disc(rules, move_seed & UINT32_MASK, disc_index)
            action_mask |= make_action_mask(disc, TOP_ROW)
            disc_histogram += 1 << 4 * disc
        compute_q_values(lookahead, board, clock, action_mask, SIZE, sample_seed & UINT32_MASK)
        state = create_state(board, sample_disc(rules, move_seed & UINT32_MASK, 0), clock)
        column = find_best_column(q_values[state.disc - 1])

        # Re-evaluate each argmax action on independent samples to avoid maximization bias.
        greedy_mask, value_sum = 0, 0.0
        for disc in range(1, count_disc_types(rules) + 1):
            greedy_mask |= make_action_mask(disc, 1 << find_best_column(q_values[disc - 1]))
        for disc in range(1, count_disc_types(rules) + 1):
            multiplicity = disc_histogram >> 4 * disc & 15
            if multiplicity:
                disc_seed = hash_splitmix64(wrapping_add(sample_seed, disc)) & UINT32_MASK
                greedy_action = greedy_mask & make_action_mask(disc, TOP_ROW)
                compute_q_values(lookahead, board, clock, greedy_action, SIZE, disc_seed)
                value_sum += multiplicity * find_max_value(q_values[disc - 1])
        trajectory[i].lookahead_value = value_sum / disc_count

        transition = apply_move(
            rules, state, column, IndependentSampler(move_seed >> 32 & UINT32_MASK), NullObserver()
        )
        trajectory[i].reward = lookahead.evaluator.backup_value(transition.points, 0.0)
        trajectory[i].terminated = transition.end != ALIVE
        board, clock = transition.board, transition.clock
        if transition.end != ALIVE:
            board, clock = rules.initial_board, start_level(rules, FIRST_LEVEL)
    write_board(actor_position, 0, board)
    actor_position[0, MOVES_TO_RISE_INDEX] = encode_clock(rules, clock)
    return evaluate_afterstate(lookahead, rules.initial_board, start_level(rules, FIRST_LEVEL))


@kernel
def compute_td_targets(
    trajectory: NDArray[np.void],
    td_lambda: float,
    discount: float,
    value_bounds: tuple[float, float],
    targets: NDArray[np.float64],
) -> None:
    """Write the λ-return of each step to `targets`, clipped to `value_bounds`."""
    td_error = 0.0
    for i in range(len(trajectory) - 1, -1, -1):
        future_error = 0.0 if trajectory[i].terminated else td_lambda * discount * td_error
        td_error = trajectory[i].lookahead_value - trajectory[i].value + future_error
        targets[i] = min(max(trajectory[i].value + td_error, value_bounds[0]), value_bounds[1])


def estimate_episode_count(
    trajectory: NDArray[np.void], discount: float, initial_value: float
) -> float:
    """Estimate the games in `trajectory`, with far lower variance than a count of terminations.

    Over one game the value falls from `initial_value` to a terminal value of 0, so the estimate is
    the sum of the expected decreases of all moves, divided by `initial_value`.
    """
    next_values = (trajectory["lookahead_value"] - trajectory["reward"]) / discount
    return float((trajectory["value"] - next_values).sum()) / initial_value
