"""Self-play whose boards are evaluated elsewhere, in large batches.

A move takes two batches. The first has the afterstates of the columns that the policy head
proposes. The second has fresh afterstates of the column chosen, the first of which is played: the
samples that made a column look best would overestimate it (double Q-learning).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.network.axial.features import PLANE_COUNT, encode_planes
from drop7.evaluators.network.axial.outputs import (
    CHAIN_POINTS,
    OUTPUT_COUNT,
    POINTS,
    POLICY,
    TRAINING_RISE_BONUS,
)
from drop7.game import Rules
from drop7.game.board import SIZE, legal_columns, read_board, write_board
from drop7.game.modes import FIRST_LEVEL, MOVES_PER_RISE
from drop7.game.move import ALIVE, State, Transition
from drop7.game.random import UINT32_MASK, hash_splitmix64, to_disc_number
from drop7.jit import Struct, jit, kernel
from drop7.jit.bits import count_trailing_zeros, wrapping_add
from drop7.jit.memory import allocate_structs, make_aligned_dtype
from drop7.search.lookahead import sample_transition

_RULES = Rules(TRAINING_RISE_BONUS).to_kernel_rules()

TRACE_LENGTH = 8
MAX_BOARDS_PER_GAME = SIZE * SIZE

# A training example's labels. Action values are by the column that the network sees.
LABEL_DISC, LABEL_POINTS, LABEL_CHAIN_POINTS, LABEL_ACTION_VALUES = range(4)
LABEL_COUNT = LABEL_ACTION_VALUES + SIZE

# The indices of `Actor.totals`. The last two count only the games that do not explore.
ALL_MOVES, DEATHS, SCORE = range(3)

_TD_LAMBDA = 0.7
_PRIOR_THRESHOLD = 0.1  # relative to the best column; those below are proposed in proportion
_EXPLORING_GAME_STRIDE = 4
_EXPLORATION_RATE = 0.05  # of random moves in those games, so that poor boards are valued well too
_MIN_PROPOSAL_RATE = 0.02  # so that the policy head keeps learning about every column

_GAME = make_aligned_dtype(
    board=(np.int64, (1, 4)),
    disc=np.int64,
    moves_to_rise=np.int64,
    is_mirrored=np.int8,
    random_state=np.int64,
    first_boards=(np.int64, (SIZE,)),  # by column, the index of its first afterstate in the batch
    board_counts=(np.int64, (SIZE,)),
    sample_counts=(
        np.int64,
        (SIZE,),
    ),  # terminal samples included; 0 if the column was not proposed
    is_sampled=(np.int8, (SIZE,)),  # whether its samples leave out some outcomes
    sums=(np.float64, (SIZE, 2)),  # over its samples: points and chain points
    column=np.int64,  # of the move just played
    is_greedy=np.int8,
    is_alive=np.int8,
    estimates=(np.float64, (2, 2)),  # [the network's value, the best column's][as in sums]
    history_planes=(np.int64, (TRACE_LENGTH, PLANE_COUNT)),
    history_labels=(np.float64, (TRACE_LENGTH, LABEL_COUNT)),
    eligibility=(np.float64, (TRACE_LENGTH,)),
)


class Actor(NamedTuple):
    """Some games, and the arrays through which their boards and examples pass."""

    games: NDArray[np.void]
    planes: NDArray[np.int64]
    outputs: NDArray[np.float32]
    example_planes: NDArray[np.int64]
    example_labels: NDArray[np.float32]
    totals: NDArray[np.float64]


def create_actor(game_count: int, generator: np.random.Generator) -> Actor:
    """Return an actor with `game_count` new games, whose chance shares nothing with any seed's."""
    board_count = game_count * MAX_BOARDS_PER_GAME
    actor = Actor(
        allocate_structs(_GAME, game_count),
        np.zeros((board_count, PLANE_COUNT), np.int64),
        np.zeros((board_count, OUTPUT_COUNT), np.float32),
        np.zeros((game_count, PLANE_COUNT), np.int64),
        np.zeros((game_count, LABEL_COUNT), np.float32),
        np.zeros(SCORE + 1),
    )
    actor.games["random_state"] = generator.integers(1 << 63, size=game_count)
    # Mixed clocks keep the batches' sizes and contents even.
    actor.games["moves_to_rise"] = 1 + np.arange(game_count) % MOVES_PER_RISE
    actor.games["board"] = _RULES.initial_board
    return actor


@kernel
def encode_boards(actor: Actor) -> int:
    """Make a batch of the games' present boards. Returns its size."""
    for index in range(len(actor.games)):
        _encode_board(actor, index)
    return len(actor.games)


@kernel
def propose_columns(actor: Actor, move_index: int) -> int:
    """Finish the previous move, deal, and batch the proposed afterstates. Returns their number.

    From `move_index` `TRACE_LENGTH` on, it also puts out one example for each game.
    """
    slot = move_index % TRACE_LENGTH
    for index in range(len(actor.games)):
        game = actor.games[index]
        if move_index:
            _update_targets(actor, index)
        for plane in range(PLANE_COUNT):
            actor.example_planes[index, plane] = game.history_planes[slot, plane]
            game.history_planes[slot, plane] = actor.planes[index, plane]
        for label in range(LABEL_COUNT):
            actor.example_labels[index, label] = game.history_labels[slot, label]
        game.disc = to_disc_number(_draw_bits(game))
        labels = game.history_labels[slot]
        labels[LABEL_DISC], game.eligibility[slot] = game.disc, 1.0
        for part, first_output in enumerate((POINTS, CHAIN_POINTS)):
            game.estimates[0, part] = actor.outputs[index, first_output + game.disc - 1]
            labels[LABEL_POINTS + part] = game.estimates[0, part]

    board_count = 0
    for index in range(len(actor.games)):
        game = actor.games[index]
        columns, seed = _sample_proposals(actor, index), _draw_bits(game)
        for column in range(SIZE):
            _reset_samples(game, column, board_count)
            if columns >> column & 1:
                board_count += _add_samples(actor, game, column, seed, 0)
    return board_count


@kernel
def play_moves(actor: Actor, move_index: int) -> int:
    """Play each game's best column, and batch the new boards and samples. Returns their number."""
    board_count = len(actor.games)
    for index in range(len(actor.games)):
        game = actor.games[index]
        column = _select_column(actor, game, move_index % TRACE_LENGTH)
        is_exploring = index % _EXPLORING_GAME_STRIDE == 0
        game.is_greedy = not (is_exploring and _draw_fraction(game) < _EXPLORATION_RATE)
        if not game.is_greedy:
            column = _draw_legal_column(game)
        game.column, seed = column, _draw_bits(game)

        move = _sample_move(game, column, seed, 0)
        _reset_samples(game, column, board_count)
        if game.is_greedy and game.is_sampled[column]:
            _add_reward(game, column, move)
            board_count += _add_samples(actor, game, column, seed, 1)

        game.is_alive = move.end == ALIVE
        write_board(game.board, 0, move.board if game.is_alive else _RULES.initial_board)
        game.moves_to_rise = move.clock.moves_to_rise if game.is_alive else MOVES_PER_RISE
        _encode_board(actor, index)
        if not is_exploring:
            actor.totals[DEATHS] += not game.is_alive
            actor.totals[SCORE] += move.points
    actor.totals[ALL_MOVES] += len(actor.games)
    return board_count


@jit
def _encode_board(actor: Actor, index: int) -> None:
    game = actor.games[index]
    game.is_mirrored = encode_planes(
        read_board(game.board, 0), game.moves_to_rise, actor.planes[index]
    )


@jit
def _draw_bits(game: Struct) -> int:
    game.random_state = wrapping_add(game.random_state, 0x9E3779B97F4A7C15 - 2**64)
    return hash_splitmix64(game.random_state) & UINT32_MASK


@jit
def _draw_fraction(game: Struct) -> float:
    return _draw_bits(game) / 2**32


@jit
def _draw_legal_column(game: Struct) -> int:
    while True:
        column = to_disc_number(_draw_bits(game)) - 1
        if legal_columns(read_board(game.board, 0)) >> column & 1:
            return column


@jit
def _orient_column(game: Struct, column: int) -> int:
    return SIZE - 1 - column if game.is_mirrored else column


@jit
def _sample_proposals(actor: Actor, index: int) -> int:
    """A mask of the columns whose prior, relative to the best's, reaches a random threshold."""
    game = actor.games[index]
    legal_mask, logits = legal_columns(read_board(game.board, 0)), actor.outputs[index]
    first_output = POLICY + game.disc - 1
    best_logit = -np.inf
    for column in range(SIZE):
        if legal_mask >> column & 1:
            best_logit = max(best_logit, logits[first_output + SIZE * _orient_column(game, column)])
    columns = 0
    for column in range(SIZE):
        prior = math.exp(logits[first_output + SIZE * _orient_column(game, column)] - best_logit)
        rate = prior / _PRIOR_THRESHOLD + _MIN_PROPOSAL_RATE
        columns |= (not rate < _draw_fraction(game)) << column  # true also for NaN
    return columns & legal_mask


@jit
def _sample_move(game: Struct, column: int, seed: int, sample: int) -> Transition:
    state = State(read_board(game.board, 0), game.disc, game.moves_to_rise, FIRST_LEVEL)
    return sample_transition(_RULES, state, column, seed, sample)


@jit
def _reset_samples(game: Struct, column: int, first_board: int) -> None:
    game.first_boards[column] = first_board
    game.board_counts[column] = game.sample_counts[column] = 0
    game.sums[column, 0] = game.sums[column, 1] = 0.0


@jit
def _add_reward(game: Struct, column: int, move: Transition) -> None:
    game.sample_counts[column] += 1
    game.sums[column, 0] += move.points
    game.sums[column, 1] += move.points - TRAINING_RISE_BONUS * move.rose


@jit
def _add_samples(actor: Actor, game: Struct, column: int, seed: int, first_sample: int) -> int:
    """Batch the afterstates of a column's samples from `first_sample` on. Returns their number."""
    game.is_sampled[column] = False
    for sample in range(first_sample, SIZE):
        move = _sample_move(game, column, seed, sample)
        _add_reward(game, column, move)
        if move.end == ALIVE:
            index = game.first_boards[column] + game.board_counts[column]
            encode_planes(move.board, move.clock.moves_to_rise, actor.planes[index])
            game.board_counts[column] += 1
        game.is_sampled[column] |= move.reveals > 1
        if move.reveals == 0:
            break
    return int(game.board_counts[column])


@jit
def _add_values(actor: Actor, game: Struct, column: int, first_board: int, count: int) -> None:
    for index in range(first_board, first_board + count):
        for disc in range(SIZE):
            game.sums[column, 0] += actor.outputs[index, POINTS + disc] / SIZE
            game.sums[column, 1] += actor.outputs[index, CHAIN_POINTS + disc] / SIZE


@jit
def _select_column(actor: Actor, game: Struct, slot: int) -> int:
    """The proposed column with the best value. Records all their values for the policy head."""
    best_column, best_value = (
        count_trailing_zeros(legal_columns(read_board(game.board, 0))),
        -np.inf,
    )
    for column in range(SIZE):
        value = -np.inf
        if game.sample_counts[column]:
            _add_values(actor, game, column, game.first_boards[column], game.board_counts[column])
            value = game.sums[column, 0] / game.sample_counts[column]
        game.history_labels[slot, LABEL_ACTION_VALUES + _orient_column(game, column)] = value
        if value > best_value:
            best_column, best_value = column, value
    for part in range(2):
        game.estimates[1, part] = game.sums[best_column, part] / game.sample_counts[best_column]
    return int(best_column)


@jit
def _update_targets(actor: Actor, index: int) -> None:
    """Add the TD error of the move just played to the targets of the game's recent boards."""
    game = actor.games[index]
    column = game.column
    if game.sample_counts[column]:
        _add_values(actor, game, column, index, int(game.is_alive))
        _add_values(actor, game, column, game.first_boards[column], game.board_counts[column])
        # For the best column the first estimate is biased high, and the independent one low.
        for part in range(2):
            independent_mean = game.sums[column, part] / game.sample_counts[column]
            game.estimates[1, part] = (game.estimates[1, part] + 2 * independent_mean) / 3
    decay = _TD_LAMBDA * (game.is_alive and game.is_greedy)
    for slot in range(TRACE_LENGTH):
        for part in range(2):
            td_error = game.estimates[1, part] - game.estimates[0, part]
            game.history_labels[slot, LABEL_POINTS + part] += game.eligibility[slot] * td_error
        game.eligibility[slot] *= decay
