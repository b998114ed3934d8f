"""The results of an experiment and of its stages."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from drop7.arena import Comparison, Run
from drop7.arena.store import SeedUsage
from drop7.display.tables import Renderable, Table
from drop7.display.text import escape_line
from drop7.studies.cloning import CloneResult
from drop7.studies.gates import GateResult
from drop7.studies.metrics import PairedMetrics, get_min_games
from drop7.studies.stage import Stage


@dataclass(frozen=True)
class CandidateResult:
    """The statistics and gate result of one candidate in one stage."""

    stage: Stage
    candidate: str
    baseline: str
    statistics: PairedMetrics
    verdict: GateResult


@dataclass(frozen=True)
class StageResult:
    """A played stage. `seed_usage` is the usage of its seeds before this experiment."""

    stage: Stage
    results: tuple[CandidateResult, ...]
    advancing: tuple[str, ...]
    seed_usage: SeedUsage

    @property
    def fresh(self) -> bool:
        return not (self.seed_usage.seeds or self.seed_usage.readers)

    @cached_property
    def comparison(self) -> Comparison:
        """The stage's games, under the names of the arms."""
        runs = [
            _copy_with_name(result.statistics.candidate, result.candidate)
            for result in self.results
        ]
        first_result = self.results[0]
        baseline = _copy_with_name(first_result.statistics.baseline, first_result.baseline)
        return Comparison(
            [*runs, baseline], bootstrap_seeds=first_result.statistics.bootstrap_seeds
        )

    def render_gates(self) -> list[Table | str]:
        """Return a warning if the seeds were reused, the gate tables, and sample size notes."""
        blocks = [
            block
            for result in self.results
            if result.verdict.checks
            for block in result.verdict.render_blocks()
        ]
        blocks += [
            f"{name} needs at least {min_games} games, and the stage has {self.stage.games}, "
            "so a condition on it is not met."
            for name in dict.fromkeys(self.stage.gate.names)
            if (min_games := get_min_games(name)) > self.stage.games
        ]
        played_text = f"the store had games on {self.seed_usage.seeds:,} of them"
        readers_text = f"they had been read by {', '.join(self.seed_usage.readers)}"
        causes = [played_text] * bool(self.seed_usage.seeds) + [readers_text] * bool(
            self.seed_usage.readers
        )
        warning = (
            f"The seeds of the stage {self.stage.name} are NOT FRESH: {', and '.join(causes)}. "
            "If those games shaped a candidate, this stage confirms nothing."
        )
        return blocks if self.fresh else [escape_line(warning), *blocks]

    def to_dict(self) -> dict[str, Any]:
        differences = [difference.to_dict() for difference in self.comparison.differences]
        return self.stage.to_dict() | {
            "rules": self.comparison.runs[0].rules.to_dict(),
            "fresh": self.fresh,
            "earlier": self.seed_usage._asdict(),
            "luck_network": self.comparison.runs[0].luck_network,
            "differences": differences,
            "gates": [result.verdict.to_dict() for result in self.results],
            "going_on": list(self.advancing),
        }


@dataclass(frozen=True, repr=False)
class ExperimentResult(Renderable):
    """The played and unplayed stages, and the candidates that passed every stage."""

    name: str
    question: str
    played_stages: tuple[StageResult, ...]
    passed: tuple[str, ...]
    unplayed: tuple[Stage, ...]
    out_of_time: bool
    cloning: CloneResult | None

    @property
    def results(self) -> tuple[CandidateResult, ...]:
        return tuple(
            result for played_stage in self.played_stages for result in played_stage.results
        )

    def render_preamble(self) -> list[Table | str]:
        return [
            *filter(None, [self.question]),
            *(self.cloning.render_blocks() if self.cloning else []),
        ]

    def format_conclusion(self) -> str:
        conclusion = f"Passed every stage: {'; '.join(self.passed) or 'no candidate'}."
        if self.out_of_time:
            conclusion = "The time limit was reached, so there is no verdict. Its games are kept."
        reused_stages = [
            played_stage.stage.name for played_stage in self.played_stages if not played_stage.fresh
        ]
        warning = [f"Seeds were not fresh in: {', '.join(reused_stages)}."] if reused_stages else []
        return escape_line(" ".join([conclusion, *warning, *format_unplayed_stages(self.unplayed)]))

    def render_blocks(self) -> Sequence[Table | str]:
        blocks = self.render_preamble()
        for played_stage in self.played_stages:
            variant = played_stage.comparison.runs[0].rules.variant
            heading = escape_line(
                f"Stage {played_stage.stage}{f', mode {variant}' if variant else ''}"
            )
            blocks += [
                heading,
                *played_stage.comparison.render_blocks()[1:],
                *played_stage.render_gates(),
            ]
        return [*blocks, self.format_conclusion()]

    def render_plots(self) -> Iterable[str]:
        """Return the plots of the last played stage."""
        return self.played_stages[-1].comparison.render_plots() if self.played_stages else ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "experiment": self.name,
            "passed": list(self.passed),
            "out_of_time": self.out_of_time,
            "clone": self.cloning.to_dict() if self.cloning else None,
            "stages": [played_stage.to_dict() for played_stage in self.played_stages],
            "unplayed": [stage.to_dict() for stage in self.unplayed],
        }


def format_unplayed_stages(stages: Sequence[Stage]) -> list[str]:
    return [f"Left unplayed: {', '.join(map(str, stages))}."] if stages else []


def _copy_with_name(run: Run, name: str) -> Run:
    renamed_run = copy(run)
    renamed_run.policy = name
    return renamed_run
