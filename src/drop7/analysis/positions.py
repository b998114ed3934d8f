"""Analyze one position or many with a policy."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from drop7 import defaults
from drop7.display.tables import MISSING, Renderable, Table
from drop7.game import STANDARD_RULES, Position, Rules
from drop7.game.modes import HARDCORE
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.scheduler import Job, run_jobs
from drop7.parallel.threads import resolve_thread_count, run_interruptibly
from drop7.policies import Decision, Policy
from drop7.policies.registry import resolve_policies

_PRUNED_NOTE = "~ marks a column that was pruned before the full depth: its value is less accurate."


@dataclass(frozen=True, repr=False)
class Analysis(Renderable):
    """A policy's decision. Columns are 0-based in its fields and 1-based when it is printed."""

    position: Position
    policy: str
    decision: Decision
    seconds: float
    """The time of the decision alone, without start-up."""
    rules: Rules = STANDARD_RULES

    @property
    def column(self) -> int:
        return self.decision.column

    @property
    def values(self) -> Sequence[float | None]:
        """One value for each column, or None for a full one."""
        return self.decision.values

    def to_dict(self) -> dict[str, Any]:
        """Return the `--json` document."""
        return {
            "position": self.position.notation,
            "policy": self.policy,
            "column": self.column,
            "values": list(self.values),
            "pruned": list(self.decision.pruned),
            "details": {name: list(cells) for name, cells in self.decision.details.items()},
            "seconds": self.seconds,
        } | ({"rules": self.rules.to_dict()} if self.rules.variant else {})

    def render_blocks(self) -> Sequence[Table | str]:
        columns: dict[str, Sequence[object]] = {"Value": self.values, **self.decision.details}
        legal_columns = self.position.legal_columns
        rows = [["Column", *(name[:1].upper() + name[1:] for name in columns)]]
        for column, cells in enumerate(zip(*columns.values(), strict=True)):
            note = " best" if column == self.column else "" if column in legal_columns else " full"
            value, *details = map(_format_cell, cells)
            marker = "~" if column in self.decision.pruned else ""
            rows.append([f"{column + 1}{note}", marker + value, *details])
        choice = f"{self.policy} plays column {self.column + 1}, counting from 1 at the left"
        summary = f"{choice} ({self.seconds * 1e3:,.1f} ms)."
        notes = [_PRUNED_NOTE] if self.decision.pruned else []
        notes += [f"Mode: {self.rules.variant}."] if self.rules.variant else []
        return [str(self.position), Table(rows), *notes, summary]


def analyze(
    position: Position | str,
    policy: str | Policy | None = None,
    *,
    rules: Rules | None = None,
    threads: int | None = None,
) -> Analysis:
    """Evaluate every column of `position` with `policy`. `threads` defaults to the core count.

    The default policy is the champion in Hardcore, and `fair` in the other modes.
    """
    analyses: list[Analysis] = []
    if not isinstance(position, Position):
        default_rules = policy.rules if isinstance(policy, Policy) else STANDARD_RULES
        position = Position.parse(position, mode=(rules or default_rules).mode)
    analyze_all([position], analyses.append, policy, rules=rules, threads=threads)
    return analyses[0]


def analyze_all(
    positions: Sequence[Position],
    on_results: Callable[[Analysis], None],
    policy: str | Policy | None = None,
    *,
    rules: Rules | None = None,
    threads: int | None = None,
) -> None:
    """Pass each position's analysis to `on_results`, in order, as soon as it is ready.

    With at least four positions per thread, positions run in parallel; otherwise each search does.
    """
    worker_count = resolve_thread_count(threads)
    if policy is None:
        policy = defaults.POLICY if (rules or STANDARD_RULES).mode == HARDCORE else "fair"
    [resolved_policy] = resolve_policies([policy], rules)
    for position in positions:
        resolved_policy.rules.check_position(position)
    run_interruptibly(lambda _: resolved_policy.warm_up(games=False))
    parallel_count, search_threads = (
        (worker_count, 1) if len(positions) >= 4 * worker_count else (1, worker_count)
    )
    pending_analyses: dict[int, Analysis] = {}
    next_index = 0

    def deliver_in_order(index: int, batch: list[Analysis]) -> None:
        nonlocal next_index
        pending_analyses.update(enumerate(batch, index))
        while next_index in pending_analyses:
            on_results(pending_analyses.pop(next_index))
            next_index += 1

    job = Job(
        partial(_analyze_batch, resolved_policy, search_threads),
        positions,
        len(positions),
        deliver_in_order,
    )
    run_jobs([job], parallel_count)


def _analyze_batch(
    policy: Policy,
    thread_count: int,
    positions: list[Position],
    cancellation: CancellationToken | None,
) -> list[Analysis]:
    analyses = []
    for position in positions:
        start_time = time.perf_counter()
        decision = policy.decide(position, threads=thread_count, cancellation=cancellation)
        analyses.append(
            Analysis(
                position, policy.spec, decision, time.perf_counter() - start_time, policy.rules
            )
        )
    return analyses


def _format_cell(value: object) -> str:
    if value is None:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format(value, ",.4f" if 0 < abs(value) < 1 else ",.2f")
    if isinstance(value, list | tuple):
        return " ".join(f"{x:,.0f}" if isinstance(x, float) else _format_cell(x) for x in value)
    return str(value)
