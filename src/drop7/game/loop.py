"""The initial state, one step of a game, and the compiled game loop."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from drop7.game.chance import ChanceSource, GameChance
from drop7.game.modes import FIRST_LEVEL, KernelRules, start_level
from drop7.game.move import ALIVE, MoveObserver, NullObserver, State, apply_move, create_state
from drop7.jit import Struct, jit

NO_ACTION = -1


class PolicyKernel(Protocol):
    """A policy in compiled form, with the scratch space of one thread."""

    def select_action(self, state: State, cancellation: Struct) -> int:
        """Return a legal column, or `NO_ACTION` to suspend the game.

        `cancellation` is a `CancellationToken.flag`.
        """


class GameStats(NamedTuple):
    score: int
    moves: int
    clears: int
    reveals: int
    rises: int
    board_clears: int
    longest_chain: int
    end: int


@jit
def create_empty_stats() -> GameStats:
    return GameStats(0, 0, 0, 0, 0, 0, 0, ALIVE)


@jit
def create_initial_state(rules: KernelRules, chance: GameChance) -> State:
    clock = start_level(rules, FIRST_LEVEL)
    return create_state(chance.draw_initial_board(rules), chance.draw_disc(rules, 0), clock)


@jit
def step_game(
    rules: KernelRules,
    state: State,
    stats: GameStats,
    column: int,
    chance: ChanceSource,
    observer: MoveObserver,
) -> tuple[State, GameStats]:
    """Play the legal `column` in a game that has not ended, and deal the next disc."""
    transition = apply_move(rules, state, column, chance.get_reveal_sampler(stats.moves), observer)
    next_disc = chance.draw_disc(rules, stats.moves + 1)
    return create_state(transition.board, next_disc, transition.clock), GameStats(
        stats.score + transition.points,
        stats.moves + 1,
        stats.clears + transition.clears,
        stats.reveals + transition.reveals,
        stats.rises + transition.rose,
        stats.board_clears + transition.board_clears,
        max(stats.longest_chain, transition.waves),
        transition.end,
    )


@jit
def run_game_loop(
    rules: KernelRules,
    policy: PolicyKernel,
    state: State,
    stats: GameStats,
    chance: ChanceSource,
    columns: NDArray[np.uint8],
    cancellation: Struct,
) -> tuple[State, GameStats]:
    """Play until the game ends, `policy` returns `NO_ACTION`, or `columns` is full."""
    while stats.end == ALIVE and stats.moves < len(columns):
        column = policy.select_action(state, cancellation)
        if column == NO_ACTION:
            break
        columns[stats.moves] = column
        state, stats = step_game(rules, state, stats, column, chance, NullObserver())
    return state, stats
