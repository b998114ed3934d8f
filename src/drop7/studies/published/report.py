"""Reproduced metrics compared with their published values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from drop7.display.tables import MISSING, Renderable, Table, format_count
from drop7.studies.gates import GateResult
from drop7.studies.results import CandidateResult, ExperimentResult, format_unplayed_stages
from drop7.studies.stage import Stage


@dataclass(frozen=True)
class PublishedMetric:
    """`actual` must round to the printed text `published`, unless `checked` is false."""

    name: str
    actual: float | None
    published: str
    checked: bool = True

    @property
    def matches(self) -> bool | None:
        if not self.checked:
            return None
        published_decimal = Decimal(self.published.replace(",", "").removesuffix("%"))
        published_value = (
            published_decimal.scaleb(-2) if self.published.endswith("%") else published_decimal
        )
        tolerance = Decimal(5).scaleb(int(published_value.as_tuple().exponent) - 1)
        # Compare the shortest decimal form, so that a tie may have been rounded either way.
        return (
            self.actual is not None
            and abs(Decimal(str(self.actual)) - published_value) <= tolerance
        )

    @property
    def formatted_actual(self) -> str:
        if self.actual is None:
            return MISSING
        digits, _, exponent = self.published.removesuffix("%").partition("e")
        format_type = "e" if exponent else "%" if self.published.endswith("%") else "f"
        return format(self.actual, f",.{len(digits.partition('.')[2])}{format_type}")


def iter_published_metrics(
    result: CandidateResult, published_values: Mapping[str, str]
) -> Iterator[PublishedMetric]:
    """Yield a `PublishedMetric` for each statistic of `result` in `published_values`."""
    for key, value in published_values.items():
        prefix, _, name = key.replace("_", " ").partition(".")
        arm_name = result.baseline if prefix == "baseline" else result.candidate
        label = f"{arm_name}: {name}"
        if prefix in ("score", "moves"):
            label = f"{arm_name}: difference in {prefix}, {name}"
        yield PublishedMetric(label, result.statistics[key], value)


@dataclass(repr=False)
class Report(Renderable):
    """A study's metrics, gate results, unplayed stages and notes."""

    study: str
    figures: list[PublishedMetric] = field(default_factory=list)
    verdicts: list[GateResult] = field(default_factory=list)
    unplayed: list[Stage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_experiment(self, experiment_result: ExperimentResult) -> CandidateResult:
        """Add the gate results and unplayed stages; return the first `CandidateResult`."""
        self.verdicts += [result.verdict for result in experiment_result.results]
        self.unplayed += experiment_result.unplayed
        return experiment_result.results[0]

    @property
    def matches(self) -> bool:
        return all(metric.matches is not False for metric in self.figures)

    def to_dict(self) -> dict[str, Any]:
        return {
            "study": self.study,
            "matches": self.matches,
            "figures": [
                {"study": self.study, "name": metric.name, "ours": metric.actual}
                | {"published": metric.published, "matches": metric.matches}
                for metric in self.figures
            ],
            "gates": [
                {"study": self.study} | gate_result.to_dict() for gate_result in self.verdicts
            ],
            "unplayed": [{"study": self.study, **stage.to_dict()} for stage in self.unplayed],
        }

    def render_blocks(self) -> Sequence[Table | str]:
        match_labels = {True: "yes", False: "NO", None: "not compared"}
        rows = [
            [metric.name, metric.formatted_actual, metric.published, match_labels[metric.matches]]
            for metric in self.figures
        ]
        match_flags = [metric.matches for metric in self.figures if metric.checked]
        return [
            Table([[self.study, "Ours", "Published", "Same"], *rows]),
            *(block for gate_result in self.verdicts for block in gate_result.render_blocks()),
            *format_unplayed_stages(self.unplayed),
            *self.notes,
            f"{self.study}: {sum(map(bool, match_flags))} of "
            f"{format_count(len(match_flags), 'figure')} match.",
        ]
