"""Play policies on the same seeds, and store their games."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict, Unpack

import numpy as np

from drop7 import defaults
from drop7.analysis.luck import measure_luck
from drop7.arena.comparison import Comparison
from drop7.arena.early_stopping import EarlyStop, StoppingMonitor
from drop7.arena.history import Section, record_run
from drop7.arena.luck_key import compute_luck_key, get_luck_evaluator
from drop7.arena.registration import RegisteredPolicy, register_policies
from drop7.arena.results import Run, RunAccumulator
from drop7.arena.store import GameRecord, Store
from drop7.errors import Drop7Error
from drop7.game import GameResult, Rules
from drop7.game.modes import SEQUENCE
from drop7.game.seeds import make_seed_range
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.scheduler import Job, run_jobs
from drop7.parallel.threads import resolve_thread_count, run_interruptibly
from drop7.policies import Policy
from drop7.policies.compiled import CompiledPolicy
from drop7.policies.registry import PolicyLike, resolve_policies
from drop7.stats.moments import compute_standard_error
from drop7.stats.sequential import StoppingRule

MAX_GAMES = 10_000_000
_REPORT_INTERVAL_SECONDS = 0.25
_EMPTY_GAME = GameResult(1, 0, "", 0, 0, 0, 0, 0, "cap")


@dataclass(frozen=True)
class Progress:
    """The progress of a run or a comparison.

    `mean` and `error` describe the first policy's scores so far, minus the baseline's if `paired`.
    They are biased until the run ends, because short games finish first.
    """

    done: int
    total: int
    seconds_left: float | None
    paired: bool
    mean: float | None
    error: float | None


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `run` and `compare`, documented in `play_runs`."""

    games: int | None
    seed: int
    rules: Rules | None
    luck: bool
    resume: bool
    threads: int | None
    store: Store | str | os.PathLike[str] | None
    executor: Executor | None
    progress: Callable[[Progress], None] | None


def run(policy: PolicyLike, **options: Unpack[RunOptions]) -> Run:
    """Play games with one policy: `run("fair:depth=2", games=500)`.

    The options are games, seed, rules, luck, resume, threads, store, executor and progress.
    """
    [result] = play_runs([policy], **options)
    record_run(result.store, [Section(result)])
    return result


def compare(
    *policy_likes: PolicyLike,
    margin: float | None = None,
    alpha: float = defaults.ERROR_RATE,
    beta: float = defaults.ERROR_RATE,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Play the same seeds with each policy; the last is the baseline: `compare("cvar", "fair")`.

    The options are games, seed, rules, luck, resume, threads, store, executor and progress.
    With a `margin` in points it stops early, and `games` is the maximum game count.
    `StoppingRule` documents `alpha` and `beta`.
    """
    if len(policy_likes) < 2:
        raise Drop7Error(
            f"a comparison needs two policies or more (the last is the baseline), "
            f"got {len(policy_likes)}"
        )
    stopping = None if margin is None else StoppingRule(margin, alpha, beta)
    if not stopping and not alpha == beta == defaults.ERROR_RATE:
        raise Drop7Error(
            f"alpha={alpha!r} and beta={beta!r} apply only to early stopping: give a margin too"
        )
    result = Comparison(play_runs(policy_likes, stopping=stopping, **options), stopping)
    record_run(result.runs[0].store, [Section(result)])
    return result


def play_runs(
    policy_likes: Sequence[PolicyLike],
    *,
    games: int | None = None,
    seed: int = defaults.SEED,
    rules: Rules | None = None,
    luck: bool = True,
    resume: bool = False,
    threads: int | None = None,
    store: Store | str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: Callable[[Progress], None] | None = None,
    stopping: StoppingRule | None = None,
) -> list[Run]:
    """Play or load the games of each policy, and return one `Run` for each.

    Args:
        policy_likes: Policies in any form, or all of them already registered in `store`.
        games: The game count per policy. Game i has the seed `seed + i`. Defaults to 100, to
            10,000 with `stopping`, and to 1 in Sequence, which allows no more.
        rules: Defaults to the rules of the `Policy` objects given, or else to `Rules()`.
        luck: Whether to measure luck, which the adjusted statistics require. Sequence has none.
        resume: Whether a user's policy with no `version` reuses the games of its latest run. This
            asserts that it is unchanged. Other policies always reuse their stored games.
        threads: Defaults to the core count. With an `executor`, its worker count, which a `Cluster`
            reports itself.
        store: Defaults to `get_default_path()`. ":memory:" selects a temporary store.
        executor: Runs the games instead of a thread pool.
        progress: Called a few times a second while games are played.
        stopping: Ends the runs once every policy meets this rule against the last policy.
    """
    worker_count = resolve_thread_count(threads, executor)
    registered_policies = [
        policy_like for policy_like in policy_likes if isinstance(policy_like, RegisteredPolicy)
    ]
    unregistered_policies = [] if registered_policies else resolve_policies(policy_likes, rules)
    rules = (
        registered_policies[0].policy if registered_policies else unregistered_policies[0]
    ).rules
    seeds = _make_seeds(seed, games, rules, stopping)
    store = store if isinstance(store, Store) else Store(store)
    registered_policies += register_policies(unregistered_policies, store, resume=resume)
    luck_digest = compute_luck_key(rules) if luck and rules.mode != SEQUENCE else None
    # A policy named twice plays once.
    policies_by_id = {registration.policy_id: registration for registration in registered_policies}
    arms = {
        policy_id: _Arm(registration, seeds, store, luck_digest)
        for policy_id, registration in policies_by_id.items()
    }

    first_arm, last_arm = (
        arms[registered_policies[0].policy_id],
        arms[registered_policies[-1].policy_id],
    )
    reporter = _ProgressReporter(
        progress,
        worker_count,
        first_arm.accumulator,
        last_arm.accumulator if len(registered_policies) > 1 else None,
    )
    jobs = [job for arm in arms.values() for job in arm.create_jobs()]
    for arm in arms.values():
        run_interruptibly(arm.warm_up)
    accumulators = [
        arms[registration.policy_id].accumulator for registration in registered_policies
    ]
    monitor = StoppingMonitor(stopping, accumulators, luck) if stopping else None

    def on_update() -> None:
        reporter.report_progress(jobs)
        if monitor:
            monitor.check_stopping_rule()

    try:
        run_jobs(jobs, worker_count, executor, on_update=on_update)
    except EarlyStop:
        pass
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("Finished games are stored. Repeat the call with resume=True to resume.")
        raise
    game_count = (monitor.find_stopping_point() if monitor else None) or len(seeds)
    return [
        arms[registration.policy_id].to_run(registration.name, game_count)
        for registration in registered_policies
    ]


def _make_seeds(seed: int, games: int | None, rules: Rules, stopping: StoppingRule | None) -> range:
    if rules.mode == SEQUENCE:
        # Repeats of one game would be counted as independent samples.
        if stopping or games not in (None, 1):
            argument = "a margin" if stopping else f"games={games!r}"
            raise Drop7Error(f"mode 'sequence' has only one game, so {argument} does not apply")
        games = 1
    elif games is None:
        games = defaults.GAME_COUNT_WITH_MARGIN if stopping else defaults.GAME_COUNT
    return make_seed_range(seed, games, MAX_GAMES)


class _Arm:
    """One policy's stored games, and the jobs that compute the missing games and luck."""

    def __init__(
        self,
        registered_policy: RegisteredPolicy,
        seeds: range,
        store: Store,
        luck_digest: str | None,
    ) -> None:
        self.policy, self.policy_id = registered_policy.policy, registered_policy.policy_id
        self.seeds, self.store, self.luck_digest = seeds, store, luck_digest
        self.accumulator = RunAccumulator.from_store(store, self.policy_id, seeds, luck_digest)
        self.unplayed = self.accumulator.moves == 0
        self.unmeasured = (
            ~self.unplayed & np.isnan(self.accumulator.luck) & (luck_digest is not None)
        )

    def warm_up(self, _: CancellationToken) -> None:
        """Compile the kernels before the workers start, so that game timings exclude it."""
        if self.unplayed.any():
            self.policy.warm_up(decisions=False)
        if self.luck_digest and (self.unplayed.any() or self.unmeasured.any()):
            _add_luck(self.policy.rules, [GameRecord(_EMPTY_GAME, 0)], None)

    def create_jobs(self) -> list[Job[Any, GameRecord]]:
        def on_results(_: int, batch: list[GameRecord]) -> None:
            self.store.add_games(self.policy_id, batch, self.luck_digest)
            for record in batch:
                self.accumulator.add_record(record)

        seeds = (
            seed for seed, is_unplayed in zip(self.seeds, self.unplayed, strict=True) if is_unplayed
        )
        stored_games = self.store.iter_games(self.policy_id, self.seeds)
        unmeasured_records = (
            record
            for record in stored_games
            if self.unmeasured[record.game.seed - self.seeds.start]
        )
        play_batch = partial(_play_games, self.policy, self.luck_digest is not None)
        may_fail = not isinstance(self.policy, CompiledPolicy)
        unplayed_indices, unmeasured_indices = (
            np.flatnonzero(self.unplayed),
            np.flatnonzero(self.unmeasured),
        )
        return [
            Job(
                play_batch,
                seeds,
                len(unplayed_indices),
                on_results,
                one_item_per_call=may_fail,
                priorities=unplayed_indices,
            ),
            Job(
                partial(_add_luck, self.policy.rules),
                unmeasured_records,
                len(unmeasured_indices),
                on_results,
                priorities=unmeasured_indices,
            ),
        ]

    def to_run(self, spec: str, game_count: int) -> Run:
        played_count, accumulator = int(self.unplayed[:game_count].sum()), self.accumulator
        if game_count < len(self.seeds):
            accumulator = RunAccumulator.from_store(
                self.store, self.policy_id, self.seeds[:game_count], self.luck_digest
            )
        return Run(spec, self.policy.rules, accumulator, played_count, self.store, self.policy_id)


def _play_games(
    policy: Policy, luck: bool, seeds: list[int], cancellation: CancellationToken | None
) -> list[GameRecord]:
    # CPU time is steady on a busy machine, but misses what other threads and processes do.
    timer = time.thread_time_ns if isinstance(policy, CompiledPolicy) else time.perf_counter_ns
    with policy.get_thread_lock():  # acquired first, so that the timing excludes the wait
        start_time = timer()
        games = policy.play(seeds, cancellation)
        nanoseconds_per_move = (timer() - start_time) / sum(game.moves for game in games)
    batch = [GameRecord(game, round(nanoseconds_per_move * game.moves)) for game in games]
    # Not cancellable, so that an interrupt does not discard finished games.
    return _add_luck(policy.rules, batch, None) if luck else batch


def _add_luck(
    rules: Rules, batch: list[GameRecord], cancellation: CancellationToken | None
) -> list[GameRecord]:
    totals = measure_luck(
        [record.game for record in batch],
        cancellation,
        rules=rules,
        evaluator=get_luck_evaluator(rules),
    )
    return [record._replace(luck=luck) for record, luck in zip(batch, totals, strict=True)]


class _ProgressReporter:
    """Calls the progress callback, rate-limited to 2% of the elapsed time."""

    def __init__(
        self,
        callback: Callable[[Progress], None] | None,
        worker_count: int,
        candidate: RunAccumulator,
        baseline: RunAccumulator | None,
    ) -> None:
        self.callback, self.worker_count = callback, worker_count
        self.candidate, self.baseline = candidate, baseline
        self.next_report_time = 0.0

    def report_progress(self, jobs: Sequence[Job[Any, GameRecord]]) -> None:
        finished_count, total = sum(job.finished for job in jobs), sum(job.count for job in jobs)
        start_time = time.monotonic()
        if (
            self.callback is None
            or not total
            or (start_time < self.next_report_time and finished_count < total)
        ):
            return
        scores, is_finished = self.candidate.scores, self.candidate.moves > 0
        if self.baseline:
            scores, is_finished = (
                scores - self.baseline.scores,
                is_finished & (self.baseline.moves > 0),
            )
        scores = scores[is_finished]
        job_estimates = [job.seconds_left for job in jobs]
        remaining_seconds = (
            None if None in job_estimates else sum(filter(None, job_estimates)) / self.worker_count
        )
        mean = float(scores.mean()) if len(scores) else None
        paired = self.baseline is not None
        self.callback(
            Progress(
                finished_count,
                total,
                remaining_seconds,
                paired,
                mean,
                compute_standard_error(scores),
            )
        )
        self.next_report_time = start_time + max(
            _REPORT_INTERVAL_SECONDS, 50 * (time.monotonic() - start_time)
        )
