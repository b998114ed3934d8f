"""Whether an experiment is the first to use its seeds.

Two executions are the same experiment if they have the same design and their arms play the same
games. Source code cannot decide that: a rename changes no move, and a data file changes many.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from drop7.arena.store import SeedUsage, Store
from drop7.game import Rules
from drop7.jit.source_digest import compute_digest
from drop7.studies.stage import Stage


class _Execution(NamedTuple):
    key: str
    """The key of its rows in the table `readings`."""
    policy_ids: Sequence[int]


class SeedUsageTracker:
    """Records the seeds of one execution, whose arms have `policy_ids` in `store`."""

    def __init__(
        self,
        store: Store,
        policy_ids: Mapping[str, int],
        stages: Sequence[Stage],
        rules: Rules,
        luck: bool,
    ) -> None:
        self._store, self._policy_ids = store, policy_ids
        self._has_mismatch = False
        self._design = _format_design(stages, rules, luck)
        prefix = f"{compute_digest(self._design)}:"
        self._key = prefix + json.dumps(list(policy_ids.values()))
        keys = store.list_experiment_keys(stages[0].seeds)
        executions = [
            *self._list_bare_executions(keys),
            *(
                _Execution(key, json.loads(key[len(prefix) :]))
                for key in keys
                if key.startswith(prefix)
            ),
        ]
        self._candidates = [
            execution for execution in executions if len(execution.policy_ids) == len(policy_ids)
        ]

    def record_stage(self, experiment_name: str, stage: Stage) -> SeedUsage:
        """Record that `stage` is about to be played, and return the earlier usage of its seeds."""
        return self._store.record_seed_usage(self._key, experiment_name, stage.name, stage.seeds)

    def find_first_usage(self, stage: Stage, arm_names: Sequence[str]) -> SeedUsage | None:
        """After `stage` is played, return the seed usage that the first equal execution saw."""
        usages, remaining_executions = [], []
        for execution in self._candidates:
            usage = self._store.find_seed_usage(execution.key, stage.seeds)
            if usage is None:  # it ended before this stage
                continue
            earlier_ids = dict(zip(self._policy_ids, execution.policy_ids, strict=True))
            counts = [
                self._store.count_equal_games(
                    earlier_ids[name], self._policy_ids[name], stage.seeds
                )
                for name in arm_names
            ]
            if any(equal_count < common_count for equal_count, common_count in counts):
                self._has_mismatch = True
            elif any(common_count for _, common_count in counts):
                remaining_executions.append(execution)
                usages.append((usage, all(equal_count == stage.games for equal_count, _ in counts)))
        self._candidates = remaining_executions
        # An interrupted execution is weak evidence, and is not enough once a candidate was tuned.
        return next(
            (
                first_usage
                for first_usage, is_complete in usages
                if is_complete or not self._has_mismatch
            ),
            None,
        )

    def _list_bare_executions(self, keys: Sequence[str]) -> Iterator[_Execution]:
        """Yield the executions stored by drop7 0.1, whose key hashes arms and design together."""
        if all(":" in key for key in keys):
            return
        for _, _, document in self._store.list_runs():
            for section in json.loads(document)["sections"][:1]:
                policy_ids = [policy_id for _, policy_id in section["arms"]]
                digests = [self._store.get_policy_digest(policy_id) for policy_id in policy_ids]
                if (key := compute_digest(digests, _Verbatim(self._design))) in keys:
                    yield _Execution(key, policy_ids)


class _Verbatim(str):
    def __repr__(self) -> str:
        return str.__str__(self)


def _format_design(stages: Sequence[Stage], rules: Rules, luck: bool) -> str:
    """A stored format, so independent of `repr`. It omits names and the time limit."""
    parts = []
    for stage in stages:
        conditions = ", ".join(repr(condition.text) for condition in stage.gate.conditions)
        parts.append(f"({stage.seeds!r}, Gate({conditions}), {stage.keep!r})")
    arguments = ", ".join(f"{name}={value!r}" for name, value in rules.to_dict().items())
    return f"([{', '.join(parts)}], Rules({arguments}), {luck})"
