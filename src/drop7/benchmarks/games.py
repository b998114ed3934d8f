"""Whole games: the engine alone, through the store, and on two threads."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from drop7 import policy, run
from drop7.arena import Store
from drop7.benchmarks.harness import BenchmarkHarness, Measurement
from drop7.game import STANDARD_RULES
from drop7.game.loop import GameStats
from drop7.parallel.cancellation import CancellationToken
from drop7.policies.baselines import CentreKernel
from drop7.policies.games import play_seeds

_PEER_UNITS_PER_MILLION_MOVES = 0.259


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    yield _measure_engine(bench)

    game_count = 200 if bench.quick else 20_000
    seconds = bench.measure_wall_time(partial(_run_into_store, "fair:depth=1", game_count, 2))
    name = "fair:depth=1 into the store, two threads"
    yield Measurement(name, game_count / seconds, "games/s", at_least=2_000)

    game_count = 10 if bench.quick else 600
    serial_seconds, parallel_seconds = (
        bench.measure_wall_time(partial(_run_into_store, "fair:depth=2", game_count, thread_count))
        for thread_count in (1, 2)
    )
    yield Measurement(
        "fair:depth=2, two threads against one",
        serial_seconds / parallel_seconds,
        "times",
        at_least=1.8,
    )


def compute_signature() -> object:
    return [
        (game.score, game.columns, game.clears, game.reveals)
        for spec in ("random", "centre", "leftmost", "fair:depth=2")
        for game in policy(spec).play(range(1, 21))
    ]


def _measure_engine(bench: BenchmarkHarness) -> Measurement:
    """Time the kernel that every compiled policy's games go through, without Python's results."""
    batches = np.arange(1, 2_001 if bench.quick else 200_001).reshape(-1, 1_000)
    stats_rows = np.empty((1_000, len(GameStats._fields)), np.int64)
    columns = np.empty((1_000, STANDARD_RULES.cap), np.uint8)
    rules, cancellation = STANDARD_RULES.to_kernel_rules(), CancellationToken()

    def play_batches() -> int:
        move_count = 0
        for seeds in batches:
            play_seeds(rules, CentreKernel(), seeds, stats_rows, columns, cancellation.flag)
            move_count += int(stats_rows[:, GameStats._fields.index("moves")].sum())
        return move_count

    move_count = play_batches()
    seconds = bench.measure_cpu_time(play_batches)
    reference_rate = 1 / bench.units_to_seconds(_PEER_UNITS_PER_MILLION_MOVES)
    rate = move_count / seconds / 1e6
    return Measurement(
        "Centre-first games in a kernel",
        rate,
        "M moves/s",
        at_least=2 * reference_rate,
        peer=reference_rate,
    )


def _run_into_store(spec: str, game_count: int, threads: int) -> None:
    with TemporaryDirectory() as directory:
        store = Store(Path(directory, "games.sqlite"))
        run(spec, games=game_count, threads=threads, store=store, luck=False)
        store.close()
