"""The rollout veto against the fair search at depth 4: the four experiments that played games."""

import math
from collections.abc import Iterator
from statistics import fmean

from drop7.analysis.positions import Analysis, analyze_all
from drop7.arena import Run
from drop7.arena.switches import iter_decisions
from drop7.game import Position, Rules
from drop7.policies.veto.analysis import VetoAnalysis
from drop7.policies.veto.policy import Veto
from drop7.studies.context import Lab
from drop7.studies.experiment import Experiment, conduct
from drop7.studies.gates import Gate
from drop7.studies.published import veto_figures as figures
from drop7.studies.published.report import PublishedMetric, Report, iter_published_metrics
from drop7.studies.results import CandidateResult
from drop7.studies.stage import Stage

# The published counts of failures are those of the veto without compression.
UNCOMPRESSED_VETO = "veto:compress=false"
EARLY_RULES = Rules(7_000, 1_000)
PILOT_SEED = 0x3DED0000

_ARMS = {"veto": UNCOMPRESSED_VETO, "depth 4": "fair"}

# The published run estimated the protocol's 72 games on four workers as 18 times the slower game.
_RUNTIME_CONDITIONS = [f"18 * {arm}.seconds_per_game <= 2700" for arm in ("candidate", "baseline")]
_RUNTIME_NOTE = (
    "The runtime gate is judged on this machine's CPU time, so it is not compared. "
    "It failed in the published run."
)
PILOT = Experiment(
    _ARMS,
    [Stage("runtime", PILOT_SEED, 1, Gate(*_RUNTIME_CONDITIONS))],
    EARLY_RULES,
    name="veto-pilot",
)
COMPRESSION = Experiment(
    {"compressed": "veto", "plain": UNCOMPRESSED_VETO},
    [Stage("runtime", PILOT_SEED, 1, Gate(_RUNTIME_CONDITIONS[0]))],
    EARLY_RULES,
    name="veto-compression",
)

_IMPROVEMENT_CONDITIONS = (
    "score.mean > 0",
    "moves.mean > 0",
    "candidate.lower_half_score >= 0.9 * baseline.lower_half_score",
    "candidate.lower_half_moves >= 0.9 * baseline.lower_half_moves",
    "candidate.clears_per_move > baseline.clears_per_move",
)
_LEAVE_ONE_OUT_CONDITION = "pairs.positive_leaving_one_out >= 3"
_EXTENSION_GATE = Gate(
    *_IMPROVEMENT_CONDITIONS,
    "candidate.reveals_per_move > baseline.reveals_per_move",
    _LEAVE_ONE_OUT_CONDITION,
    "pairs.joint_wins_after_first >= 2",
)
QUALITY = Experiment(
    _ARMS,
    [Stage("quality extension", PILOT_SEED, 4, _EXTENSION_GATE)],
    EARLY_RULES,
    name="veto-quality",
)
PROTOCOL = Experiment(
    _ARMS,
    [
        Stage(
            "original stage 1",
            PILOT_SEED,
            4,
            Gate(*_IMPROVEMENT_CONDITIONS, _LEAVE_ONE_OUT_CONDITION),
        ),
        Stage("original stage 2", 0x3DEE0000, 8, Gate(*_IMPROVEMENT_CONDITIONS)),
        Stage("original stage 3", 0x3EBB0000, 8, Gate(*_IMPROVEMENT_CONDITIONS)),
        Stage("original stage 4", 0x3EBC0000, 16, Gate(*_IMPROVEMENT_CONDITIONS)),
    ],
    EARLY_RULES,
    name="veto-protocol",
)

_RETEST_GATE = Gate(
    "score.mean > 0",
    "score.bootstrap_lower_bound > 0",
    "moves.mean > 0",
    "score.wins >= 20",
    "candidate.clears_per_move >= baseline.clears_per_move",
    "candidate.reveals_per_move >= baseline.reveals_per_move",
)
RETEST = Experiment(
    {"veto": UNCOMPRESSED_VETO, "narrow band": "veto:band=7000", "depth 4": "fair"},
    [Stage("retest", 0xA51E0000, 32, _RETEST_GATE)],
    Rules(17_000, 600),
    bootstrap=(0xA51E5EED, 0xA51E6EED),
    name="veto-retest",
)


def reproduce_pilot(report: Report, lab: Lab) -> None:
    result = report.add_experiment(conduct(PILOT, lab))
    [game] = result.statistics.candidate.games
    report.figures += [
        *iter_published_metrics(result, figures.PILOT),
        PublishedMetric("veto: clears", game.clears, "569"),
        PublishedMetric("veto: reveals", game.reveals, "329"),
        *_iter_override_metrics(result.statistics.candidate, lab),
        PublishedMetric("seconds of both games", _sum_seconds(result), "852", checked=False),
    ]
    report.notes.append(_RUNTIME_NOTE)


def analyze_routed_positions(run: Run, lab: Lab) -> list[tuple[Analysis, int]]:
    """Return the default policy's analysis and the played column at each routed position."""
    veto, analyses = Veto(run.rules), []
    moves: list[tuple[Position, int]] = [
        move
        for game in run.games
        for move in iter_decisions(game, run.rules)
        if veto.is_routed(move[0])
    ]

    def on_analysis(analysis: Analysis) -> None:
        analyses.append(analysis)
        lab.progress("positions searched", len(analyses), len(moves))

    analyze_all(
        [position for position, _ in moves], on_analysis, veto.default_policy, threads=lab.threads
    )
    return [
        (analysis, played_column)
        for analysis, (_, played_column) in zip(analyses, moves, strict=True)
    ]


def _iter_override_metrics(run: Run, lab: Lab) -> Iterator[PublishedMetric]:
    veto = Veto(run.rules)
    gains = [
        _compute_gains(
            veto.trial(default_analysis.position, default_analysis.decision, threads=lab.threads)
        )
        for default_analysis, played_column in analyze_routed_positions(run, lab)
        if played_column != default_analysis.column
    ]
    for i, (name, value) in enumerate(figures.PILOT_OVERRIDES.items()):
        mean = fmean(gain[i] for gain in gains) if gains else None
        yield PublishedMetric(f"overrides: {name}", mean, value)


def _compute_gains(analysis: VetoAnalysis) -> tuple[float, ...]:
    override_column, default_column = analysis.column, analysis.default.column
    override, default, values = (
        analysis.rollouts[override_column],
        analysis.rollouts[default_column],
        analysis.default.values,
    )
    return (
        override.bound or 0,
        override.mean_clears - default.mean_clears,
        (values[default_column] or 0) - (values[override_column] or 0),
        override.survivals - default.survivals,
    )


def reproduce_compression(report: Report, lab: Lab) -> None:
    result = report.add_experiment(conduct(COMPRESSION, lab))
    compressed_run, uncompressed_run = result.statistics.candidate, result.statistics.baseline
    skipped_count = (
        uncompressed_run.counters["columns_rolled_out"]
        - compressed_run.counters["columns_rolled_out"]
    )
    equal_count = sum(
        compressed_column == uncompressed_column
        for compressed_column, uncompressed_column in zip(
            compressed_run.games[0].columns, uncompressed_run.games[0].columns, strict=False
        )
    )
    report.figures += [
        *iter_published_metrics(result, figures.COMPRESSION),
        PublishedMetric("columns skipped", skipped_count, "120"),
        PublishedMetric("moves that are the same", equal_count, "250"),
        PublishedMetric("seconds of both games", _sum_seconds(result), "1,281", checked=False),
    ]
    report.notes.append(_RUNTIME_NOTE)


def _sum_seconds(result: CandidateResult) -> float:
    runs = result.statistics.candidate, result.statistics.baseline
    return sum(run.seconds_per_move * run.mean_moves for run in runs)


def reproduce_quality(report: Report, lab: Lab) -> None:
    result = report.add_experiment(conduct(QUALITY, lab))
    report.add_experiment(conduct(PROTOCOL, lab))
    statistics = result.statistics
    candidate_score, baseline_score = (
        statistics[f"{arm}.lower_half_score"] for arm in ("candidate", "baseline")
    )
    # The published value is truncated: 70,333 / 79,575.5 is 88.385%.
    ratio = (
        candidate_score
        and baseline_score
        and math.floor(1e4 * candidate_score / baseline_score) / 1e4
    )
    report.figures += [
        _compare_games("veto", statistics.candidate, figures.QUALITY_VETO_GAMES),
        _compare_games("depth 4", statistics.baseline, figures.QUALITY_FAIR_GAMES),
        *iter_published_metrics(result, figures.QUALITY),
        PublishedMetric("lower half score, as a share rounded down", ratio, "88.38%"),
        PublishedMetric(
            "gate: conditions failed", len(_EXTENSION_GATE.conditions) - result.verdict.met, "2"
        ),
    ]
    report.notes.append(
        "The published run of the original protocol was stopped by its runtime gate. "
        "Its first stage has the same games as the extension."
    )


def reproduce_retest(report: Report, lab: Lab) -> None:
    experiment_result = conduct(RETEST, lab)
    report.add_experiment(experiment_result)
    wide_result, narrow_result = experiment_result.results
    veto, fair = wide_result.statistics.candidate, wide_result.statistics.baseline
    total_difference = float(wide_result.statistics.score.deltas.sum())
    overrides = veto.counters["overrides"]
    pairs = zip(veto.games, narrow_result.statistics.candidate.games, strict=True)
    report.figures += [
        _compare_games("veto", veto, figures.RETEST_VETO_GAMES),
        _compare_games("depth 4", fair, figures.RETEST_FAIR_GAMES),
        *iter_published_metrics(wide_result, figures.RETEST),
        PublishedMetric("veto: decisions", int(veto.moves.sum()), "2,763"),
        PublishedMetric(
            "veto: points for an override",
            total_difference / overrides if overrides else None,
            "-21,887",
        ),
        PublishedMetric("gate: conditions met", wide_result.verdict.met, "0"),
        *iter_published_metrics(narrow_result, figures.NARROW_BAND),
        _compare_games(
            "narrow band", narrow_result.statistics.candidate, figures.NARROW_BAND_GAMES
        ),
        PublishedMetric(
            "narrow band: games unchanged",
            sum(first_game.columns == second_game.columns for first_game, second_game in pairs),
            "29",
        ),
    ]


def _compare_games(arm: str, run: Run, expected_games: list[tuple[int, ...]]) -> PublishedMetric:
    """Count the games of `run` that equal `expected_games`, in the format of `figures.Games`."""
    equal_count = 0
    for game, expected in zip(run.games, expected_games, strict=True):
        actual = game.score, game.moves, game.counters.get("routed"), game.counters.get("overrides")
        equal_count += actual[: len(expected)] == expected
    return PublishedMetric(f"{arm}: games as published", equal_count, str(len(expected_games)))
