"""The policy `cvar`: the fair search, risk-averse to the chance in its first move."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drop7.evaluators.base import ValueArray
from drop7.game import Position
from drop7.game.board import SIZE, Board, canonical, legal_columns, read_board
from drop7.game.chance import DISC_TAG, REVEAL_TAG
from drop7.game.loop import NO_ACTION
from drop7.game.modes import HARDCORE, RiseClock, advance_clock, get_disc_quantile
from drop7.game.move import ALIVE, NullObserver, State, apply_move, get_clock, replace_board
from drop7.game.random import (
    HASH_MULTIPLIER_A,
    HASH_MULTIPLIER_B,
    hash_position,
    hash_uint32,
    sample_stratified_uniform,
)
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.parallel.cancellation import CancellationToken, is_cancelled
from drop7.policies.base import Decision, to_column_values
from drop7.policies.compiled import CompiledPolicy
from drop7.policies.fair import MIN_PARALLEL_LEAVES, Fair
from drop7.policies.parameters import Parameter
from drop7.search.action_values import (
    NO_VALUE,
    convert_to_display_values,
    find_best_column,
    unmirror_decision,
)
from drop7.search.expectimax import (
    MAX_SAMPLES,
    TERMINAL_NODE,
    ExpectimaxSearch,
    add_node,
    clear_level,
    compute_node_seed,
    search_level,
)

_RISK_TAG = 0x5249534B  # spells RISK


class Scenario(NamedTuple):
    """One sample of the first move's chance events. If stratified, it matches the fair search."""

    seed: int
    scenario_index: int
    stratum_count: int  # 0 for independent draws

    @jit
    def reveal_number(self, event: int, board: Board, cell: int) -> int:
        return 1 + int(SIZE * self.sample_uniform(REVEAL_TAG, event))

    @jit
    def sample_uniform(self, tag: int, event: int) -> float:
        if self.stratum_count:
            return sample_stratified_uniform(
                self.seed ^ tag, event, self.scenario_index, self.stratum_count
            )
        return hash_uint32(self.seed ^ tag ^ (event + 1) * HASH_MULTIPLIER_B) / 2**32


@jit
def _compute_independent_seed(state: State, index: int) -> int:
    state_hash = hash_position(state.board, state.disc, state.moves_to_rise)
    seed = hash_uint32(hash_uint32(state_hash) ^ _RISK_TAG ^ (index + 1) * HASH_MULTIPLIER_A)
    # drop7-bench also keeps these seeds out of its two reserved seed ranges.
    return seed ^ 0x40000000 if seed >> 24 in (0x7D, 0xD7) else seed


class CvarKernel(NamedTuple):
    """`scratch` is indexed by canonical column, and `values` by actual column."""

    search: ExpectimaxSearch
    values: ValueArray
    scratch: Struct
    scenario_count: int
    is_stratified: bool
    risk: float
    tail: float

    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        search_level(
            self.search, self.search.depth - 1, _expand_scenarios(self, state), cancellation
        )
        return NO_ACTION if is_cancelled(cancellation) else _backup_scenarios(self, state)


@kernel
def _expand_scenarios(policy: CvarKernel, state: State) -> RiseClock:
    """Add each column's result in each scenario to the search, and return that level's clock."""
    search, scratch = policy.search, policy.scratch
    state = replace_board(state, canonical(state.board)[0])
    next_level = search.levels[search.depth - 1]
    clear_level(next_level)
    for scenario_index in range(policy.scenario_count):
        if policy.is_stratified:
            scenario = Scenario(
                compute_node_seed(state, search.depth), scenario_index, policy.scenario_count
            )
        else:
            scenario = Scenario(_compute_independent_seed(state, scenario_index), scenario_index, 0)
        for column in range(SIZE):
            if legal_columns(state.board) >> column & 1:
                transition = apply_move(search.rules, state, column, scenario, NullObserver())
                scratch.points[column, scenario_index] = transition.points
                scratch.children[column, scenario_index] = TERMINAL_NODE
                if transition.end == ALIVE:
                    disc = get_disc_quantile(search.rules, scenario.sample_uniform(DISC_TAG, 0))
                    scratch.children[column, scenario_index] = add_node(
                        next_level, transition.board, disc
                    )
    return advance_clock(search.rules, get_clock(state))


@kernel
def _backup_scenarios(policy: CvarKernel, state: State) -> int:
    """After `search_level`, weight each column's mean and tail mean, and return the argmax."""
    search, scratch = policy.search, policy.scratch
    board, is_mirrored = canonical(state.board)
    scratch.is_mirrored = is_mirrored
    for column in range(SIZE):
        policy.values[column] = NO_VALUE
        if not legal_columns(board) >> column & 1:
            continue
        outcomes, total = scratch.outcomes[column, : policy.scenario_count], 0.0
        for scenario_index in range(len(outcomes)):
            value = _get_node_value(search, scratch.children[column, scenario_index])
            outcomes[scenario_index] = search.evaluator.backup_value(
                scratch.points[column, scenario_index], value
            )
            total += outcomes[scenario_index]
        mean = scratch.mean[column] = total / len(outcomes)
        tail = scratch.tail[column] = compute_tail_mean(
            outcomes, policy.tail, scratch.sorted_outcomes
        )
        policy.values[column] = (1 - policy.risk) * mean + policy.risk * tail
        for scenario_index in range(len(outcomes)):
            outcomes[scenario_index] = search.evaluator.to_display_value(outcomes[scenario_index])
    column = unmirror_decision(policy.values, find_best_column(policy.values), is_mirrored)
    convert_to_display_values(search.evaluator, policy.values)
    convert_to_display_values(search.evaluator, scratch.mean)
    convert_to_display_values(search.evaluator, scratch.tail)
    return column


@jit
def _get_node_value(search: ExpectimaxSearch, node: int) -> float:
    level = search.levels[search.depth - 1]
    if node == TERMINAL_NODE:
        return search.evaluator.get_terminal_value()
    value: float = level.values[node]
    if search.depth > 1:
        return value
    return search.evaluator.condition_on_disc(
        value, read_board(level.boards, node), level.discs[node]
    )


@kernel
def compute_tail_mean(outcomes: ValueArray, fraction: float, sorted_outcomes: ValueArray) -> float:
    """Return the mean of the lowest `fraction` of `outcomes`, weighting the last one partially.

    `sorted_outcomes` is scratch space, at least as long as `outcomes`.
    """
    for scenario_index in range(len(outcomes)):
        index = scenario_index
        while index > 0 and sorted_outcomes[index - 1] > outcomes[scenario_index]:
            sorted_outcomes[index] = sorted_outcomes[index - 1]
            index -= 1
        sorted_outcomes[index] = outcomes[scenario_index]

    mass = fraction * len(outcomes)
    if mass <= 1:
        return float(sorted_outcomes[0])
    total = 0.0
    for scenario_index in range(len(outcomes)):
        total += min(max(mass - scenario_index, 0.0), 1.0) * sorted_outcomes[scenario_index]
    return total / mass


class Cvar(Fair):
    """The root-CVaR policy of drop7-bench. Values are in points."""

    name = "cvar"
    supported_modes = frozenset({HARDCORE})
    risk = Parameter(0.25, "the weight of the tail; the mean has the rest", 0, 1)
    tail = Parameter(0.25, "the fraction of the worst scenarios that make the tail", 0, 1)
    scenarios = Parameter(7, "scenarios of chance in the first move", 1, MAX_SAMPLES)
    stratified = Parameter(False, "spread the scenarios evenly over the numbers")
    depth = Fair.get_parameters()["depth"].with_default(3)
    samples = Parameter(5, "samples of chance after each later move", 1, MAX_SAMPLES)

    @property
    def estimated_node_count(self) -> float:
        return super().estimated_node_count / self.samples * self.scenarios

    def create_kernel(self) -> CvarKernel:
        scratch = allocate_struct(
            points=(np.float64, (SIZE, MAX_SAMPLES)),
            children=(np.int64, (SIZE, MAX_SAMPLES)),
            outcomes=(np.float64, (SIZE, MAX_SAMPLES)),
            sorted_outcomes=(np.float64, (MAX_SAMPLES,)),
            mean=(np.float64, (SIZE,)),
            tail=(np.float64, (SIZE,)),
            is_mirrored=np.int64,
        )
        settings = self.scenarios, self.stratified, self.risk, self.tail
        return CvarKernel(self.create_search(), np.zeros(SIZE), scratch, *settings)

    def _select_action(self, state: State, threads: int, cancellation: CancellationToken) -> int:
        if self.estimated_node_count < MIN_PARALLEL_LEAVES:
            return CompiledPolicy._select_action(self, state, threads, cancellation)
        self._search_below_root(_expand_scenarios(self.thread_kernel, state), threads, cancellation)
        return _backup_scenarios(self.thread_kernel, state)

    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision:
        decision = super()._compute_decision(position, threads, cancellation)
        scratch = self.thread_kernel.scratch
        column_order = slice(None, None, -1 if scratch["is_mirrored"] else 1)
        outcomes = scratch["outcomes"][column_order, : self.scenarios].tolist()
        legal_columns = position.legal_columns
        details = {
            "mean": to_column_values(position, scratch["mean"][column_order]),
            "tail": to_column_values(position, scratch["tail"][column_order]),
            "scenarios": [
                row if column in legal_columns else None for column, row in enumerate(outcomes)
            ],
        }
        return replace(decision, details=details)
