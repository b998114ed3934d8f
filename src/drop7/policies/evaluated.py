"""The base class of the policies that take an `evaluator` parameter."""

from abc import abstractmethod
from typing import Any, ClassVar

from drop7.errors import Drop7Error
from drop7.evaluators.base import Evaluator, EvaluatorFactory
from drop7.evaluators.fair import PUBLISHED_TERMINAL_VALUE
from drop7.game import STANDARD_RULES, Position, Rules
from drop7.policies.compiled import CompiledPolicy
from drop7.policies.parameters import Parameter
from drop7.policies.user_code import UserFunction, UserFunctionParameter


class EvaluatorParameter(UserFunctionParameter):
    """A user's `evaluate` function, an `EvaluatorFactory`, or "" for the policy's default."""

    def parse_value(self, value: object) -> Any:
        if isinstance(value, EvaluatorFactory) or (isinstance(value, str) and not value):
            return value
        return super().parse_value(value)


class EvaluatorPolicy(CompiledPolicy):
    """A search over the evaluator of `evaluator_factory`."""

    evaluator = EvaluatorParameter("evaluate", "your function that values a board, in points")
    death = Parameter(PUBLISHED_TERMINAL_VALUE, "the value of losing, for an evaluator in points")

    default_evaluator_parameters: ClassVar[frozenset[str]]
    """The names of the parameters that `create_default_evaluator` reads."""

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        self.is_mutable = self.evaluator != ""
        self.evaluator_factory = self._resolve_evaluator()
        self.evaluator_factory.check_rules(rules)

    @abstractmethod
    def create_default_evaluator(self) -> EvaluatorFactory:
        """Return the factory to use when `evaluator` is not set."""

    def create_evaluator_kernel(self) -> Evaluator:
        return self.evaluator_factory.create_kernel(self.rules)

    def _resolve_evaluator(self) -> EvaluatorFactory:
        if isinstance(self.evaluator, EvaluatorFactory):
            self._reject_unused_settings(frozenset())
            return self.evaluator
        if isinstance(self.evaluator, UserFunction):
            # Imported on use, to keep the plug-in compiler out of built-in policies' digests.
            from drop7.policies.own.evaluator import UserEvaluatorFactory

            self._reject_unused_settings(frozenset({"death"}))
            return UserEvaluatorFactory(self.evaluator, self.death)
        self._reject_unused_settings(self.default_evaluator_parameters)
        return self.create_default_evaluator()

    def _reject_unused_settings(self, used_names: frozenset[str]) -> None:
        """Raise an error if an evaluator's parameter outside `used_names` is not at its default."""
        parameters = self.get_parameters()
        for name in sorted({"death", *self.default_evaluator_parameters} - used_names):
            if self.settings[name] == parameters[name].default:
                continue
            if self.is_mutable:
                raise Drop7Error(f"{name} belongs to the evaluator that yours replaces")
            raise Drop7Error(f"{name} is a parameter of {self.name} only with evaluator=FILE.py")

    def get_identity(self) -> dict[str, Any]:
        """The factory's digest replaces the settings that it was created from."""
        replaced_names = self.default_evaluator_parameters
        settings = {
            key: value for key, value in super().get_identity().items() if key not in replaced_names
        }
        return settings | {"evaluator": self.evaluator_factory.digest}

    def make_kernel_error(self, position: Position) -> Drop7Error | None:
        return self.evaluator_factory.explain_failure(position)
