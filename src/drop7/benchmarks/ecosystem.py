"""Interfaces for other programs: Gymnasium, D7P, `drop7 move` and game files."""

import os
import shlex
import sys
import time
from collections.abc import Iterator

import gymnasium
import numpy as np
from numpy.typing import NDArray

from drop7 import defaults, policy
from drop7.benchmarks.harness import BenchmarkHarness, Measurement, load_timing_positions
from drop7.formats.games import read_game
from drop7.formats.replays import to_replay, write_replay
from drop7.formats.rounds import gauntlet
from drop7.policies.external.policy import ExternalPolicy

_ENV_ID = "drop7.gym:Drop7-v0"
_ENV_COUNT = 1_024


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    yield measure_vector_env(bench, _ENV_COUNT)
    yield _measure_single_env(bench)
    if os.name == "posix":
        yield _measure_round_trip(bench)

    position = load_timing_positions()[0]
    command_line = (
        f"move --board {position.board} --next {position.disc} --rise {position.moves_to_rise}"
    )
    selected_policy = "centre" if bench.quick else defaults.POLICY
    seconds = bench.measure_command_time(*command_line.split(), "--policy", selected_policy)
    yield Measurement(f"drop7 move with {selected_policy}", seconds, "s", at_most=1)

    text = _make_replay()
    move_count = len(read_game(text).columns)
    seconds = bench.measure_cpu_time(lambda: read_game(text))
    yield Measurement("Verifying a replay", move_count / seconds, "moves/s")


def compute_signature() -> object:
    envs = gymnasium.make_vec(_ENV_ID, 8)
    envs.reset(seed=1)
    steps = [envs.step(np.arange(move, move + 8) % 7) for move in range(100)]
    return [(step[0].tolist(), step[1].tolist()) for step in steps], _make_replay()


def _sample_actions(*shape: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(7, size=shape)


def measure_vector_env(bench: BenchmarkHarness, env_count: int) -> Measurement:
    envs = gymnasium.make_vec(_ENV_ID, env_count)
    envs.reset(seed=1)
    actions = _sample_actions(10 if bench.quick else max(100, 2_000_000 // env_count), env_count)

    def run_steps() -> None:
        for row in actions:
            envs.step(row)

    envs.step(actions[0])
    rate = actions.size / bench.measure_cpu_time(run_steps) / 1e6
    return Measurement(f"Gymnasium, {env_count:,} games at once", rate, "M steps/s", at_least=5)


def _measure_single_env(bench: BenchmarkHarness) -> Measurement:
    env = gymnasium.make(_ENV_ID)
    env.reset(seed=1)
    actions = list(_sample_actions(100 if bench.quick else 50_000))

    def run_steps() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    env.step(actions[0])
    rate = len(actions) / bench.measure_cpu_time(run_steps)
    return Measurement("Gymnasium, one game", rate, "steps/s", at_least=100_000)


def _measure_round_trip(bench: BenchmarkHarness) -> Measurement:
    """Time a decision through the D7P client and server, minus the same one in process."""
    command = shlex.join([sys.executable, "-m", "drop7", "d7p", "--policy", "centre"])
    external_policy = ExternalPolicy(command=command)
    positions = load_timing_positions() * (1 if bench.quick else 50)
    medians = []
    for selected_policy in external_policy, policy("centre"):
        times = []
        for position in positions:
            start_time = time.perf_counter()
            selected_policy.decide(position)
            times.append(time.perf_counter() - start_time)
        medians.append(float(np.median(times)))
    external_policy.close()
    return Measurement(
        "Added by a D7P round trip", (medians[0] - medians[1]) * 1e3, "ms", at_most=0.2
    )


def _make_replay() -> str:
    round, selected_policy = gauntlet("gauntlet-01"), policy("fair:depth=2")
    game = round.start()
    selected_policy.play_game(game)
    return write_replay(to_replay(round, game.columns, selected_policy.spec))
