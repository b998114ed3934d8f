"""Six cheaper configurations of the veto, evaluated on the routed positions of its pilot game."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

from drop7.analysis.positions import Analysis
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.scheduler import Job
from drop7.parallel.threads import run_interruptibly
from drop7.policies.parameters import parse_spec
from drop7.policies.veto.analysis import VetoAnalysis
from drop7.policies.veto.policy import Veto
from drop7.studies.context import Lab
from drop7.studies.gates import Gate
from drop7.studies.published.report import PublishedMetric, Report
from drop7.studies.published.veto import (
    EARLY_RULES,
    PILOT,
    UNCOMPRESSED_VETO,
    analyze_routed_positions,
)

TEACHERS = {
    "A": "veto:continuation=fair:depth=1",
    "B": "veto:futures=3",
    "C": "veto:futures=5,horizon=15",
    "D": "veto:futures=3,horizon=15",
    "E": "veto:continuation=fair:depth=1,phases=1,phase_continuation=fair:depth=2",
    "F": "veto:continuation=fair:depth=1,phases=15,phase_continuation=fair:depth=2",
}
GATE = Gate("recalled >= 8", "specificity >= 0.95")

# The published run's evaluator used fused multiply-add, and reported rank agreements of 56.90% for
# A and 58.52% for E. These are the values without it.
_COMPARED_METRICS = ("agreement", "recalled", "kept", "rank_agreement")
_PUBLISHED = {
    "A": ("165", "0", "165", "56.85%"),
    "B": ("157", "0", "157", "53.40%"),
    "C": ("160", "0", "160", "57.50%"),
    "D": ("164", "0", "164", "54.50%"),
    "E": ("165", "0", "165", "58.63%"),
    "F": ("166", "2", "164", "60.07%"),
}
_TIE_TOLERANCE = 1e-9


def reproduce_teachers(report: Report, lab: Lab) -> None:
    [run] = lab.play_runs([UNCOMPRESSED_VETO], PILOT.stages[0].seeds, EARLY_RULES)
    default_analyses = [
        default_analysis for default_analysis, _ in analyze_routed_positions(run, lab)
    ]
    reference_analyses = _replay_positions("veto", default_analyses, lab)
    agreements = {
        name: compute_agreement(_replay_positions(spec, default_analyses, lab), reference_analyses)
        for name, spec in TEACHERS.items()
    }

    report.verdicts += [
        GATE.check_metrics(agreements[name], f"Teacher {name}") for name in TEACHERS
    ]
    report.figures += [
        PublishedMetric("routed positions", len(reference_analyses), "179"),
        PublishedMetric("overrides", agreements["A"]["overrides"], "12"),
        PublishedMetric("pairs of columns", agreements["A"]["pairs"], "3,534"),
        *(
            PublishedMetric(f"{name}: {key.replace('_', ' ')}", agreements[name][key], value)
            for name in TEACHERS
            for key, value in zip(_COMPARED_METRICS, _PUBLISHED[name], strict=True)
        ),
        PublishedMetric(
            "eligible teachers", sum(gate_result.passed for gate_result in report.verdicts), "0"
        ),
    ]
    report.notes.append("\n".join(f"{name} is {spec}" for name, spec in TEACHERS.items()))


def compute_agreement(
    analyses: Sequence[VetoAnalysis], reference_analyses: Sequence[VetoAnalysis]
) -> dict[str, float | None]:
    """Compare a teacher's `analyses` with those of the full veto on the same positions."""
    overrides = recalled_count = retained_count = pairs = concordant_pairs = 0
    for actual, reference in zip(analyses, reference_analyses, strict=True):
        is_overridden = reference.column != reference.default.column
        overrides += is_overridden
        recalled_count += is_overridden and actual.column == reference.column
        retained_count += not is_overridden and actual.column == reference.column
        for first_column, second_column in combinations(reference.rollouts, 2):
            if order := _compare_returns(reference, first_column, second_column):
                pairs += 1
                concordant_pairs += _compare_returns(actual, first_column, second_column) == order
    return {
        "overrides": overrides,
        "agreement": recalled_count + retained_count,
        "recalled": recalled_count,
        "kept": retained_count,
        "specificity": retained_count / (len(reference_analyses) - overrides)
        if len(reference_analyses) > overrides
        else None,
        "pairs": pairs,
        "rank_agreement": concordant_pairs / pairs if pairs else None,
    }


def _compare_returns(analysis: VetoAnalysis, first_column: int, second_column: int) -> int:
    difference = (
        analysis.rollouts[first_column].mean_return - analysis.rollouts[second_column].mean_return
    )
    return (difference > _TIE_TOLERANCE) - (difference < -_TIE_TOLERANCE)


def _replay_positions(
    spec: str, default_analyses: Sequence[Analysis], lab: Lab
) -> list[VetoAnalysis]:
    veto = Veto(EARLY_RULES, **parse_spec(spec)[1])
    analyses: dict[int, VetoAnalysis] = {}

    def on_results(index: int, batch: list[VetoAnalysis]) -> None:
        analyses.update(enumerate(batch, index))
        lab.progress("positions replayed", len(analyses), len(default_analyses))

    run_interruptibly(lambda _: veto.warm_up(games=False))
    lab.run_jobs(
        Job(partial(_analyze_positions, veto), default_analyses, len(default_analyses), on_results)
    )
    return [analyses[index] for index in range(len(default_analyses))]


def _analyze_positions(
    veto: Veto, default_analyses: list[Analysis], cancellation: CancellationToken | None
) -> list[VetoAnalysis]:
    return [
        veto.trial(default_analysis.position, default_analysis.decision, cancellation=cancellation)
        for default_analysis in default_analyses
    ]
