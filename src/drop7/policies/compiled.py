"""The base class of policies that run in compiled code, with one kernel for each thread."""

import threading
import weakref
from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from drop7.errors import Drop7Error, KernelError
from drop7.game import GameResult, Position
from drop7.game.modes import SEQUENCE
from drop7.game.move import State
from drop7.game.position import to_state
from drop7.parallel.cancellation import CancellationToken
from drop7.policies.base import Decision, Policy, make_one_hot_decision, to_column_values
from drop7.policies.games import bind_select_action, play_games

MAX_NODES = 2e10  # a few minutes of one core
_NODES_PER_SECOND = 5e7
# Each kernel holds megabytes, and a parameter sweep may have a thousand policies.
_MAX_KERNELS_PER_THREAD = 16
_THREAD_STATE = threading.local()

_WARM_UP_POSITION = "0000000000000000000000000000000000000000008888888", 4, 5


class CompiledPolicy(Policy):
    """A policy whose games run in compiled code, with one `PolicyKernel` for each thread.

    A kernel that has an array `values` writes the value of each column to it.
    """

    @property
    def estimated_node_count(self) -> float:
        """The cost of a decision, as the leaf count of a fair search of equal duration."""
        return 1.0

    @abstractmethod
    def create_kernel(self) -> Any:
        """Return a `PolicyKernel` with its own scratch space."""

    @property
    def thread_kernel(self) -> Any:
        """The calling thread's kernel. Beyond `_MAX_KERNELS_PER_THREAD`, the oldest is evicted."""
        if not hasattr(self._local, "kernel"):
            self._local.kernel = self.create_kernel()
            self._local.select_action = None
            owners = vars(_THREAD_STATE).setdefault("owners", deque())
            owners.append(weakref.ref(self._local))
            if len(owners) > _MAX_KERNELS_PER_THREAD and (oldest_owner := owners.popleft()()):
                del oldest_owner.kernel, oldest_owner.select_action
        return self._local.kernel

    def decide(
        self, position: Position, *, threads: int = 1, cancellation: CancellationToken | None = None
    ) -> Decision:
        try:
            return super().decide(position, threads=threads, cancellation=cancellation)
        except KernelError as error:
            raise self._diagnose_kernel_error(position) or error from None

    def _diagnose_kernel_error(self, position: Position) -> Drop7Error | None:
        """Repeat a failed decision on the calling thread, whose kernel then records the cause."""
        with suppress(KernelError):
            self._compute_decision(position, 1, CancellationToken())
        return self.make_kernel_error(position)

    def make_kernel_error(self, position: Position) -> Drop7Error | None:
        """Return the cause of this thread's last `KernelError`, if this policy raised it."""
        return None

    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision:
        kernel = self.thread_kernel
        column = self._select_action(to_state(position), threads, cancellation)
        if not hasattr(kernel, "values"):
            return make_one_hot_decision(position, column)
        values = to_column_values(position, kernel.values)
        pruned_columns = tuple(
            column_index
            for column_index in self.get_pruned_columns(kernel)
            if values[column_index] is not None
        )
        return Decision(column, values, pruned=pruned_columns)

    def get_pruned_columns(self, kernel: Any, /) -> Iterable[int]:
        """Return the columns that `kernel` pruned in its last decision, in ascending order."""
        return ()

    def _select_action(self, state: State, threads: int, cancellation: CancellationToken) -> int:
        kernel = self.thread_kernel
        if self._local.select_action is None:
            self._local.select_action = bind_select_action(kernel, state, cancellation.flag)
        column: int = self._local.select_action(state, cancellation.flag)
        return column

    def _play_seeds(
        self, seeds: Sequence[int], cancellation: CancellationToken
    ) -> list[GameResult]:
        if self.rules.mode == SEQUENCE:  # the compiled loop plays only seeded discs
            return super()._play_seeds(seeds, cancellation)
        try:
            return play_games(
                self.thread_kernel, seeds, self.rules, self.get_counters, cancellation
            )
        except KernelError:  # replay move by move, to report the seed and the position
            return super()._play_seeds(seeds, cancellation)

    def warm_up(self, *, games: bool = True, decisions: bool = True) -> None:
        cancelled_token = CancellationToken()
        cancelled_token.cancel()
        if games and self.rules.mode == SEQUENCE:
            decisions = True
        elif games:
            self._play_seeds([], CancellationToken())
        if decisions:
            with suppress(KernelError):  # it recurs in play, where the position is reported
                self._select_action(to_state(Position(*_WARM_UP_POSITION)), 1, cancelled_token)


def check_node_limit(description: str, node_count: float) -> None:
    """Raise `Drop7Error`, naming `description`, if `node_count` exceeds `MAX_NODES`."""
    if node_count > MAX_NODES:
        minutes = node_count / _NODES_PER_SECOND / 60
        duration = f"{minutes / 60:,.0f} hours" if minutes > 120 else f"{minutes:.0f} minutes"
        raise Drop7Error(
            f"{description} would take about {duration} a move ({node_count:.1e} nodes; the limit "
            f"is {MAX_NODES:.0e}): lower the depth or the sample count"
        )
