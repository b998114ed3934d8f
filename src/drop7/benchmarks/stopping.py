"""Early stopping in long matches on real scores: error rates and game counts."""

from collections.abc import Iterator

import numpy as np

from drop7.arena.runner import play_runs
from drop7.arena.store import IN_MEMORY_PATH
from drop7.benchmarks.error_rates import Population
from drop7.benchmarks.harness import BenchmarkHarness, Measurement
from drop7.stats.control_variates import adjust_pair_sequentially
from drop7.stats.sequential import ConfidenceSequence, StoppingRule

_STOPPING_RULE = StoppingRule(10_000)
_MAX_GAMES = 5_000


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    games, trial_count = (100, 10) if bench.quick else (2_000, 1_000)
    # Their tails differ, so the differences are skewed as well as heavy-tailed.
    runs = play_runs(
        ["fair:depth=2", "fair:depth=1"], games=games, seed=2_000_001, store=IN_MEMORY_PATH
    )
    population = Population.from_runs(runs)
    scores, luck = population.draw_trials(trial_count, _MAX_GAMES)
    samples = {"plain": scores, "adjusted": adjust_pair_sequentially(scores, luck)}
    for estimator, (candidate, baseline) in samples.items():
        for true_difference in (0, _STOPPING_RULE.margin, -_STOPPING_RULE.margin):
            sequence = ConfidenceSequence(candidate - population.lead + true_difference, baseline)
            game_counts, outcomes = sequence.find_stops(_STOPPING_RULE)
            case = f"{estimator}, true lead {true_difference:+,.0f}"
            for wrong_outcome in ("equivalent",) if true_difference else ("better", "worse"):
                percent = 100 * float((outcomes == wrong_outcome).mean())
                yield Measurement(f"Called {wrong_outcome}, {case}", percent, "%", at_most=5)
            yield Measurement(f"Median length, {case}", float(np.median(game_counts)), "games")
