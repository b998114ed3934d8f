"""An experiment: arms, rules, and stages that each have their own seeds and gate."""

import math
import time
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import combinations

from drop7.arena import Run
from drop7.arena.comparison import DEFAULT_BOOTSTRAP_SEEDS, BootstrapSeeds
from drop7.arena.history import Section, record_run
from drop7.arena.registration import RegisteredPolicy, register_policies
from drop7.errors import Drop7Error
from drop7.game import STANDARD_RULES, Rules
from drop7.game.modes import SEQUENCE
from drop7.game.seeds import ranges_overlap
from drop7.policies import Policy
from drop7.policies.registry import PolicyLike, resolve_policies
from drop7.studies.cloning import ClonePlan
from drop7.studies.context import Lab
from drop7.studies.gates import Gate
from drop7.studies.metrics import PairedMetrics, list_metric_names, needs_luck
from drop7.studies.results import CandidateResult, ExperimentResult, StageResult
from drop7.studies.seed_usage import SeedUsageTracker
from drop7.studies.stage import Stage


@dataclass(frozen=True)
class Experiment:
    """A preregistered experiment. `arms` maps names to policies, of which the last is the baseline.

    `bootstrap` holds the bootstrap's PRNG seeds for scores and for moves. Without `luck`, luck is
    measured only where a gate needs it. `minutes` is the time limit of one `conduct` call. `clone`
    is trained before the first stage, so that arms can use it.
    """

    arms: Mapping[str, PolicyLike]
    stages: Sequence[Stage]
    rules: Rules = STANDARD_RULES
    bootstrap: BootstrapSeeds = DEFAULT_BOOTSTRAP_SEEDS
    luck: bool = False
    minutes: float | None = None
    name: str = "experiment"
    question: str = ""
    clone: ClonePlan | None = None

    def __post_init__(self) -> None:
        if len(self.arms) < 2 or not self.stages:
            raise Drop7Error(
                "an experiment needs at least two arms (the last is the baseline) and one stage, "
                f"got {len(self.arms)} and {len(self.stages)}"
            )
        if self.rules.mode == SEQUENCE:
            raise Drop7Error("an experiment needs independent games, and mode 'sequence' has one")
        if self.minutes is not None and not self.minutes > 0:
            raise Drop7Error(f"minutes must be above 0, not {self.minutes}")
        seed_ranges = [(f"the stage {stage}", stage.seeds) for stage in self.stages]
        seed_ranges += self.clone.seeds.items() if self.clone else []
        for (first_name, first_seeds), (second_name, second_seeds) in combinations(seed_ranges, 2):
            if ranges_overlap(first_seeds, second_seeds):
                raise Drop7Error(f"{first_name} and {second_name} share seeds")


class _TimeLimitError(Exception):
    pass


def check_gate(gate: Gate, arms: Sequence[Policy]) -> None:
    """Raise if `gate` names a statistic that is undefined for a candidate in `arms`."""
    *candidates, baseline = (arm.get_counters() for arm in arms)
    for candidate in candidates:
        gate.check_names(list_metric_names(candidate, baseline))


def conduct(
    experiment: Experiment, lab: Lab | None = None, *, resume: bool = False
) -> ExperimentResult:
    """Validate `experiment`, then play its stages in order until no candidate remains.

    `resume`, here or on `lab`, has the same meaning as in `drop7.run`.
    """
    deadline = time.monotonic() + 60 * (experiment.minutes or math.inf)
    lab = _copy_with_deadline(lab or Lab(), deadline)
    *candidates, baseline = experiment.arms
    played_stages, pending_stages, cloning, out_of_time = [], list(experiment.stages), None, False
    try:
        if plan := experiment.clone:
            for purpose, seeds in plan.seeds.items():
                lab.store.record_seed_usage(plan.digest, experiment.name, purpose, seeds)
            cloning = plan.execute_plan(lab)
        policies = resolve_policies(list(experiment.arms.values()), experiment.rules)
        for stage in pending_stages:
            check_gate(stage.gate, policies)
        # Once for all stages, so that resuming never mixes in a stage of an older execution.
        registered_policies = register_policies(policies, lab.store, resume=resume or lab.resume)
        arms = dict(zip(experiment.arms, registered_policies, strict=True))
        policy_ids = {name: arm.policy_id for name, arm in arms.items()}
        tracker = SeedUsageTracker(
            lab.store, policy_ids, pending_stages, experiment.rules, experiment.luck
        )

        while pending_stages and candidates:
            if time.monotonic() > deadline:  # before the stage's seeds are recorded as used
                raise _TimeLimitError
            active_arms = {name: arms[name] for name in (*candidates, baseline)}
            played_stages.append(
                _play_stage(experiment, tracker, pending_stages[0], active_arms, lab)
            )
            candidates = list(played_stages[-1].advancing)
            del pending_stages[0]
    except _TimeLimitError:
        out_of_time = True
    passed_candidates = () if out_of_time else tuple(candidates)
    name, question = experiment.name, experiment.question
    result = ExperimentResult(
        name,
        question,
        tuple(played_stages),
        passed_candidates,
        tuple(pending_stages),
        out_of_time,
        cloning,
    )
    sections = [
        Section(played_stage.comparison, played_stage.stage.name, played_stage.render_gates())
        for played_stage in played_stages
    ]
    record_run(lab.store, sections, name, result.render_preamble(), result.format_conclusion())
    return result


def _play_stage(
    experiment: Experiment,
    tracker: SeedUsageTracker,
    stage: Stage,
    arms: Mapping[str, RegisteredPolicy],
    lab: Lab,
) -> StageResult:
    seed_usage = tracker.record_stage(experiment.name, stage)
    luck = experiment.luck or any(map(needs_luck, stage.gate.names))
    runs = lab.play_runs(list(arms.values()), stage.seeds, experiment.rules, luck=luck)
    seed_usage = tracker.find_first_usage(stage, list(arms)) or seed_usage
    *candidates, baseline = arms
    results = []
    for candidate, run in zip(candidates, runs, strict=False):
        statistics = PairedMetrics(run, runs[-1], experiment.bootstrap)
        gate_result = stage.gate.check_metrics(
            statistics, f"{candidate} against {baseline}, {stage.name}"
        )
        results.append(CandidateResult(stage, candidate, baseline, statistics, gate_result))

    passed_candidates = [result for result in results if result.verdict.passed]
    top_results = sorted(
        passed_candidates, key=lambda result: -_get_mean_score(result.statistics.candidate)
    )[: stage.keep]
    advancing_candidates = {result.candidate for result in top_results}
    return StageResult(
        stage,
        tuple(results),
        tuple(name for name in candidates if name in advancing_candidates),
        seed_usage,
    )


def _get_mean_score(run: Run) -> float:
    return run.mean_score if run.adjusted_mean is None else run.adjusted_mean


def _copy_with_deadline(lab: Lab, deadline: float) -> Lab:
    def report_progress(unit: str, completed_count: int, total: int) -> None:
        if completed_count < total and time.monotonic() > deadline:
            raise _TimeLimitError
        lab.progress(unit, completed_count, total)

    limited_lab = copy(lab)
    limited_lab.progress = report_progress
    return limited_lab
