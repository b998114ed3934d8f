"""The policy `champion`: the selective search, by default over the value network."""

from collections.abc import Iterable
from functools import partial
from statistics import fmean
from typing import Any

from drop7.defaults import DEFAULT_WEIGHTS
from drop7.evaluators.base import EvaluatorFactory, UniformPrior
from drop7.evaluators.network.loading import load_network
from drop7.game import STANDARD_RULES, Rules
from drop7.game.board import SIZE
from drop7.game.loop import NO_ACTION
from drop7.game.modes import FIRST_LEVEL
from drop7.game.move import State
from drop7.game.position import from_state
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.threads import map_parallel
from drop7.policies.compiled import check_node_limit
from drop7.policies.evaluated import EvaluatorPolicy
from drop7.policies.games import select_action
from drop7.policies.parameters import Parameter
from drop7.search.kernel import SearchKernel, create_search_kernel
from drop7.search.lookahead import MAX_SAMPLES_PER_DISC
from drop7.search.selective import SearchParams, create_selective_search, evaluate_skipped_columns

_LEAVES_PER_LOOKAHEAD = 2500  # of the fair search, in the time of one lookahead of all actions
_MAX_UNINTERRUPTIBLE_LEAVES = 5e6  # a larger search runs on a worker thread, so that Ctrl-C works


class Champion(EvaluatorPolicy):
    """A value network under a selective search. Values are expected moves left.

    With an axial network, they are expected points.
    """

    name = "champion"
    depth = Parameter(5, "the most moves to look ahead", 1, 64)
    paths = Parameter(112, "simulations for each column of the last iteration", 1, 20_000)
    even = Parameter(False, "search every column to the full depth, with no pruning")
    samples = Parameter(49, "the fewest reveal samples of the first drop", 1, MAX_SAMPLES_PER_DISC)
    margin = Parameter(6.0, "typical errors behind the best at which a column is pruned", 0, 1000)
    narrowing = Parameter(0.4, "the decay of that margin after each iteration", 0, 1)
    inner_margin = Parameter(2.0, "the margin within which a reply is re-searched", 0, 1000)
    trust = Parameter(0.9, "the trace decay of each move after the third", 0, 1)
    prior_margin = Parameter(1.5, "the margin of a network's policy head, if it has one", 0, 1000)
    weights = Parameter(DEFAULT_WEIGHTS, "a network that 'drop7 train' wrote")
    default_evaluator_parameters = frozenset({"weights"})

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        check_node_limit(f"depth {self.depth} with {self.paths} paths", self.estimated_node_count)

    @property
    def estimated_node_count(self) -> float:
        """With the default margins, the cost is about that of one column in the last iteration."""
        columns = SIZE if self.even else min(2 * SIZE, max(1, self.margin * self.narrowing**2))
        lookahead_count = 1 + (self.depth - 1) * self.paths * columns
        return _LEAVES_PER_LOOKAHEAD * lookahead_count * self.evaluator_factory.board_cost

    def create_default_evaluator(self) -> EvaluatorFactory:
        return load_network(self.weights)

    def create_kernel(self) -> SearchKernel:
        params = SearchParams(
            depth=self.depth,
            simulation_count=self.paths,
            sample_count=self.samples,
            margin=self.margin,
            margin_decay=self.narrowing,
            reply_margin=self.inner_margin,
            trace_decay=self.trust,
            full_width=self.even,
            prior_margin=self.prior_margin,
            samples_per_simulation=max(1, round(SIZE / self.evaluator_factory.board_cost)),
        )
        evaluator, rules = self.create_evaluator_kernel(), self.rules.to_kernel_rules()
        prior = self.evaluator_factory.get_prior(evaluator)
        return create_search_kernel(create_selective_search(evaluator, prior, rules, params))

    def get_pruned_columns(self, kernel: Any, /) -> Iterable[int]:
        columns: list[int] = kernel.search.get_pruned_columns()
        return columns

    def estimate_initial_value(self) -> float:
        """Return the displayed value of the initial board, averaged over the numbered discs."""
        rules = self.rules.to_kernel_rules()
        values = []
        for disc in range(1, SIZE + 1):
            state = State(rules.initial_board, disc, rules.first_level_length, FIRST_LEVEL)
            values.append(
                max(value for value in self.decide(from_state(state)).values if value is not None)
            )
        return fmean(values)

    def _select_action(self, state: State, threads: int, cancellation: CancellationToken) -> int:
        kernel = self.thread_kernel
        if self.estimated_node_count <= _MAX_UNINTERRUPTIBLE_LEAVES:
            column = super()._select_action(state, threads, cancellation)
        else:
            search_state = partial(select_action, kernel, cancellation=cancellation.flag)
            [column] = map_parallel(search_state, [state], 1, cancellation)
        if column != NO_ACTION and not isinstance(kernel.search.prior, UniformPrior):
            evaluate_skipped_columns(kernel.search, state, column, kernel.values)
        return column


class Strongest(Champion):
    """The champion with several times the effort, within half a second a move."""

    name = "strongest"
    depth = Champion.get_parameters()["depth"].with_default(7)
    paths = Champion.get_parameters()["paths"].with_default(490)
    narrowing = Champion.get_parameters()["narrowing"].with_default(0.5)
    inner_margin = Champion.get_parameters()["inner_margin"].with_default(3.0)
    trust = Champion.get_parameters()["trust"].with_default(0.95)
