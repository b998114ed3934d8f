"""The `Policy` base class, and the `Decision` that it returns."""

import inspect
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, ClassVar

from drop7.errors import Drop7Error, make_unknown_name_error
from drop7.game import STANDARD_RULES, Game, GameResult, Position, Rules, check_seeds
from drop7.game.board import SIZE
from drop7.parallel.cancellation import CancellationToken
from drop7.parallel.threads import check_thread_count
from drop7.plugins.declarations import get_version
from drop7.policies.identity import compute_policy_digest, get_built_in_base, is_built_in
from drop7.policies.parameters import Parameter, format_spec
from drop7.policies.user_code import UserFunction


@dataclass(frozen=True, slots=True)
class Decision:
    """The selected column, counting from 0, and the values behind it.

    `values` has the policy's value of each column, or None if it is full. `details` maps a heading
    to one more value per column. `pruned` lists the columns that the search stopped expanding
    before its full depth, so their values are less accurate than the others.
    """

    column: int
    values: tuple[float | None, ...]
    details: Mapping[str, Sequence[object]] = field(default_factory=dict)
    pruned: tuple[int, ...] = ()


class Policy(ABC):
    """Maps positions to decisions. Instances are immutable and thread-safe."""

    name: ClassVar[str]
    supported_modes: ClassVar[frozenset[str] | None] = None
    """The values of `Rules.mode` that it is defined for, or None for all."""
    is_mutable = False
    """Whether its code can change after construction, so that each run must reload it."""

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        if not isinstance(rules, Rules):
            raise Drop7Error(f"expected rules such as drop7.Rules(cap=100), not {rules!r}")
        parameters = self.get_parameters()
        if unknown_keys := [key for key in settings if key not in parameters]:
            raise make_unknown_name_error(f"parameter of {self.name}:", unknown_keys[0], parameters)
        rules.check_mode(f"the policy {self.name}", self.supported_modes)
        self.rules = rules
        self._local = threading.local()
        self.settings: Mapping[str, Any] = MappingProxyType(
            {
                key: parameter.parse_value(settings[key]) if key in settings else parameter.default
                for key, parameter in parameters.items()
            }
        )

    @classmethod
    def get_parameters(cls) -> dict[str, Parameter[Any]]:
        parameters: dict[str, Parameter[Any]] = {}
        for base in cls.__mro__:
            for key, value in vars(base).items():
                if isinstance(value, Parameter):
                    parameters.setdefault(key, value)
        return parameters

    @classmethod
    def get_summary(cls) -> str:
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    @cached_property
    def spec(self) -> str:
        """The shortest string from which `drop7.policy` creates this policy."""
        defaults = self.get_parameters()
        overrides = {
            key: value for key, value in self.settings.items() if value != defaults[key].default
        }
        return format_spec(self.name, overrides)

    @cached_property
    def digest(self) -> str:
        """The cache key of its games. It determines the moves only if `is_reusable`."""
        return compute_policy_digest(self, self.name, self.get_identity())

    @property
    def is_user_defined(self) -> bool:
        """Whether it runs any code from outside drop7."""
        return self.is_mutable or not is_built_in(type(self))

    @property
    def is_reusable(self) -> bool:
        """Whether results may be cached by `digest`: all its user code declares a `version`."""
        if not self.is_user_defined or get_version(self):
            return True
        functions = self.list_user_functions() if is_built_in(type(self)) else []
        return bool(functions) and all(function.is_versioned for function in functions)

    def list_user_functions(self) -> list[UserFunction]:
        """Return the user functions in `settings`, including those of nested policies."""
        functions = [value for value in self.settings.values() if isinstance(value, UserFunction)]
        nested_policies = [
            value for value in list(vars(self).values()) if isinstance(value, Policy)
        ]
        return functions + [
            code for policy in nested_policies for code in policy.list_user_functions()
        ]

    def _get_user_state(self) -> dict[str, Any]:
        """Return the instance attributes that a user's subclass has added."""
        built_in_attributes = ("rules", "settings", "spec", "digest", "_local")
        return {key: value for key, value in vars(self).items() if key not in built_in_attributes}

    def get_identity(self) -> dict[str, Any]:
        """Return the settings that determine the moves, with files and policies as digests."""
        return dict(self.settings)

    def decide(
        self, position: Position, *, threads: int = 1, cancellation: CancellationToken | None = None
    ) -> Decision:
        """Select a column in `position`. The result does not depend on `threads`."""
        self.rules.check_position(position)
        cancellation = cancellation or CancellationToken()
        decision = self._compute_decision(position, check_thread_count(threads), cancellation)
        cancellation.raise_if_cancelled()
        return decision

    @abstractmethod
    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision: ...

    def play(
        self, seeds: Iterable[int], cancellation: CancellationToken | None = None
    ) -> list[GameResult]:
        """Play one game for each of `seeds`, on the calling thread."""
        if not isinstance(seeds, Iterable):
            raise Drop7Error(f"expected seeds such as [1, 2] or range(1, 101), not {seeds!r}")
        seeds = seeds if isinstance(seeds, range) else list(seeds)
        check_seeds(seeds)
        return self._play_seeds(seeds, cancellation or CancellationToken())

    def _play_seeds(
        self, seeds: Sequence[int], cancellation: CancellationToken
    ) -> list[GameResult]:
        results = []
        for seed in seeds:
            game = Game(seed, self.rules)
            counters = self.play_game(game, cancellation=cancellation)
            results.append(replace(game.get_result(), counters=counters))
        return results

    def play_game(
        self,
        game: Game,
        *,
        name: str = "",
        threads: int = 1,
        cancellation: CancellationToken | None = None,
        on_move: Callable[[Position, Decision], None] = lambda position, decision: None,
    ) -> dict[str, int]:
        """Play `game` to its end with `decide`, and return the increments of `get_counters`.

        `on_move` is called after each move. Errors are prefixed with `name` (by default the seed)
        and the move number.
        """
        initial_counters, name = self.get_counters(), name or f"seed {game.seed}"
        with self.get_game_lock():
            while not game.over:
                position = game.position
                try:
                    decision = self.decide(position, threads=threads, cancellation=cancellation)
                except Drop7Error as error:
                    raise Drop7Error(f"{name}, move {game.moves + 1}: {error}") from None
                game.play(decision.column)
                on_move(position, decision)
        return {key: total - initial_counters[key] for key, total in self.get_counters().items()}

    def get_game_lock(self) -> AbstractContextManager[object]:
        """Return a context to hold for a game, so that a stateful policy interleaves no games."""
        return self.get_thread_lock()

    def get_thread_lock(self) -> AbstractContextManager[object]:
        """Return a re-entrant lock if the policy is single-threaded, or else a null context."""
        return nullcontext()

    def get_counters(self) -> dict[str, int]:
        """Return the calling thread's cumulative counters. Each game reports its increments."""
        return {}

    def warm_up(self, *, games: bool = True, decisions: bool = True) -> None:  # noqa: B027
        """Compile or load the kernels for `games` and `decisions`, before they are timed."""

    def __reduce__(self) -> tuple[Any, ...]:
        if is_built_in(type(self)):
            return partial(type(self), self.rules, **self.settings), ()
        return (
            _create_uninitialized,
            (type(self), self.rules, dict(self.settings)),
            self._get_user_state(),
        )

    def __repr__(self) -> str:
        return f"drop7.policy({self.spec!r})"


def _create_uninitialized(cls: type[Policy], rules: Rules, settings: dict[str, Any]) -> Policy:
    """Instantiate a user's subclass `cls` without its `__init__`, whose arguments are unknown."""
    policy = object.__new__(cls)
    get_built_in_base(cls).__init__(policy, rules, **settings)
    return policy


def to_column_values(position: Position, values: Iterable[float]) -> tuple[float | None, ...]:
    """Convert seven `values` to floats, with None for each full column of `position`."""
    top_row = position.board[:SIZE]
    return tuple(
        float(value) if top == "0" else None for top, value in zip(top_row, values, strict=True)
    )


def make_one_hot_decision(position: Position, column: int) -> Decision:
    """Return a decision with the value 1 for `column` and 0 for the other legal columns."""
    return Decision(
        column, to_column_values(position, [column_index == column for column_index in range(SIZE)])
    )
