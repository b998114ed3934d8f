"""The policy `fair`: the published expectimax search, by default over the published evaluation."""

from typing import Any

from drop7.evaluators.base import EvaluatorFactory
from drop7.evaluators.fair import PUBLISHED_WEIGHTS, FairEvaluatorFactory
from drop7.game.board import SIZE
from drop7.game.modes import RiseClock
from drop7.game.move import State
from drop7.game.rules import STANDARD_RULES, Rules
from drop7.parallel.cancellation import CancellationToken
from drop7.policies.compiled import CompiledPolicy, check_node_limit
from drop7.policies.evaluated import EvaluatorPolicy
from drop7.policies.parameters import Parameter
from drop7.search.expectimax import (
    MAX_SAMPLES,
    ActionFilter,
    ExpectimaxSearch,
    backup_root,
    create_expectimax_search,
    expand_root,
    search_level_parallel,
)
from drop7.search.kernel import create_search_kernel

MIN_PARALLEL_LEAVES = 1e5


class FairWeightsPolicy(CompiledPolicy):
    """A policy that has each weight of the fair evaluation as a parameter."""

    death = EvaluatorPolicy.get_parameters()["death"]

    def create_fair_evaluator(self) -> EvaluatorFactory:
        weights = {term: self.settings[term] for term in PUBLISHED_WEIGHTS}
        return FairEvaluatorFactory(weights, self.death)


for _term, _weight in PUBLISHED_WEIGHTS.items():
    _parameter = Parameter(_weight, "the weight of this term of the fair evaluation")
    _parameter.__set_name__(FairWeightsPolicy, _term)
    setattr(FairWeightsPolicy, _term, _parameter)


class Fair(EvaluatorPolicy, FairWeightsPolicy):
    """The fair expectimax search of drop7-bench. Values are in points."""

    name = "fair"
    depth = Parameter(4, "moves to look ahead", 1, 12)
    samples = Parameter(5, "samples of chance after each move", 1, MAX_SAMPLES)
    default_evaluator_parameters = frozenset({"death", *PUBLISHED_WEIGHTS})

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        check_node_limit(
            f"depth {self.depth} with {self.samples} samples", self.estimated_node_count
        )

    @property
    def estimated_node_count(self) -> float:
        return float((SIZE * self.samples) ** self.depth)

    def create_default_evaluator(self) -> EvaluatorFactory:
        return self.create_fair_evaluator()

    def create_search(self, action_filter: ActionFilter | None = None) -> ExpectimaxSearch:
        evaluator, rules = self.create_evaluator_kernel(), self.rules.to_kernel_rules()
        return create_expectimax_search(evaluator, rules, self.depth, self.samples, action_filter)

    def create_kernel(self) -> Any:
        return create_search_kernel(self.create_search())

    def _select_action(self, state: State, threads: int, cancellation: CancellationToken) -> int:
        if self.estimated_node_count < MIN_PARALLEL_LEAVES:
            return super()._select_action(state, threads, cancellation)
        search, values = self.thread_kernel
        self._search_below_root(expand_root(search, state), threads, cancellation)
        return backup_root(search, state, values)

    def _search_below_root(
        self, clock: RiseClock, thread_count: int, cancellation: CancellationToken
    ) -> None:
        def get_thread_search() -> ExpectimaxSearch:
            search: ExpectimaxSearch = self.thread_kernel.search
            return search

        search = get_thread_search()
        search_level_parallel(
            search, self.depth - 1, clock, get_thread_search, thread_count, cancellation
        )
