"""Paired comparison of candidate policies with a baseline."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from drop7 import defaults
from drop7.arena.results import Run, format_heading, make_summary_table
from drop7.display.tables import Renderable, Table, format_count, format_number
from drop7.display.text import escape_line
from drop7.game.modes import SEQUENCE
from drop7.stats.bootstrap import DEFAULT_BOOTSTRAP_SEED
from drop7.stats.control_variates import ScorePair, adjust_pair, adjust_pair_sequentially
from drop7.stats.paired import PairedDifferences
from drop7.stats.sequential import ConfidenceSequence, StoppingRule
lazy from drop7.display.plots import render_plots

type BootstrapSeeds = tuple[int, int]
"""The bootstrap's PRNG seeds for scores and for move counts."""

DEFAULT_BOOTSTRAP_SEEDS = DEFAULT_BOOTSTRAP_SEED, DEFAULT_BOOTSTRAP_SEED


class Difference(PairedDifferences):
    """A candidate's scores minus the baseline's. `adjusted` is the luck-adjusted difference.

    With `stopping`, it covers the games up to the stopping point, or all games if there is none.
    """

    def __init__(
        self,
        candidate: Run,
        baseline: Run,
        bootstrap_seeds: BootstrapSeeds = DEFAULT_BOOTSTRAP_SEEDS,
        stopping: StoppingRule | None = None,
    ) -> None:
        self.candidate, self.baseline = candidate, baseline
        stopping_result = (
            self.confidence_sequence.find_stopping_result(stopping) if stopping else None
        )
        game_slice = slice(stopping_result.game_count if stopping_result else None)
        create_paired = partial(PairedDifferences, stopping=stopping)
        super().__init__(
            candidate.scores[game_slice],
            baseline.scores[game_slice],
            bootstrap_seed=bootstrap_seeds[0],
            stopping=stopping,
        )
        self.moves = create_paired(
            candidate.moves[game_slice],
            baseline.moves[game_slice],
            bootstrap_seed=bootstrap_seeds[1],
        )
        self.adjusted: PairedDifferences | None = None
        has_adjusted = (
            candidate.adjusted_scores is not None and baseline.adjusted_scores is not None
        )
        if has_adjusted and (scores := self._adjust_scores(sequentially=stopping is not None)):
            # The policies' coefficients differ, so identical games get unequal adjusted scores.
            self.adjusted = create_paired(
                scores[0][game_slice],
                scores[1][game_slice],
                bootstrap_seed=bootstrap_seeds[0],
                tied=self.deltas == 0,
            )

    @property
    def confidence_sequence(self) -> ConfidenceSequence:
        """The running estimate of the difference, luck-adjusted if luck was measured."""
        unadjusted_scores = self.candidate.scores, self.baseline.scores
        return ConfidenceSequence(*(self._adjust_scores(sequentially=True) or unadjusted_scores))

    def _adjust_scores(self, *, sequentially: bool) -> ScorePair | None:
        candidate, baseline = self.candidate, self.baseline
        if candidate.luck is None or baseline.luck is None:
            return None
        scores = candidate.scores.astype(float), baseline.scores.astype(float)
        adjust = adjust_pair_sequentially if sequentially else adjust_pair
        return adjust(scores, (candidate.luck, baseline.luck))

    def __repr__(self) -> str:
        return self.adjusted_verdict or self.verdict

    @property
    def verdict(self) -> str:
        """A one-sentence conclusion from the unadjusted scores."""
        return self._format_verdict(self, "")

    @property
    def adjusted_verdict(self) -> str | None:
        return (
            self._format_verdict(self.adjusted, " after luck adjustment") if self.adjusted else None
        )

    def to_dict(self) -> dict[str, Any]:
        adjusted_keys = ("mean", "error", "lower_bound", "upper_bound", "floor", "outcome")
        unadjusted_keys = (
            *adjusted_keys,
            "median",
            "wins",
            "ties",
            "losses",
            "sign_test",
            "verdict",
        )
        return {
            "candidate": self.candidate.policy,
            "baseline": self.baseline.policy,
            "games": len(self.deltas),
            "games_needed": self.games_needed,
            **{name: getattr(self, name) for name in unadjusted_keys},
            "mean_moves": self.moves.mean,
            **{f"adjusted_{name}": getattr(self.adjusted, name, None) for name in adjusted_keys},
            "adjusted_verdict": self.adjusted_verdict,
        }

    @property
    def _censoring_note(self) -> str:
        censored_count = self.candidate.censored + self.baseline.censored
        return (
            f" (with {format_count(censored_count, 'game')} cut short by the cap)"
            if censored_count
            else ""
        )

    def _format_verdict(self, paired: PairedDifferences, qualifier: str) -> str:
        candidate_name, baseline_name = (
            escape_line(self.candidate.policy),
            escape_line(self.baseline.policy),
        )
        games_text = format_count(len(self.deltas), "game")
        conclusion = f"The difference between {candidate_name} and {baseline_name} is unmeasured"
        unit = f"points a game{qualifier}{self._censoring_note}"
        if self.candidate.rules.mode == SEQUENCE:  # one game is the whole population
            return (
                f"{candidate_name} minus {baseline_name} is {paired.mean:+,.0f} points in the one "
                f"game of Sequence{self._censoring_note}."
            )
        if paired.games_needed:
            minimum = paired.games_needed
            return f"{conclusion}: a bound needs at least {minimum} games, not {len(self.deltas)}."
        if paired.lower_bound is None or paired.upper_bound is None:
            return f"{conclusion}: no game scored a point."
        lower = _round_bound(paired.lower_bound, paired, math.floor)
        upper = _round_bound(paired.upper_bound, paired, math.ceil)
        interval = f"from {lower:+,.0f} to {upper:+,.0f} {unit}"
        if paired.outcome in ("better", "worse"):
            conclusion = f"{candidate_name} is {paired.outcome} than {baseline_name}"
        if self.stopping:
            if paired.outcome == "equivalent":
                margin = f"{self.stopping.margin:,.0f} points a game"
                conclusion = f"{candidate_name} is within {margin} of {baseline_name}"
            return (
                f"{conclusion}: {games_text} put the difference at {paired.mean:+,.0f}, {interval}."
            )
        if paired.outcome == "unmeasured":
            return f"{conclusion}: {games_text} put it anywhere {interval}."
        return (
            f"{conclusion}, by {abs(paired.mean):,.0f} {unit}, "
            f"and by at least {min(abs(lower), abs(upper)):,.0f} with 95% confidence."
        )


class Comparison(Renderable):
    """Runs on the same seeds, and the `Difference` of each from the last (the baseline)."""

    def __init__(
        self,
        runs: Sequence[Run],
        stopping: StoppingRule | None = None,
        bootstrap_seeds: BootstrapSeeds = DEFAULT_BOOTSTRAP_SEEDS,
    ) -> None:
        self.runs, self.stopping, self.bootstrap_seeds = tuple(runs), stopping, bootstrap_seeds
        self.differences = tuple(
            Difference(run, runs[-1], bootstrap_seeds, stopping) for run in runs[:-1]
        )

    def to_dict(self, *, lazy: bool = False) -> dict[str, Any]:
        """Return the `--json` document. With `lazy`, each run's "games" is an iterator."""
        return {
            "differences": [difference.to_dict() for difference in self.differences],
            "stopping": asdict(self.stopping) if self.stopping else None,
            "runs": [run.to_dict(lazy=lazy) for run in self.runs],
        }

    def render_blocks(self) -> Sequence[Table | str]:
        return [*self.render_tables(), *map(repr, self.differences)]

    def render_plots(self) -> Iterator[str]:
        return render_plots(self.runs, self.differences, self.stopping)

    def render_tables(self) -> Sequence[Table | str]:
        error_rate = self.stopping.alpha if self.stopping else defaults.ERROR_RATE
        tables = [
            _make_difference_table(difference, 1 - error_rate) for difference in self.differences
        ]
        rule = [str(self.stopping)] if self.stopping else []
        return [format_heading(self.runs), make_summary_table(self.runs), *tables, *rule]


_FLOOR_LABEL = "Detection floor"
_ROWS: dict[str, Callable[[PairedDifferences], str]] = {
    "Mean": lambda paired: format_number(paired.mean, "+,.0f"),
    "Lower bound (one-sided {:g}%)": lambda paired: format_number(paired.lower_bound, "+,.0f"),
    "Upper bound (one-sided {:g}%)": lambda paired: format_number(paired.upper_bound, "+,.0f"),
    _FLOOR_LABEL: lambda paired: format_number(paired.floor),
}


def _round_bound(
    bound: float, paired: PairedDifferences, round_outward: Callable[[float], int]
) -> int:
    """Round `bound` to two significant digits, or more if `paired.error` is smaller."""
    unit: int = 10 ** (len(f"{min(abs(bound) / 10, paired.error or 0):.0f}") - 1)
    return round_outward(bound / unit) * unit


def _make_difference_table(difference: Difference, confidence: float) -> Table:
    columns: dict[str, PairedDifferences] = {"plain": difference}
    if difference.adjusted:
        columns["luck-adjusted"] = difference.adjusted
    blank = [""] * (len(columns) - 1)
    record = f"{difference.wins:,}-{difference.ties:,}-{difference.losses:,}"
    formatters = {
        label: formatter
        for label, formatter in _ROWS.items()
        if label != _FLOOR_LABEL or difference.sign_test is not None
    }
    rows = [
        [f"{difference.candidate.policy} minus {difference.baseline.policy}", *columns],
        *(
            [label.format(100 * confidence), *map(formatter, columns.values())]
            for label, formatter in formatters.items()
        ),
        ["Wins-ties-losses", record, *blank],
    ]
    if (p_value := difference.sign_test) is None:  # undefined under a stopping rule
        return Table(rows)
    p_value_text = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.4f}"
    return Table([*rows, ["Sign test (one-sided)", p_value_text, *blank]])
