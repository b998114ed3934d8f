"""The policy `guided`: the fair search, over only the columns that the clone ranks highest."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from drop7.defaults import DEFAULT_WEIGHTS
from drop7.game import STANDARD_RULES, Position, Rules
from drop7.game.board import SIZE, legal_columns
from drop7.game.move import State
from drop7.jit import jit
from drop7.parallel.cancellation import CancellationToken
from drop7.policies.base import Decision
from drop7.policies.clone.policy import Clone, CloneKernel
from drop7.policies.fair import Fair
from drop7.policies.parameters import Parameter
from drop7.search.action_values import NO_VALUE, find_best_column
from drop7.search.kernel import SearchKernel, create_search_kernel


class TopKActions(NamedTuple):
    """An `ActionFilter`: the clone's top `keep` columns for the first `plies` moves, then all."""

    clone: CloneKernel
    keep: int
    plies: int

    @jit
    def select_columns(self, state: State, ply: int) -> int:
        legal_mask = legal_columns(state.board)
        if ply >= self.plies:
            return legal_mask
        selected_mask, column = 0, self.clone.find_best_action(state)
        for _ in range(self.keep):
            selected_mask |= 1 << column
            self.clone.values[column] = NO_VALUE
            column = find_best_column(self.clone.values)
        return selected_mask & legal_mask


class Guided(Fair):
    """The fair search over the clone's top columns. The others get no value."""

    name = "guided"
    keep = Parameter(3, "columns to search in a position", 1, SIZE)
    plies = Parameter(1, "moves, from the first, at which the clone picks the columns", 1, 12)
    weights = Parameter(DEFAULT_WEIGHTS, "a file that 'drop7 train clone' wrote")

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        self.clone = Clone(rules, weights=self.weights)

    @property
    def estimated_node_count(self) -> float:
        return float(
            super().estimated_node_count * (self.keep / SIZE) ** min(self.plies, self.depth)
        )

    def get_identity(self) -> dict[str, Any]:
        return super().get_identity() | self.clone.get_identity()

    def create_kernel(self) -> SearchKernel:
        action_filter = TopKActions(self.clone.create_kernel(), self.keep, self.plies)
        return create_search_kernel(self.create_search(action_filter))

    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision:
        decision = super()._compute_decision(position, threads, cancellation)
        values = tuple(None if value == -math.inf else value for value in decision.values)
        pruned_columns = tuple(
            column for column in position.legal_columns if values[column] is None
        )
        details = {"clone": self.clone.decide(position).values}
        return replace(decision, values=values, details=details, pruned=pruned_columns)

    def warm_up(self, *, games: bool = True, decisions: bool = True) -> None:
        super().warm_up(games=games, decisions=decisions)
        self.clone.warm_up(games=False, decisions=decisions)
