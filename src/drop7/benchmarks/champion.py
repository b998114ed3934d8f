"""The champion: CPU time of a decision on one thread, and the throughput of its training."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from drop7 import Policy, policy
from drop7.benchmarks.harness import BenchmarkHarness, Measurement, load_timing_positions
from drop7.defaults import DEFAULT_WEIGHTS
from drop7.evaluators.network.line_nnue.model import Network
from drop7.evaluators.network.loading import get_weights_path
from drop7.training.value.config import ValueTrainingConfig
from drop7.training.value.loop import MOVES_PER_ITERATION, ValueTrainer

_TARGETS = {"champion": 0.1, "strongest": 1.0}  # calibration units
_MOVE_COUNT = 1_000 * MOVES_PER_ITERATION  # long enough that the schedule does not end


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    shallow_policy, seeds = policy("champion:depth=1"), range(1, 3 if bench.quick else 201)
    move_count = sum(game.moves for game in shallow_policy.play(seeds))
    seconds = (
        bench.measure_cpu_time(partial(policy(shallow_policy.spec).play, seeds), repeats=1)
        / move_count
    )
    limit = 1e3 * bench.units_to_seconds(0.0002)
    yield Measurement(
        f"A move of {shallow_policy.spec}, in games", 1e3 * seconds, "ms", at_most=limit
    )

    position_count = 1 if bench.quick else len(load_timing_positions())
    for spec, units in _TARGETS.items():
        selected_policy = policy(spec)
        selected_policy.warm_up(games=False)
        # One pass only: a second would hit the evaluator's cache.
        seconds = (
            bench.measure_cpu_time(
                partial(_compute_values, selected_policy, position_count), repeats=1
            )
            / position_count
        )
        yield Measurement(
            f"A move of {spec}", 1e3 * seconds, "ms", at_most=1e3 * bench.units_to_seconds(units)
        )

    # Without a training history, a network takes its full number of steps from the start.
    network = replace(Network.load_file(get_weights_path(DEFAULT_WEIGHTS)), metadata={})
    disc_count = 1 if bench.quick else ValueTrainingConfig.disc_count
    config = ValueTrainingConfig(_MOVE_COUNT, disc_count=disc_count)
    serial, parallel = (
        _measure_training(bench, config, thread_count, network) for thread_count in (1, 2)
    )
    yield Measurement("Training, one thread", serial, "moves/s")
    yield Measurement("Training, two threads against one", parallel / serial, "times", at_least=1.8)
    if not bench.quick:
        small_config = ValueTrainingConfig(_MOVE_COUNT, width=64, disc_count=1, replay_ratio=2)
        throughput = _measure_training(bench, small_config, 1, None, warmup_iterations=100)
        yield Measurement("Training, 64 units and one disc", throughput, "moves/s")


def compute_signature() -> object:
    return [_compute_values(policy(f"champion:depth={depth}"), 10) for depth in (1, 2, 4)]


def _compute_values(selected_policy: Policy, position_count: int) -> list[list[float | None]]:
    return [
        list(selected_policy.decide(position).values)
        for position in load_timing_positions()[:position_count]
    ]


def _measure_training(
    bench: BenchmarkHarness,
    config: ValueTrainingConfig,
    thread_count: int,
    initial_network: Network | None,
    warmup_iterations: int = 0,
) -> float:
    """Return the self-play moves per second of wall time, learning included."""
    with ThreadPoolExecutor(thread_count) as executor:
        trainer = ValueTrainer(config, executor, thread_count, initial_network)
        for _ in range(warmup_iterations):
            trainer.run_iteration()
        return MOVES_PER_ITERATION / bench.measure_wall_time(trainer.run_iteration, repeats=4)
