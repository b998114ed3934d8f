"""Batches of seeded games, played by a policy kernel."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from drop7.game.chance import SeededChance
from drop7.game.loop import (
    GameStats,
    PolicyKernel,
    create_empty_stats,
    create_initial_state,
    run_game_loop,
)
from drop7.game.modes import KernelRules
from drop7.game.move import State
from drop7.game.result import GameResult, create_game_result
from drop7.game.rules import Rules
from drop7.jit import Struct, kernel
from drop7.parallel.cancellation import CancellationToken, is_cancelled

_MAX_MOVES_PER_BATCH = 1 << 20
_DIGITS = bytes.maketrans(bytes(range(10)), b"0123456789")


def play_games(
    policy: PolicyKernel,
    seeds: Sequence[int],
    rules: Rules,
    get_counters: Callable[[], dict[str, int]],
    cancellation: CancellationToken,
) -> list[GameResult]:
    """Play the games of validated `seeds`. With no seeds, it only loads the kernel."""
    results = []
    previous_counters = get_counters()
    batch_size = 1 if previous_counters else _MAX_MOVES_PER_BATCH // rules.cap
    for start in range(0, max(1, len(seeds)), batch_size):
        batch = np.array(seeds[start : start + batch_size], np.int64)
        stats_rows = np.empty((len(batch), len(GameStats._fields)), np.int64)
        column_rows = np.empty((len(batch), rules.cap), np.uint8)
        play_seeds(
            rules.to_kernel_rules(), policy, batch, stats_rows, column_rows, cancellation.flag
        )
        cancellation.raise_if_cancelled()

        counters = get_counters()
        for seed, row, columns in zip(
            batch.tolist(), stats_rows.tolist(), column_rows, strict=True
        ):
            stats = GameStats(*row)
            digits = columns[: stats.moves].tobytes().translate(_DIGITS).decode()
            results.append(
                create_game_result(
                    seed,
                    stats,
                    digits,
                    {key: counters[key] - previous_counters[key] for key in counters},
                )
            )
        previous_counters = counters
    return results


@kernel
def play_seeds(
    rules: KernelRules,
    policy: PolicyKernel,
    seeds: NDArray[np.int64],
    stats_rows: NDArray[np.int64],
    column_rows: NDArray[np.uint8],
    cancellation: Struct,
) -> None:
    """Fill a row of `stats_rows` and of `column_rows`, whose width is the cap, for each seed."""
    for i in range(len(seeds)):
        if is_cancelled(cancellation):
            return
        chance = SeededChance(seeds[i])
        state = create_initial_state(rules, chance)
        _, stats = run_game_loop(
            rules, policy, state, create_empty_stats(), chance, column_rows[i], cancellation
        )
        for game_index in range(len(stats)):
            stats_rows[i, game_index] = stats[game_index]


@kernel
def select_action(policy: PolicyKernel, state: State, cancellation: Struct) -> int:
    return policy.select_action(state, cancellation)


def bind_select_action(
    policy: PolicyKernel, state: State, cancellation: Struct
) -> Callable[[State, Struct], int]:
    """Return `select_action` with `policy` bound, compiled for the types of these arguments.

    It bypasses Numba's dispatcher, which would infer the type of the nested tuple `policy` on
    every call. Later arguments must therefore have the types of `state` and `cancellation`.
    """
    signature = tuple(map(numba.typeof, (policy, state, cancellation)))
    return partial(cast(Any, select_action).compile(signature), policy)
