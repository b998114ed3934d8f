"""The statistics of a candidate and a baseline, by the names that gates use."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from drop7.arena import Run
from drop7.arena.comparison import DEFAULT_BOOTSTRAP_SEEDS, BootstrapSeeds, Difference
from drop7.stats.bounds import MIN_GAMES
from drop7.stats.control_variates import MIN_GAMES_TO_ADJUST
from drop7.stats.moments import FloatArray


def _compute_lower_half_mean(values: NDArray[np.integer]) -> float:
    return float(np.sort(values)[: (len(values) + 1) // 2].mean())


_RUN_METRICS: dict[str, Callable[[Run], float | None]] = {
    **{
        name: attrgetter(name)
        for name in (
            *("mean_score", "error", "adjusted_mean", "median_score", "lower_quartile"),
            *("mean_moves", "clears_per_move", "reveals_per_move", "mean_longest_chain"),
            *("censored", "seconds_per_move"),
        )
    },
    "sd": lambda run: run.error and run.error * len(run.seeds) ** 0.5,
    "lower_half_score": lambda run: _compute_lower_half_mean(run.scores),
    "lower_half_moves": lambda run: _compute_lower_half_mean(run.moves),
    "seconds_per_game": lambda run: run.seconds_per_move * run.mean_moves,
}

_DIFFERENCES = ("score", "moves", "adjusted")
_DIFFERENCE_METRICS = (
    *("mean", "error", "median", "sd", "lower_bound", "upper_bound", "floor"),
    *("wins", "ties", "losses", "sign_test_better", "sign_test_worse"),
    *("bootstrap_lower_bound", "bootstrap_upper_bound"),
)

# Each maps the differences in score and in moves to a mask of the pairs to count.
_PAIR_METRICS: dict[str, Callable[[FloatArray, FloatArray], NDArray[np.bool_]]] = {
    "joint_wins": lambda score, moves: (score > 0) & (moves > 0),
    "joint_wins_after_first": lambda score, moves: ((score > 0) & (moves > 0))[1:],
    "positive_leaving_one_out": lambda score, moves: (score.sum() > score) & (moves.sum() > moves),
}


def list_metric_names(
    candidate_counters: Iterable[str], baseline_counters: Iterable[str]
) -> list[str]:
    """Return the name of every statistic of two policies with the given counter names."""
    return [
        *(f"candidate.{name}" for name in (*_RUN_METRICS, *candidate_counters)),
        *(f"baseline.{name}" for name in (*_RUN_METRICS, *baseline_counters)),
        *(f"{prefix}.{name}" for prefix in _DIFFERENCES for name in _DIFFERENCE_METRICS),
        *(f"pairs.{name}" for name in _PAIR_METRICS),
    ]


def needs_luck(name: str) -> bool:
    return "adjusted" in name


def get_min_games(name: str) -> int:
    """The number of games below which the statistic `name` is None."""
    statistic = name.partition(".")[2]
    needs_variance = statistic in ("error", "sd") or statistic.startswith("bootstrap_")
    return max(
        MIN_GAMES if statistic in ("lower_bound", "upper_bound", "floor") else 1,
        MIN_GAMES_TO_ADJUST if needs_luck(name) else 1,
        2 if needs_variance else 1,
    )


class PairedMetrics(Mapping[str, float | None]):
    """The statistics of `candidate` and `baseline` by name, computed on access."""

    def __init__(
        self,
        candidate: Run,
        baseline: Run,
        bootstrap_seeds: BootstrapSeeds = DEFAULT_BOOTSTRAP_SEEDS,
    ) -> None:
        self.candidate, self.baseline, self.bootstrap_seeds = candidate, baseline, bootstrap_seeds
        self.score = Difference(candidate, baseline, bootstrap_seeds)
        self.moves, self.adjusted = self.score.moves, self.score.adjusted
        self._names = list_metric_names(candidate.counters, baseline.counters)

    def __getitem__(self, key: str) -> float | None:
        if key not in self:
            raise KeyError(key)
        prefix, _, name = key.partition(".")
        if prefix == "pairs":
            return int(_PAIR_METRICS[name](self.score.deltas, self.moves.deltas).sum())
        if prefix in _DIFFERENCES:
            return getattr(getattr(self, prefix), name, None)
        run: Run = getattr(self, prefix)
        return _RUN_METRICS[name](run) if name in _RUN_METRICS else run.counters[name]

    def __contains__(self, key: object) -> bool:
        return key in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
