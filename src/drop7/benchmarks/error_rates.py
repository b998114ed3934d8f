"""How often bounds, gates and early stopping are wrong, on samples drawn from real scores."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7 import defaults, policy
from drop7.arena import Run, Store
from drop7.arena.runner import play_runs
from drop7.arena.store import IN_MEMORY_PATH
from drop7.benchmarks.harness import BenchmarkHarness, Measurement
from drop7.game import Position, Rules
from drop7.policies.registry import PolicyLike
from drop7.stats.bootstrap import compute_bootstrap_bounds
from drop7.stats.bounds import compute_bounds
from drop7.stats.control_variates import ScorePair, adjust_pair, adjust_pair_sequentially
from drop7.stats.sequential import ConfidenceSequence, StoppingRule
from drop7.studies.gates import Gate

GAME_COUNTS = (2, 5, 10, 30, 100, 1_000)
_FAIR, _CHAMPION = "fair:depth=1", "champion:depth=1"
_WIDTH_TRIALS = 20


class Population(NamedTuple):
    """Two policies' games. Trials draw from them with replacement, so the true means are known."""

    scores: ScorePair
    luck: ScorePair

    @classmethod
    def from_runs(cls, runs: Sequence[Run]) -> Population:
        scores = [run.scores.astype(float) for run in runs]
        luck = [run.luck - run.luck.mean() for run in runs if run.luck is not None]
        return cls((scores[0], scores[1]), (luck[0], luck[1]))

    @property
    def lead(self) -> float:
        return float(self.scores[0].mean() - self.scores[1].mean())

    def draw_trials(self, trial_count: int, game_count: int) -> tuple[ScorePair, ScorePair]:
        """Scores and luck, with a row for each trial."""
        generator = np.random.default_rng(game_count)
        indices = generator.integers(len(self.scores[0]), size=(trial_count, game_count))
        scores, luck = ((pair[0][indices], pair[1][indices]) for pair in self)
        return scores, luck


def run_benchmark(bench: BenchmarkHarness) -> Iterator[Measurement]:
    population_size, trial_count = (40, 20) if bench.quick else (2_000, 2_000)
    rate = defaults.ERROR_RATE
    target = 100 * (rate + math.sqrt(rate * (1 - rate) / trial_count))
    max_rate_by_check: dict[str, float] = {}
    store = Store(IN_MEMORY_PATH)
    for name, (*policy_likes, rules) in _create_pairs().items():
        runs = play_runs(
            policy_likes, games=population_size, seed=4_000_001, rules=rules, store=store
        )
        population = Population.from_runs(runs)
        for game_count in GAME_COUNTS:
            rates = list(measure_error_rates(population, trial_count, game_count))
            for check, percent in rates:
                label = f"{check}, {game_count:,} games, worst pair"
                max_rate_by_check[label] = max(max_rate_by_check.get(label, 0), percent)
            max_rate = max(percent for _, percent in rates)
            yield Measurement(
                f"{name}, {game_count:,} games, worst check", max_rate, "%", at_most=target
            )
        if rules.cap == defaults.MAX_MOVES and (runs[0].scores != runs[1].scores).any():
            ratio = measure_width_ratio(population, 1 if bench.quick else _WIDTH_TRIALS)
            yield Measurement(f"{name}, width over the bootstrap's", ratio, "times", at_most=1.15)
    for label, percent in max_rate_by_check.items():
        yield Measurement(label, percent, "%", at_most=target)


def measure_error_rates(
    population: Population, trial_count: int, game_count: int
) -> Iterator[tuple[str, float]]:
    """The percentage of trials in which each check is wrong, plain and then luck-adjusted."""
    scores, luck = population.draw_trials(trial_count, game_count)
    true_difference = population.lead
    for sample in filter(None, (scores, adjust_pair(scores, luck))):
        lower, upper = compute_bounds(*sample)
        yield "Lower bound", _compute_percent(lower > true_difference)
        yield "Upper bound", _compute_percent(upper < true_difference)
        for values, all_scores in zip(sample, population.scores, strict=True):
            lower, upper = compute_bounds(values, rate=defaults.ERROR_RATE / 2)
            mean = all_scores.mean()
            yield "Interval of one policy", _compute_percent((lower > mean) | (upper < mean))
        # Shifted to a true lead of 0, so that every pass is an error.
        lower, upper = compute_bounds(sample[0] - true_difference, sample[1])
        yield "Gate", _measure_gate("score.lower_bound > 0", lower)
        yield "Gate", _measure_gate("score.upper_bound < 0", upper)

    margin = max(1.0, float(np.subtract(*population.scores).std()) / 2)
    for candidate, baseline in (scores, adjust_pair_sequentially(scores, luck)):
        # Worst case: with no margin to reach, a comparison runs until an error or the last game.
        _, outcomes = ConfidenceSequence(candidate - true_difference, baseline).find_stops(
            StoppingRule(1e-9)
        )
        for outcome in ("better", "worse"):
            yield f"Early stop as {outcome}", _compute_percent(outcomes == outcome)
        for true_lead in (margin, -margin):
            _, outcomes = ConfidenceSequence(
                candidate - true_difference + true_lead, baseline
            ).find_stops(StoppingRule(margin))
            yield "Early stop as equivalent", _compute_percent(outcomes == "equivalent")


def measure_width_ratio(population: Population, trial_count: int) -> float:
    """The mean width at 1,000 games over the bootstrap's; the larger of plain and adjusted."""
    scores, luck = population.draw_trials(trial_count, 1_000)
    ratios = []
    for candidate, baseline in filter(None, (scores, adjust_pair(scores, luck))):
        lower, upper = compute_bounds(candidate, baseline)
        bootstrap_widths = np.diff(
            [compute_bootstrap_bounds(deltas) for deltas in candidate - baseline]
        )
        ratios.append(float((upper - lower).mean() / bootstrap_widths.mean()))
    return max(ratios)


def _measure_gate(condition: str, bounds: NDArray[np.float64]) -> float:
    gate = Gate(condition)
    [name] = gate.names
    gate_results = (
        gate.check_metrics({name: None if np.isnan(bound) else bound}) for bound in bounds
    )
    return _compute_percent(np.array([gate_result.passed for gate_result in gate_results]))


def _compute_percent(is_wrong: NDArray[np.bool_]) -> float:
    return 100 * float(is_wrong.mean())


def _create_pairs() -> dict[str, tuple[PolicyLike, PolicyLike, Rules]]:
    standard_rules = Rules()
    return {
        "Two random policies": ("random:seed=1", "random", standard_rules),
        "fair against random": (_FAIR, "random", standard_rules),
        "fair against random, no rise bonus": (_FAIR, "random", Rules(rise_bonus=0)),
        "champion against fair": (_CHAMPION, _FAIR, standard_rules),
        "fair against champion, cap 30": (_FAIR, _CHAMPION, Rules(cap=30)),
        "One move in 100 changed": (_create_perturbed_policy(), _FAIR, standard_rules),
        "Leftmost against rightmost": ("leftmost", _select_rightmost, standard_rules),
    }


def _create_perturbed_policy() -> Callable[[Position], int]:
    base_policy = policy(_FAIR)

    def select_column(position: Position) -> int:
        column = base_policy.decide(position).column
        if zlib.crc32(position.notation.encode()) % 100:
            return column
        return next(
            (other_column for other_column in position.legal_columns if other_column != column),
            column,
        )

    return select_column


def _select_rightmost(position: Position) -> int:
    return position.legal_columns[-1]
