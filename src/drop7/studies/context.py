"""The execution context of a study."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

from drop7.arena import Progress, Run, Store
from drop7.arena.runner import play_runs
from drop7.game import Rules
from drop7.parallel.scheduler import Job, run_jobs
from drop7.parallel.threads import resolve_thread_count
from drop7.policies import Policy
from drop7.policies.registry import PolicyLike
from drop7.training.clone.labels import Labels, get_label_directory, make_labels


class Lab:
    """The execution context of an experiment: its store, executor and progress callback.

    `progress` receives a unit, such as "games", the finished count and the total count. The other
    parameters are those of `drop7.compare`.
    """

    def __init__(
        self,
        *,
        threads: int | None = None,
        store: Store | str | os.PathLike[str] | None = None,
        executor: Executor | None = None,
        progress: Callable[[str, int, int], None] | None = None,
        resume: bool = False,
    ) -> None:
        self.resume = resume
        self.threads, self.executor = resolve_thread_count(threads), executor
        self._worker_count = threads  # None uses the cluster's thread count
        self.store = store if isinstance(store, Store) else Store(store)
        self.progress = progress or (lambda _unit, _done, _total: None)

    def play_runs(
        self, policies: Sequence[PolicyLike], seeds: range, rules: Rules, *, luck: bool = False
    ) -> list[Run]:
        def on_progress(progress: Progress) -> None:
            self.progress("games", progress.done, progress.total)

        return play_runs(
            policies,
            games=len(seeds),
            seed=seeds.start,
            rules=rules,
            luck=luck,
            resume=self.resume,
            threads=self._worker_count,
            store=self.store,
            executor=self.executor,
            progress=on_progress,
        )

    def run_jobs(self, *jobs: Job[Any, Any]) -> None:
        run_jobs(jobs, self._worker_count, self.executor)

    def make_labels(self, teacher: Policy, seeds: range) -> Labels:
        return make_labels(
            teacher,
            seeds.start,
            len(seeds),
            cache_directory=get_label_directory(self.store),
            thread_count=self._worker_count,
            executor=self.executor,
            on_progress=partial(self.progress, "labelled games"),
        )
