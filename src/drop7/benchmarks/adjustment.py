"""Luck adjustment on a policy whose true mean is known: bias and variance reduction."""

from collections.abc import Iterator

import numpy as np

from drop7 import run
from drop7.arena.store import IN_MEMORY_PATH
from drop7.benchmarks.harness import BenchmarkHarness, Measurement

_POLICY = "fair:depth=1"


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    reference_game_count, adjusted_game_count = (2_000, 200) if bench.quick else (100_000, 20_000)
    reference = run(_POLICY, games=reference_game_count, luck=False, store=IN_MEMORY_PATH)
    adjusted_run = run(_POLICY, games=adjusted_game_count, seed=1_000_001, store=IN_MEMORY_PATH)
    if not (
        adjusted_run.adjusted_mean
        and adjusted_run.adjusted_error
        and adjusted_run.error
        and reference.error
    ):
        raise RuntimeError("the games were not adjusted for luck")

    z_score = abs(adjusted_run.adjusted_mean - reference.mean_score) / np.hypot(
        adjusted_run.adjusted_error, reference.error
    )
    yield Measurement("Adjusted mean from the true mean", float(z_score), "errors", at_most=3)
    variance_ratio = (adjusted_run.error / adjusted_run.adjusted_error) ** 2
    yield Measurement(f"Variance of {_POLICY} cut by luck", variance_ratio, "times")
