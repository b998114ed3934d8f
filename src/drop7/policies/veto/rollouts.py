"""The veto's rollouts, with common random numbers across the columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.base import Evaluator
from drop7.game.board import (
    SIZE,
    board_hash,
    canonical,
    read_board,
    same_board,
    write_board,
)
from drop7.game.chance import StratifiedSampler
from drop7.game.loop import NO_ACTION, PolicyKernel, create_empty_stats, run_game_loop, step_game
from drop7.game.modes import KernelRules, get_disc_quantile
from drop7.game.move import ALIVE, NullObserver, State, get_clock, get_state_key, replace_board
from drop7.game.random import hash_fnv1a, hash_splitmix64, hash_uint32, sample_stratified_uniform
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.bits import logical_shift_right, wrapping_mul
from drop7.parallel.cancellation import is_cancelled
from drop7.search.expectimax import ExpectimaxSearch, create_expectimax_search, search_level

MAX_HORIZON = 500

type TrajectoryArray = NDArray[np.void]

# `value` is the return: the points, plus the terminal value or the last board's evaluation.
TRAJECTORY_DTYPE = np.dtype([("value", np.float64), ("survived", np.int64), ("clears", np.int64)])

# Tags that separate a rollout's random streams. In ASCII they are D2RT, D2RV and D2VS.
_ROLLOUT_TAG, _REVEAL_TAG, _DISC_TAG = 0x44325254, 0x44325256, 0x44325653
_EVENTS_PER_MOVE = 64
_FNV_OFFSET_BASIS, _FNV_PRIME = 0xCBF29CE484222325 - 2**64, 0x100000001B3


# The fields of an action cache row, after the four planes of its board.
_KEY, _GENERATION, _ACTION = 4, 5, 6


class RolloutChance(NamedTuple):
    """The chance source of one rollout, stratified across the `rollout_count` rollouts."""

    seed: int
    rollout_index: int
    rollout_count: int

    @jit
    def draw_disc(self, rules: KernelRules, move: int) -> int:
        seed = self.seed ^ _DISC_TAG
        uniform = sample_stratified_uniform(seed, move - 1, self.rollout_index, self.rollout_count)
        return get_disc_quantile(rules, uniform)

    @jit
    def get_reveal_sampler(self, move: int) -> StratifiedSampler:
        return StratifiedSampler(
            self.seed ^ _REVEAL_TAG, self.rollout_index, self.rollout_count, _EVENTS_PER_MOVE * move
        )


@jit
def compute_rollout_seed(state: State) -> int:
    """Return the seed of the rollouts from the canonical `state`."""
    x = hash_fnv1a(_FNV_OFFSET_BASIS, _FNV_PRIME, state.board, state.disc)
    x = hash_splitmix64(wrapping_mul(x ^ (state.moves_to_rise + 1), _FNV_PRIME))
    return hash_uint32(x ^ logical_shift_right(x, 32) ^ _ROLLOUT_TAG)


class ContinuationKernel(NamedTuple):
    """The rollout policy: `phase_kernel` if `phase_mask` has the bit `moves_to_rise` set.

    Both kernels receive only canonical positions. That changes nothing for a search, and it makes
    a cached action exact for a policy that is not mirror-symmetric.
    """

    rules: KernelRules
    main_kernel: PolicyKernel
    phase_kernel: PolicyKernel
    phase_mask: int
    use_cache: bool
    action_cache: NDArray[np.int64]
    counters: Struct

    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        board, is_mirrored = canonical(state.board)
        state = replace_board(state, board)
        key = get_state_key(self.rules, state)
        slot = self._find_cache_slot(state, key)
        if self.action_cache[slot, _GENERATION] == self.counters.generation:
            column: int = self.action_cache[slot, _ACTION]
        else:
            self.counters.calls += 1
            if self.phase_mask >> state.moves_to_rise & 1:
                column = self.phase_kernel.select_action(state, cancellation)
            else:
                column = self.main_kernel.select_action(state, cancellation)
            if column == NO_ACTION:
                return NO_ACTION
            if self.use_cache:
                write_board(self.action_cache, slot, board)
                self.action_cache[slot, _KEY], self.action_cache[slot, _ACTION] = key, column
                self.action_cache[slot, _GENERATION] = self.counters.generation
        return SIZE - 1 - column if is_mirrored else column

    @jit
    def _find_cache_slot(self, state: State, key: int) -> int:
        """Return the row that holds `state`, or else a free row: one from an earlier generation."""
        slot: int = logical_shift_right(board_hash(state.board, key), 32) % len(self.action_cache)
        while self.action_cache[slot, _GENERATION] == self.counters.generation and not (
            self.action_cache[slot, _KEY] == key
            and same_board(read_board(self.action_cache, slot), state.board)
        ):
            slot = (slot + 1) % len(self.action_cache)
        return slot


class RolloutRunner(NamedTuple):
    """One thread's rollout policy and scratch space, from `create_rollout_runner`."""

    continuation: ContinuationKernel
    leaf_search: ExpectimaxSearch  # of depth 0
    history: Struct
    rollout_count: int
    horizon: int
    compress: bool


def create_rollout_runner(
    main_kernel: PolicyKernel,
    phase_kernel: PolicyKernel,
    phase_mask: int,
    evaluator: Evaluator,
    *,
    rollout_count: int,
    horizon: int,
    rules: KernelRules,
    compress: bool,
) -> RolloutRunner:
    action_cache = np.zeros((2 * SIZE * rollout_count * horizon, _ACTION + 1), np.int64)
    counters = allocate_struct(generation=np.int64, calls=np.int64, moves=np.int64)
    # The trajectories of one rollout index, by column: the state before each move, and the result.
    history = allocate_struct(
        boards=(np.int64, (SIZE, MAX_HORIZON, 4)),
        points_before=(np.int64, (SIZE, MAX_HORIZON)),
        clears_before=(np.int64, (SIZE, MAX_HORIZON)),
        length=(np.int64, (SIZE,)),
        points=(np.int64, (SIZE,)),
        clears=(np.int64, (SIZE,)),
        survived=(np.int64, (SIZE,)),
        final_value=(np.float64, (SIZE,)),
        actions=(np.uint8, (MAX_HORIZON,)),
    )
    continuation = ContinuationKernel(
        rules, main_kernel, phase_kernel, phase_mask, compress, action_cache, counters
    )
    search = create_expectimax_search(evaluator, rules, 0, 1)
    return RolloutRunner(continuation, search, history, rollout_count, horizon, compress)


@kernel
def run_rollouts(
    runner: RolloutRunner,
    state: State,
    column_mask: int,
    start_index: int,
    end_index: int,
    trajectories: TrajectoryArray,
    cancellation: Struct,
) -> None:
    """Fill `trajectories[column, start_index:end_index]` for each column in `column_mask`."""
    board, is_mirrored = canonical(state.board)
    root_state, history = replace_board(state, board), runner.history
    runner.continuation.counters.generation += 1
    for rollout_index in range(start_index, end_index):
        chance = RolloutChance(
            compute_rollout_seed(root_state), rollout_index, runner.rollout_count
        )
        history.length[:] = 0
        for actual_column in range(SIZE):
            if column_mask >> actual_column & 1 and not is_cancelled(cancellation):
                column = SIZE - 1 - actual_column if is_mirrored else actual_column
                _play_trajectory(runner, root_state, column, chance, cancellation)
                trajectory = trajectories[actual_column, rollout_index]
                trajectory.value = history.points[column] + history.final_value[column]
                trajectory.survived = history.survived[column]
                trajectory.clears = history.clears[column]


@jit
def _play_trajectory(
    runner: RolloutRunner,
    root_state: State,
    column: int,
    chance: RolloutChance,
    cancellation: Struct,
) -> None:
    continuation, history, rules = runner.continuation, runner.history, runner.leaf_search.rules
    state, stats = step_game(
        rules, root_state, create_empty_stats(), column, chance, NullObserver()
    )
    transposition = -1
    for move_index in range(1, runner.horizon):
        if stats.end != ALIVE or is_cancelled(cancellation):
            break
        transposition = _find_transposition(history, state, move_index) if runner.compress else -1
        if transposition >= 0:
            break
        write_board(history.boards[column], move_index, state.board)
        history.points_before[column, move_index] = stats.score
        history.clears_before[column, move_index] = stats.clears
        history.length[column] = move_index + 1
        actions = history.actions[: move_index + 1]
        state, stats = run_game_loop(
            rules, continuation, state, stats, chance, actions, cancellation
        )

    continuation.counters.moves += stats.moves
    history.points[column], history.clears[column] = stats.score, stats.clears
    if transposition >= 0:
        history.points[column] += (
            history.points[transposition] - history.points_before[transposition, stats.moves]
        )
        history.clears[column] += (
            history.clears[transposition] - history.clears_before[transposition, stats.moves]
        )
        history.survived[column] = history.survived[transposition]
        history.final_value[column] = history.final_value[transposition]
    elif stats.end == ALIVE:
        history.survived[column] = 1
        history.final_value[column] = _evaluate_leaf(runner.leaf_search, state, cancellation)
    else:
        history.survived[column] = 0
        history.final_value[column] = runner.leaf_search.evaluator.get_terminal_value()


@jit
def _find_transposition(history: Struct, state: State, move_index: int) -> int:
    """Return the column whose trajectory reached the board of `state` at `move_index`, or -1."""
    for column in range(SIZE):
        if move_index < history.length[column] and same_board(
            read_board(history.boards[column], move_index), state.board
        ):
            return column
    return -1


@jit
def _evaluate_leaf(search: ExpectimaxSearch, state: State, cancellation: Struct) -> float:
    """Evaluate `state` without canonicalizing it, which could change the last bit of the value."""
    level = search.levels[0]
    level.node_count = 1
    write_board(level.boards, 0, state.board)
    search_level(search, 0, get_clock(state), cancellation)
    return search.evaluator.condition_on_disc(level.values[0], state.board, state.disc)
