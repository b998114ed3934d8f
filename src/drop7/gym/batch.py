"""A batch of games in arrays, which one kernel steps. A single game is a batch of one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from drop7.game import Rules, check_seeds
from drop7.game.board import (
    DOWN,
    SIZE,
    Board,
    BoardArray,
    code_at,
    legal_columns,
    read_board,
    write_board,
)
from drop7.game.chance import GameChance, ScriptedChance, SeededChance, create_sequence_chance
from drop7.game.loop import GameStats, create_initial_state, step_game
from drop7.game.modes import (
    FIRST_LEVEL,
    HARDCORE,
    SEQUENCE,
    KernelRules,
    decode_rules,
    encode_rules,
)
from drop7.game.move import ALIVE, NullObserver, State
from drop7.game.seeds import MAX_SEED, RESERVED_SEEDS
from drop7.jit import jit, kernel
from drop7.jit.bits import count_trailing_zeros

CELL_COUNT = SIZE * SIZE
DISC, MOVES_TO_RISE, LEVEL = range(CELL_COUNT, CELL_COUNT + 3)  # Hardcore's omits the level
MAX_OBSERVED_LEVEL = 30  # under any rules, later levels have the same length as this one
OBSERVATION_DTYPE = np.int16  # in int8, libraries' sums over the space's sizes overflow

# The rows of `GameBatch.episode_state`, which has a column for each game.
SEED, SCORE, MOVES, POINTS, ILLEGAL, TERMINATED, TRUNCATED = range(7)

# 2³²(√2 - 1). Its multiples stay far apart, so games from neighbouring seeds do not overlap.
SEED_STEP = 0x6A09E667

_RESERVED_RANGES = tuple((seeds.start, seeds.stop) for seeds in RESERVED_SEEDS)
_SEQUENCE_DISCS, _SEQUENCE_HIDDEN, _NO_RISE_MOVE = create_sequence_chance()

type IntArray = NDArray[np.int64]
type Observation = NDArray[np.int16]
type ByteArray = NDArray[np.int8]


def get_observation_size(rules: Rules) -> int:
    return LEVEL if rules.mode == HARDCORE else LEVEL + 1


class GameBatch:
    """`count` games under `rules`. Each call overwrites the arrays."""

    def __init__(self, count: int, rules: Rules) -> None:
        self.rules, self._encoded_rules = rules, encode_rules(rules.to_kernel_rules())
        self.boards = np.zeros((count, len(Board._fields)), np.int64)
        self.episode_state = np.zeros((TRUNCATED + 1, count), np.int64)
        self.observations = np.zeros((count, get_observation_size(rules)), OBSERVATION_DTYPE)
        self.masks = np.zeros((count, SIZE), np.int8)
        # Each Sequence game's `ScriptedChance.hidden`. None compiles the kernels for seeded games.
        is_sequence = rules.mode == SEQUENCE
        hidden = np.zeros((count, *_SEQUENCE_HIDDEN.shape), np.int8) if is_sequence else None
        self._arrays = self.boards, self.episode_state, self.observations, self.masks, hidden

    def start_games(self, indices: ArrayLike, seeds: ArrayLike) -> None:
        """Start the games at `indices` from validated `seeds`."""
        indices, seeds = np.asarray(indices, np.int64), np.asarray(seeds, np.int64)
        _start_games(self._encoded_rules, indices, seeds, *self._arrays)

    def step_games(self, columns: IntArray) -> None:
        """Play a validated column in each game, or reset it with the next seed if it is over."""
        _step_games(self._encoded_rules, columns, self.rules.cap, *self._arrays)


def next_seed(seed: int) -> int:
    """Return the seed that follows `seed` when `reset` is called without one."""
    check_seeds([seed])
    return compute_next_seed(int(seed))


@kernel
def compute_next_seed(seed: int) -> int:
    while True:
        seed = seed + SEED_STEP & MAX_SEED
        is_reserved = False
        for start, stop in _RESERVED_RANGES:
            is_reserved |= start <= seed < stop
        if not is_reserved:
            return seed


@kernel
def _start_games(
    encoded_rules: IntArray,
    indices: IntArray,
    seeds: IntArray,
    boards: BoardArray,
    episode_state: IntArray,
    observations: Observation,
    masks: ByteArray,
    hidden: ByteArray | None,
) -> None:
    rules = decode_rules(encoded_rules)
    for action_index, i in enumerate(indices):
        state = _reset_game(rules, i, seeds[action_index], episode_state, hidden)
        _write_observation(i, state, False, boards, observations, masks)


@kernel
def _step_games(
    encoded_rules: IntArray,
    columns: IntArray,
    max_moves: int,
    boards: BoardArray,
    episode_state: IntArray,
    observations: Observation,
    masks: ByteArray,
    hidden: ByteArray | None,
) -> None:
    rules = decode_rules(encoded_rules)
    for i in range(len(boards)):
        seed = episode_state[SEED, i]
        if episode_state[TERMINATED, i] or episode_state[TRUNCATED, i]:
            state = _reset_game(rules, i, compute_next_seed(seed), episode_state, hidden)
        elif hidden is None:
            state, chance = _read_state(i, boards, observations), SeededChance(seed)
            state = _play_move(rules, i, state, columns[i], chance, max_moves, episode_state)
        else:
            state, script = _read_state(i, boards, observations), _get_sequence_chance(i, hidden)
            state = _play_move(rules, i, state, columns[i], script, max_moves, episode_state)
        _write_observation(i, state, episode_state[TERMINATED, i] != 0, boards, observations, masks)


@jit
def _get_sequence_chance(i: int, hidden: ByteArray) -> ScriptedChance:
    return ScriptedChance(_SEQUENCE_DISCS, hidden[i], _NO_RISE_MOVE)


@jit
def _reset_game(
    rules: KernelRules, i: int, seed: int, episode_state: IntArray, hidden: ByteArray | None
) -> State:
    episode_state[:, i] = 0
    episode_state[SEED, i] = seed
    if hidden is None:
        return create_initial_state(rules, SeededChance(seed))
    for row in range(len(_SEQUENCE_HIDDEN)):
        for column in range(SIZE):
            hidden[i, row, column] = _SEQUENCE_HIDDEN[row, column]
    return create_initial_state(rules, _get_sequence_chance(i, hidden))


@jit
def _play_move(
    rules: KernelRules,
    i: int,
    state: State,
    column: int,
    chance: GameChance,
    max_moves: int,
    episode_state: IntArray,
) -> State:
    legal_mask = legal_columns(state.board)
    episode_state[ILLEGAL, i] = not legal_mask >> column & 1
    if episode_state[ILLEGAL, i]:
        column = count_trailing_zeros(legal_mask)
    stats = GameStats(0, episode_state[MOVES, i], 0, 0, 0, 0, 0, ALIVE)
    state = chance.prepare_move(state, stats.moves, column)
    state, stats = step_game(rules, state, stats, column, chance, NullObserver())
    episode_state[POINTS, i] = stats.score
    episode_state[SCORE, i] += stats.score
    episode_state[MOVES, i] = stats.moves
    episode_state[TERMINATED, i] = stats.end != ALIVE
    episode_state[TRUNCATED, i] = stats.end == ALIVE and stats.moves >= max_moves
    return state


@jit
def _read_state(i: int, boards: BoardArray, observations: Observation) -> State:
    disc, moves_to_rise = np.int64(observations[i, DISC]), np.int64(observations[i, MOVES_TO_RISE])
    level = np.int64(observations[i, LEVEL]) if observations.shape[1] > LEVEL else FIRST_LEVEL
    return State(read_board(boards, i), int(disc), int(moves_to_rise), int(level))


@jit
def _write_observation(
    i: int,
    state: State,
    is_lost: bool,
    boards: BoardArray,
    observations: Observation,
    masks: ByteArray,
) -> None:
    board = state.board
    write_board(boards, i, board)
    for row in range(SIZE):
        for column in range(SIZE):
            observations[i, SIZE * row + column] = code_at(board, DOWN * row + column)
    observations[i, DISC] = 0 if is_lost else state.disc
    observations[i, MOVES_TO_RISE] = state.moves_to_rise
    if observations.shape[1] > LEVEL:
        observations[i, LEVEL] = min(state.level, MAX_OBSERVED_LEVEL)
    legal_mask = legal_columns(board)
    for column in range(SIZE):
        masks[i, column] = is_lost | legal_mask >> column & 1  # an empty mask would break a softmax
