"""The policy `veto`: on a tall board, long rollouts may override the default policy's column."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from drop7.errors import Drop7Error, KernelError, check_int_range
from drop7.evaluators.base import ValueArray
from drop7.game import STANDARD_RULES, Position, Rules
from drop7.game.board import DOWN, SIZE, legal_columns, occupied
from drop7.game.loop import NO_ACTION, PolicyKernel
from drop7.game.modes import HARDCORE, MOVES_PER_RISE
from drop7.game.move import State
from drop7.game.position import to_state
from drop7.jit import Struct, jit, kernel
from drop7.parallel.cancellation import CancellationToken, is_cancelled
from drop7.parallel.threads import check_thread_count, map_parallel
from drop7.policies.base import Decision, Policy
from drop7.policies.compiled import CompiledPolicy, check_node_limit
from drop7.policies.fair import FairWeightsPolicy
from drop7.policies.identity import is_built_in
from drop7.policies.parameters import Parameter
from drop7.policies.registry import policy
from drop7.policies.veto.analysis import VetoAnalysis, read_column_rollouts
from drop7.policies.veto.override import (
    CONDITIONS,
    COUNTER_NAMES,
    OverrideTest,
    create_override_test,
    filter_within_band,
    select_override,
)
from drop7.policies.veto.rollouts import (
    MAX_HORIZON,
    TRAJECTORY_DTYPE,
    RolloutRunner,
    TrajectoryArray,
    create_rollout_runner,
    run_rollouts,
)

MAX_ROLLOUT_STEPS = 50_000  # futures × horizon
_MAX_NESTING_DEPTH = 4


class VetoKernel(NamedTuple):
    default: PolicyKernel
    values: ValueArray  # written by `default`
    height: int
    rollouts: RolloutRunner
    trajectories: TrajectoryArray  # by column and rollout index
    override_test: OverrideTest

    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        default_column = self.default.select_action(state, cancellation)
        if default_column == NO_ACTION or not _is_routed(state, self.height):
            return default_column
        legal_mask = rollout_mask = legal_columns(state.board)
        if self.rollouts.compress:  # a column outside the band can never pass
            rollout_mask = filter_within_band(
                self.override_test, self.values, default_column, legal_mask
            )
        run_rollouts(
            self.rollouts,
            state,
            rollout_mask,
            0,
            self.rollouts.rollout_count,
            self.trajectories,
            cancellation,
        )
        if is_cancelled(cancellation):
            return NO_ACTION
        return select_override(
            self.override_test,
            self.trajectories,
            self.values,
            default_column,
            legal_mask,
            rollout_mask,
        )


@kernel
def _is_routed(state: State, height: int) -> bool:
    return height == 0 or occupied(state.board) & (1 << DOWN * (SIZE + 1 - height)) - 1 != 0


class _PolicyParameter(Parameter[str]):
    """A nested policy, stored as its normalized spec."""

    def parse_value(self, value: object) -> str:
        if value == self.default:
            return self.default
        if str(value).lower().count(f"{Veto.name}:") > _MAX_NESTING_DEPTH:
            raise Drop7Error(f"{self.name} may hold at most {_MAX_NESTING_DEPTH} nested vetoes")
        if not isinstance(value, Policy):
            return policy(str(value)).spec
        if value.is_mutable or not is_built_in(type(value)):  # its spec would not recreate it
            raise Drop7Error(f"{self.name} must be a built-in policy, or the spec of one")
        return value.spec


class _BandParameter(Parameter[Any]):
    """A number, or the word "bonus"."""

    def parse_value(self, value: object) -> Any:
        if str(value).strip().lower() == self.default:
            return self.default
        float_parameter = Parameter(0.0, self.help, 0)
        float_parameter.name = self.name
        return float_parameter.parse_value(value)


class _PhasesParameter(Parameter[str]):
    """A set of values of `moves_to_rise`, as a string of digits."""

    def parse_value(self, value: object) -> str:
        digits = set(str(value)) - set(", ")
        if not digits <= {str(phase) for phase in range(1, MOVES_PER_RISE + 1)}:
            raise Drop7Error(f"phases must be digits from 1 to 5, such as 15, not {value!r}")
        return "".join(sorted(digits))


class Veto(FairWeightsPolicy):
    """The rollout veto of drop7-bench. Values are the default policy's.

    Its `death` and evaluator weights apply to the last state of each rollout. The nested policies
    have their own.
    """

    name = "veto"
    supported_modes = frozenset({HARDCORE})
    default = _PolicyParameter("fair", "the policy that is played unless it is overridden")
    height = Parameter(4, "roll out when a column is this tall", 0, SIZE + 1)
    futures = Parameter(7, "rollouts of each column, with common random numbers", 2, 1000)
    horizon = Parameter(25, "moves in a rollout, the first included", 1, MAX_HORIZON)
    continuation = _PolicyParameter("fair:depth=2", "the policy that plays the rollouts")
    phases = _PhasesParameter(
        "", "moves to the rise at which phase_continuation plays, as digits: 15"
    )
    phase_continuation = _PolicyParameter("", "the policy that plays the rollouts in those phases")
    confidence = Parameter(0.975, "the level of the one-sided bound on the return", 0.5, 0.999999)
    band = _BandParameter(
        "bonus", "the maximum loss in the default's value; by default the rise bonus"
    )
    compress = Parameter(True, "skip the work that cannot change a decision")

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        if bool(self.phases) != bool(self.phase_continuation):
            raise Drop7Error("phases and phase_continuation must both be set, or neither")
        check_int_range("futures × horizon", self.futures * self.horizon, 1, MAX_ROLLOUT_STEPS)
        self.default_policy = self._create_nested_policy(self.default)
        self._main_continuation = self._create_nested_policy(self.continuation)
        self._phase_continuation = (
            self._create_nested_policy(self.phase_continuation)
            if self.phases
            else self._main_continuation
        )
        self._nested_policies = (
            self.default_policy,
            self._main_continuation,
            self._phase_continuation,
        )
        self.is_mutable = any(nested_policy.is_mutable for nested_policy in self._nested_policies)
        self._band = float(rules.rise_bonus if self.band == "bonus" else self.band)
        check_node_limit(
            f"{self.futures} futures of {self.horizon} moves", self.estimated_node_count
        )

    @property
    def estimated_node_count(self) -> float:
        max_node_count = max(
            self._main_continuation.estimated_node_count,
            self._phase_continuation.estimated_node_count,
        )
        return (
            SIZE * self.futures * self.horizon * max_node_count
            + self.default_policy.estimated_node_count
        )

    def _create_nested_policy(self, spec: str) -> CompiledPolicy:
        nested_policy = policy(spec, self.rules)
        if not isinstance(nested_policy, CompiledPolicy):
            raise Drop7Error(f"the veto can use only compiled policies, which {spec} is not")
        return nested_policy

    def get_identity(self) -> dict[str, Any]:
        return super().get_identity() | {
            "default": self.default_policy.digest,
            "continuation": self._main_continuation.digest,
            "phase_continuation": self._phase_continuation.digest,
            "band": self._band,
        }

    def create_kernel(self) -> VetoKernel:
        default_kernel = self.default_policy.thread_kernel
        rollouts = create_rollout_runner(
            self._main_continuation.thread_kernel,
            self._phase_continuation.thread_kernel,
            sum(1 << int(phase) for phase in self.phases),
            self.create_fair_evaluator().create_kernel(self.rules),
            rollout_count=self.futures,
            horizon=self.horizon,
            rules=self.rules.to_kernel_rules(),
            compress=self.compress,
        )
        has_values = hasattr(default_kernel, "values")  # a baseline has no values, and so no band
        override_test = create_override_test(
            self.futures, self.confidence, self._band if has_values else math.inf
        )
        values = default_kernel.values if has_values else np.zeros(SIZE)
        trajectories = np.zeros((SIZE, self.futures), TRAJECTORY_DTYPE)
        return VetoKernel(
            default_kernel, values, self.height, rollouts, trajectories, override_test
        )

    def make_kernel_error(self, position: Position) -> Drop7Error | None:
        return next(
            filter(
                None,
                (
                    nested_policy.make_kernel_error(position)
                    for nested_policy in self._nested_policies
                ),
            ),
            None,
        )

    def get_counters(self) -> dict[str, int]:
        statistics = self.thread_kernel.override_test.statistics
        counters = self.thread_kernel.rollouts.continuation.counters
        return {
            **dict(zip(COUNTER_NAMES, statistics["counts"].tolist(), strict=True)),
            **{
                f"failed_{condition}": int(count)
                for condition, count in zip(CONDITIONS, statistics["failures"], strict=True)
            },
            "rollout_moves": int(counters["moves"]),
            "continuation_calls": int(counters["calls"]),
        }

    def is_routed(self, position: Position) -> bool:
        """Whether the board is tall enough for rollouts."""
        return _is_routed(to_state(position), self.height)

    def trial(
        self,
        position: Position,
        default: Decision | None = None,
        *,
        threads: int = 1,
        cancellation: CancellationToken | None = None,
    ) -> VetoAnalysis:
        """Decide, and return every rollout. `default` is the default policy's decision, if known.

        Unlike in a game, the columns outside the band are also rolled out.
        """
        try:
            return self._analyze_position(
                position, default, check_thread_count(threads), cancellation or CancellationToken()
            )
        except KernelError as error:
            raise self._diagnose_kernel_error(position) or error from None

    def _analyze_position(
        self,
        position: Position,
        default_decision: Decision | None,
        threads: int,
        cancellation: CancellationToken,
    ) -> VetoAnalysis:
        default_decision = default_decision or self.default_policy.decide(
            position, threads=threads, cancellation=cancellation
        )
        if not self.is_routed(position):
            return VetoAnalysis(default_decision.column, default_decision, {})
        if (
            default_decision.column not in position.legal_columns
            or len(default_decision.values) != SIZE
        ):
            raise Drop7Error(
                f"default must have a legal column and {SIZE} values, got {default_decision!r}"
            )

        state, (_, _, _, _, trajectories, override_test) = to_state(position), self.thread_kernel
        values = np.array(
            [-math.inf if value is None else value for value in default_decision.values], np.float64
        )
        columns = position.legal_columns
        legal_mask = sum(1 << column for column in columns)
        self._run_rollouts(state, legal_mask, threads, cancellation)
        cancellation.raise_if_cancelled()
        column = select_override(
            override_test, trajectories, values, default_decision.column, legal_mask, legal_mask
        )
        rollouts = {
            column_index: read_column_rollouts(
                trajectories[column_index],
                override_test.statistics,
                column_index,
                column_index != default_decision.column,
            )
            for column_index in columns
        }
        return VetoAnalysis(column, default_decision, rollouts)

    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision:
        return self._analyze_position(position, None, threads, cancellation).to_decision()

    def _run_rollouts(
        self, state: State, column_mask: int, threads: int, cancellation: CancellationToken
    ) -> None:
        rollouts, trajectories = self.thread_kernel.rollouts, self.thread_kernel.trajectories

        def run_all_rollouts(_: object) -> None:
            run_rollouts(
                rollouts, state, column_mask, 0, self.futures, trajectories, cancellation.flag
            )

        def run_one_rollout(task: tuple[int, int]) -> None:
            column, rollout_index = task
            run_rollouts(
                self.thread_kernel.rollouts,
                state,
                1 << column,
                rollout_index,
                rollout_index + 1,
                trajectories,
                cancellation.flag,
            )

        if threads == 1:
            map_parallel(run_all_rollouts, [None], 1, cancellation)
        else:  # one task per trajectory balances the load, but merges no transpositions
            columns = [column for column in range(SIZE) if column_mask >> column & 1]
            map_parallel(
                run_one_rollout, product(columns, range(self.futures)), threads, cancellation
            )

    def warm_up(self, *, games: bool = True, decisions: bool = True) -> None:
        super().warm_up(games=games, decisions=False)
        if decisions:
            self.default_policy.warm_up(games=False)
            position, cancelled_token = Position.parse("8888888 4 5"), CancellationToken()
            cancelled_token.cancel()
            state, (_, values, _, _, trajectories, override_test) = (
                to_state(position),
                self.create_kernel(),
            )
            self.is_routed(position)
            self._run_rollouts(state, 0, 1, cancelled_token)
            select_override(override_test, trajectories, values, 0, 0, 0)
