"""The champion's search: a one-ply lookahead of every column, then deep simulations of the best.

The *TD error* of an afterstate is the change in its value from a one-ply lookahead. The true value
of a column is its one-ply value plus the expected sum of the TD errors along its trajectories. TD
errors have far less variance than returns, so a few simulations estimate that sum well.

A column's simulations are divided evenly over its reveals, then over the next discs, and so on,
with each move selected greedily. Each iteration at the root is deeper, with twice the simulations
and fewer candidates. The last also re-searches the reply, since a search will select it in play.

An evaluator's `ActionPrior`, if it has one, prunes columns before they are evaluated, and lets a
node with few simulations evaluate only the discs that they draw.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.base import ActionPrior, Evaluator, ValueArray
from drop7.game.board import DOWN, SIZE, TOP_ROW, Board, board_hash, legal_columns
from drop7.game.modes import (
    DISC_TYPE_COUNT,
    KernelRules,
    RiseClock,
    count_disc_types,
    get_disc_weight,
)
from drop7.game.move import ALIVE, State, Transition, create_state, get_clock, get_state_key
from drop7.game.random import HASH_MULTIPLIER_A, HASH_MULTIPLIER_B, hash_uint32
from drop7.jit import Struct, jit, kernel
from drop7.jit.bits import count_trailing_zeros, logical_shift_right, popcount
from drop7.jit.memory import allocate_structs, make_aligned_dtype
from drop7.jit.simd import load_row, store_row
from drop7.parallel.cancellation import is_cancelled
from drop7.search.action_values import (
    NO_VALUE,
    convert_to_display_values,
    find_best_column,
    find_max_value,
)
from drop7.search.lookahead import (
    ALL_ACTIONS,
    MAX_SAMPLES_PER_DISC,
    Q_TABLE_FIELDS,
    Lookahead,
    compute_expected_max_q,
    compute_q_values,
    create_lookahead,
    evaluate_afterstate,
    make_action_mask,
    sample_disc,
    sample_transition,
)

_FRAME_DTYPE = make_aligned_dtype(**Q_TABLE_FIELDS, pruned_mask=np.int64)  # the root has the mask

# Re-searching the reply is expensive and has low variance across reveals, so it uses one reveal
# sample per 14 simulations.
_SIMULATIONS_PER_REPLY_SAMPLE = 2 * SIZE


class SearchParams(NamedTuple):
    """Margins are in units of `Evaluator.get_error_scale`."""

    depth: int
    simulation_count: int  # for each candidate column, in the last iteration
    sample_count: int  # the minimum number of reveal samples for each column at the root
    margin: float  # a column within it of the best is a candidate in the first iteration
    margin_decay: float  # multiplies `margin` after each iteration
    reply_margin: float  # a reply within it of the best is re-searched
    trace_decay: float  # from the fourth ply on, the weight of a TD error relative to the last
    full_width: bool  # search every root column to the full depth
    prior_margin: float  # a column that the prior puts further behind is not evaluated
    samples_per_simulation: int  # reveal samples, which pay only while they cost far less


class SelectiveSearch(NamedTuple):
    """One thread's search. `frames[ply]` is the Q-table of the node `ply` moves from the root."""

    lookahead: Lookahead
    prior: ActionPrior
    frames: NDArray[np.void]
    params: SearchParams

    @jit
    def search_root(self, state: State, values: ValueArray, cancellation: Struct) -> int:
        column_mask = _select_root_columns(self, state)
        if popcount(column_mask) == 1 and column_mask != legal_columns(state.board):
            values[:], self.frames[0].pruned_mask = NO_VALUE, TOP_ROW
            return int(count_trailing_zeros(column_mask))
        _deepen_iteratively(self, state, column_mask, values, cancellation)
        column = find_best_column(values)
        convert_to_display_values(self.lookahead.evaluator, values)
        return column

    def get_pruned_columns(self) -> list[int]:
        """Return the columns, full ones included, that the last search left short of its depth."""
        pruned_mask = int(self.frames[0]["pruned_mask"])
        return [column for column in range(SIZE) if pruned_mask >> column & 1]


def create_selective_search(
    evaluator: Evaluator, prior: ActionPrior, rules: KernelRules, params: SearchParams
) -> SelectiveSearch:
    frames = allocate_structs(_FRAME_DTYPE, params.depth)
    return SelectiveSearch(create_lookahead(evaluator, rules), prior, frames, params)


@kernel
def evaluate_skipped_columns(
    search: SelectiveSearch, state: State, best_column: int, values: ValueArray
) -> None:
    """After `search_root`, give a one-ply value to each legal column that the prior skipped.

    Each keeps its one-ply gap to `best_column`, and ties with it at most. Games need none of this.
    """
    lookahead, action_mask = search.lookahead, make_action_mask(state.disc, TOP_ROW)
    compute_q_values(lookahead, state.board, get_clock(state), action_mask, SIZE, 0)
    one_ply_values = lookahead.scratch.q_values[state.disc - 1]
    convert_to_display_values(lookahead.evaluator, one_ply_values)
    if values[best_column] == NO_VALUE:
        values[best_column] = one_ply_values[best_column]
    for column in range(SIZE):
        if values[column] == NO_VALUE:
            gap = max(0.0, one_ply_values[best_column] - one_ply_values[column])
            values[column] = values[best_column] - gap


@jit
def _select_root_columns(search: SelectiveSearch, state: State) -> int:
    column_mask = legal_columns(state.board)
    if search.params.full_width:
        return column_mask
    # A deeper search can overturn a larger gap.
    margin = search.params.prior_margin * (2 if search.params.depth > 1 else 1)
    action_mask = make_action_mask(state.disc, column_mask)
    action_mask &= search.prior.select_actions(state.board, get_clock(state), action_mask, margin)
    return action_mask >> DOWN * (state.disc - 1)


@jit
def _deepen_iteratively(
    search: SelectiveSearch,
    state: State,
    column_mask: int,
    values: ValueArray,
    cancellation: Struct,
) -> None:
    """Write the values of the columns in `column_mask`, and set the root's `pruned_mask`."""
    params, root = search.params, search.frames[0]
    seed = logical_shift_right(
        board_hash(state.board, get_state_key(search.lookahead.rules, state)), 32
    )
    sample_count, action_mask = params.sample_count, make_action_mask(state.disc, column_mask)
    if params.depth > 1:
        extra_count = _round_down_to_blocks(params.samples_per_simulation * params.simulation_count)
        sample_count = max(sample_count, min(extra_count, MAX_SAMPLES_PER_DISC))
    _fill_frame(search, root, state.board, get_clock(state), action_mask, sample_count, seed)
    for column in range(SIZE):
        values[column] = root.q_values[state.disc - 1, column]
    root.pruned_mask = TOP_ROW if params.depth > 1 else TOP_ROW & ~column_mask

    iteration_count, margin = 0, params.margin
    while _get_iteration_depth(params.depth, iteration_count) > 1:
        iteration_count += 1
        if params.full_width:
            break
    for remaining_count in range(iteration_count - 1, -1, -1):
        previous_best = find_max_value(values)
        candidate_mask = _select_candidates(search, values, np.inf if params.full_width else margin)
        if popcount(candidate_mask) == 1 and not params.full_width:
            break
        depth = _get_iteration_depth(params.depth, remaining_count)
        simulation_count = max(1, params.simulation_count >> remaining_count)
        best_value = NO_VALUE
        for column in range(SIZE):
            if candidate_mask >> column & 1:
                value = _search_action(
                    search, 0, state, column, depth, simulation_count, seed, cancellation
                )
                if remaining_count == 0 and depth > 2 and params.reply_margin > 0:
                    value += _estimate_reply_gain(search, state, column, seed, cancellation)
                values[column], best_value = value, max(best_value, value)
        for column in range(SIZE):
            if not candidate_mask >> column & 1:
                values[column] += best_value - previous_best  # keeps its gap to the best column
        if remaining_count == 0:
            root.pruned_mask = TOP_ROW & ~candidate_mask
        margin *= params.margin_decay


@jit
def _get_iteration_depth(depth: int, remaining_count: int) -> int:
    """Return the depth before `remaining_count` more iterations: for depth 8, 8, 6, 4, 3, 2, 1."""
    for _ in range(remaining_count):
        depth = min(depth - 1, (2 * depth + 2) // 3)
    return depth


@kernel
def _search_action(
    search: SelectiveSearch,
    ply: int,
    state: State,
    column: int,
    depth: int,
    simulation_count: int,
    seed: int,
    cancellation: Struct,
) -> float:
    """Return the Q-value of `column` in `frames[ply]`, plus its TD errors to `depth` ≥ 2."""
    lookahead, frame, next_frame = search.lookahead, search.frames[ply], search.frames[ply + 1]
    action = state.disc - 1, column
    value: float = frame.q_values[action]
    sample_count = _round_down_to_blocks(min(frame.sample_counts[action], simulation_count))
    trace_decay = 1.0 if ply < 2 else search.params.trace_decay
    for sample_index in range(sample_count):
        transition = sample_transition(lookahead.rules, state, column, seed, sample_index)
        if transition.end != ALIVE or is_cancelled(cancellation):
            continue
        sample_budget = (simulation_count + sample_index) // sample_count
        child_seed = _derive_child_seed(seed, state, sample_index)
        static_value = evaluate_afterstate(lookahead, transition.board, transition.clock)
        expected_value = _expand_afterstate(
            search, next_frame, transition, sample_budget, child_seed, False
        )
        td_error = expected_value - static_value

        disc_count = min(SIZE, sample_budget) * (depth > 2)
        for i in range(disc_count):
            disc = sample_disc(lookahead.rules, hash_uint32(child_seed), i)
            child = create_state(transition.board, disc, transition.clock)
            q_values, disc_budget = next_frame.q_values[disc - 1], (sample_budget + i) // disc_count
            reply = find_best_column(q_values)
            reply_value = _search_action(
                search, ply + 1, child, reply, depth - 1, disc_budget, child_seed, cancellation
            )
            td_error += (reply_value - q_values[reply]) / disc_count
        value_delta = _backup_td_error(lookahead.evaluator, transition, static_value, td_error)
        value += trace_decay * value_delta / sample_count
    return value


@kernel
def _estimate_reply_gain(
    search: SelectiveSearch, state: State, column: int, seed: int, cancellation: Struct
) -> float:
    """Return the gain of a root `column` if a two-ply search, not one ply, selects the reply."""
    lookahead, root, next_frame = search.lookahead, search.frames[0], search.frames[1]
    rules, simulation_count = lookahead.rules, search.params.simulation_count
    max_samples = max(1, simulation_count // _SIMULATIONS_PER_REPLY_SAMPLE)
    sample_count = _round_down_to_blocks(
        min(root.sample_counts[state.disc - 1, column], max_samples)
    )
    sample_budget = simulation_count // sample_count
    disc_budget = max(SIZE, sample_budget // SIZE)
    total_weight = SIZE + get_disc_weight(rules, DISC_TYPE_COUNT)
    gain = 0.0
    for sample_index in range(sample_count):
        transition = sample_transition(rules, state, column, seed, sample_index)
        if transition.end != ALIVE or is_cancelled(cancellation):
            continue
        child_seed = _derive_child_seed(seed, state, sample_index)
        value = _expand_afterstate(search, next_frame, transition, sample_budget, child_seed, True)
        mean_gain = 0.0
        for disc in range(1, count_disc_types(rules) + 1):
            child = create_state(transition.board, disc, transition.clock)
            disc_gain = _re_search_reply(search, child, disc_budget, child_seed, cancellation)
            mean_gain += get_disc_weight(rules, disc) * disc_gain / total_weight
        gain += _backup_td_error(lookahead.evaluator, transition, value, mean_gain) / sample_count
    return gain


@jit
def _re_search_reply(
    search: SelectiveSearch, state: State, simulation_count: int, seed: int, cancellation: Struct
) -> float:
    """Return the two-ply value of the best reply within the margin, less that of the greedy one."""
    q_values = search.frames[1].q_values[state.disc - 1]
    candidate_mask = _select_candidates(search, q_values, search.params.reply_margin)
    greedy_reply = find_best_column(q_values)
    if popcount(candidate_mask) == 1:
        return 0.0
    for column in range(SIZE):
        if candidate_mask >> column & 1:
            value = _search_action(
                search, 1, state, column, 2, simulation_count, seed, cancellation
            )
            q_values[column] = value
        else:
            q_values[column] = NO_VALUE
    return float(find_max_value(q_values) - q_values[greedy_reply])


@jit
def _derive_child_seed(seed: int, state: State, sample_index: int) -> int:
    """Derive a seed that omits the column and board, so candidates share common random numbers."""
    return hash_uint32(seed + state.disc * HASH_MULTIPLIER_B + sample_index * HASH_MULTIPLIER_A)


@jit
def _backup_td_error(
    evaluator: Evaluator, transition: Transition, value: float, td_error: float
) -> float:
    """Return the change in the value of a move if its afterstate's `value` gains `td_error`."""
    corrected_value = evaluator.backup_value(transition.points, value + td_error)
    return corrected_value - evaluator.backup_value(transition.points, value)


@jit
def _expand_afterstate(
    search: SelectiveSearch,
    frame: Struct,
    transition: Transition,
    simulation_count: int,
    seed: int,
    needs_all_discs: bool,
) -> float:
    """Fill `frame` for the actions after `transition`, and return its one-ply value.

    More simulations get more reveal samples. Where only some discs are evaluated, the prior's
    prediction for them is a control variate.
    """
    params, rules, board, clock = (
        search.params,
        search.lookahead.rules,
        transition.board,
        transition.clock,
    )
    action_mask = ALL_ACTIONS
    if simulation_count < SIZE and not needs_all_discs:
        action_mask = 0
        for index in range(simulation_count):
            action_mask |= make_action_mask(sample_disc(rules, hash_uint32(seed), index), TOP_ROW)
    action_mask = search.prior.select_actions(board, clock, action_mask, params.prior_margin)
    advantage = search.prior.get_disc_advantage(board, clock, action_mask)
    block_count = min(SIZE, 1 + params.samples_per_simulation * simulation_count // SIZE**2)
    _fill_frame(search, frame, board, clock, action_mask, SIZE * block_count, seed)
    return compute_expected_max_q(search.lookahead) - advantage


@jit
def _fill_frame(
    search: SelectiveSearch,
    frame: Struct,
    board: Board,
    clock: RiseClock,
    action_mask: int,
    sample_count: int,
    seed: int,
) -> None:
    """Run `compute_q_values`, and copy its Q-table to `frame`."""
    compute_q_values(search.lookahead, board, clock, action_mask, sample_count, seed)
    scratch = search.lookahead.scratch
    for disc_index in range(DISC_TYPE_COUNT):
        store_row(frame.q_values, disc_index, load_row(scratch.q_values, disc_index))
        store_row(frame.sample_counts, disc_index, load_row(scratch.sample_counts, disc_index))


@jit
def _select_candidates(search: SelectiveSearch, values: ValueArray, margin: float) -> int:
    """Return the mask of the legal columns within `margin` error scales of the best."""
    best_value = find_max_value(values)
    threshold = best_value - margin * search.lookahead.evaluator.get_error_scale(best_value)
    candidate_mask = 0
    for column in range(SIZE):
        candidate_mask |= (values[column] >= threshold and values[column] > NO_VALUE) << column
    return candidate_mask


@jit
def _round_down_to_blocks(sample_count: int) -> int:
    """Latin-square samples are balanced only in whole blocks of seven."""
    return sample_count if sample_count < SIZE else sample_count - sample_count % SIZE
