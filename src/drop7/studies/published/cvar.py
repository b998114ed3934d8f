"""Root CVaR against the fair search at depth 3, as drop7-bench ran it."""

from functools import partial

from drop7.arena.switches import switch_rate
from drop7.game import Rules
from drop7.studies.context import Lab
from drop7.studies.experiment import Experiment, conduct
from drop7.studies.gates import Gate
from drop7.studies.published.report import PublishedMetric, Report, iter_published_metrics
from drop7.studies.stage import Stage

_GATE = Gate("score.mean > 0", "moves.mean > 0")
SCREEN = Experiment(
    {"cvar": "cvar", "depth 3": "fair:depth=3"},
    [Stage("screen", 0x3E9D0000, 8, _GATE), Stage("confirmation", 0x3E9E0000, 16, _GATE)],
    Rules(7_000, 1_000),
    name="cvar",
)

_PUBLISHED = {
    "candidate.mean_score": "87,112.00",
    "candidate.mean_moves": "61.500",
    "candidate.clears_per_move": "1.730",
    "candidate.reveals_per_move": "0.945",
    "candidate.mean_longest_chain": "5.125",
    "baseline.mean_score": "176,819.75",
    "baseline.mean_moves": "114.125",
    "baseline.clears_per_move": "2.043",
    "baseline.reveals_per_move": "1.141",
    "baseline.mean_longest_chain": "7.875",
    "score.mean": "-89,707.75",
    "score.wins": "1",
    "moves.mean": "-52.625",
    "moves.wins": "1",
}


def reproduce_screen(report: Report, lab: Lab) -> None:
    result = report.add_experiment(conduct(SCREEN, lab))
    switches = switch_rate(
        result.statistics.candidate,
        SCREEN.arms["depth 3"],
        threads=lab.threads,
        progress=partial(lab.progress, "games reviewed"),
    )
    report.figures += [
        *iter_published_metrics(result, _PUBLISHED),
        PublishedMetric("cvar: decisions", switches.decisions, "492"),
        PublishedMetric("cvar: switches from depth 3", switches.switches, "139"),
        PublishedMetric("cvar: switch rate", switches.rate, "28.25%"),
        PublishedMetric("gate: conditions met", result.verdict.met, "0"),
    ]
