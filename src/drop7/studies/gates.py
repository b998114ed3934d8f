"""Gates: preregistered conditions on named statistics."""

import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from drop7.display.tables import MISSING, Renderable, Table
from drop7.errors import Drop7Error, make_unknown_name_error

type Metrics = Mapping[str, float | None]
"""Statistics by name. A value is None if there are too few games to compute it."""

_OPERATORS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_ASCII_OPERATORS = str.maketrans({"≥": ">=", "≤": "<=", "×": "*", "−": "-"})
_NUMBER_PATTERN = r"[-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_NAME_PATTERN = r"[a-z][a-z0-9_.]*"


class _Term(NamedTuple):
    factor: float
    name: str | None

    def compute_value(self, statistics: Metrics) -> float | None:
        value = 1 if self.name is None else statistics[self.name]
        return None if value is None else self.factor * value


class Condition:
    """Two terms and one of >, >=, < and <=. A term is a number, a name, or `number * name`.

    >>> Condition("a <= 0.9 * b").check_metrics({"a": 0.4, "b": 0.5})
    ConditionResult(condition='a <= 0.9 * b', left=0.4, right=0.45, met=True)
    """

    def __init__(self, text: str) -> None:
        self.text = " ".join(str(text).translate(_ASCII_OPERATORS).lower().split())
        parts = re.split(r" ?([<>]=?) ?", self.text)
        if len(parts) != 3:
            raise Drop7Error(f"the condition {text!r} needs exactly one of >, >=, < and <=")
        self._left, self._right = self._parse_term(parts[0]), self._parse_term(parts[2])
        self._operator = _OPERATORS[parts[1]]
        self.names = [term.name for term in (self._left, self._right) if term.name]
        if not self.names:
            raise Drop7Error(f"the condition {text!r} names no statistic")

    def _parse_term(self, text: str) -> _Term:
        if re.fullmatch(_NUMBER_PATTERN, text):
            return _Term(float(text), None)
        if match := re.fullmatch(rf"(?:({_NUMBER_PATTERN}) ?\* ?)?({_NAME_PATTERN})", text):
            return _Term(float(match[1] or 1), match[2])
        raise Drop7Error(
            f"in the condition {self.text!r}, expected a number without commas, a statistic or "
            f"'number * statistic', not {text!r}"
        )

    def check_metrics(self, statistics: Metrics) -> ConditionResult:
        """Evaluate the condition on `statistics`. It is not met if either side is None."""
        left, right = self._left.compute_value(statistics), self._right.compute_value(statistics)
        is_met = left is not None and right is not None and bool(self._operator(left, right))
        return ConditionResult(self.text, left, right, is_met)

    def __repr__(self) -> str:
        return f"Condition({self.text!r})"


class ConditionResult(NamedTuple):
    condition: str
    left: float | None
    right: float | None
    met: bool


class Gate:
    """Conditions that must all be met: `Gate("score.lower_bound > 0", "score.wins >= 20")`."""

    def __init__(self, *conditions: str) -> None:
        self.conditions = tuple(map(Condition, conditions))

    @property
    def names(self) -> Iterable[str]:
        return (name for condition in self.conditions for name in condition.names)

    def check_names(self, known_names: Collection[str]) -> None:
        for name in self.names:
            if name not in known_names:
                raise make_unknown_name_error("statistic", name, known_names)

    def check_metrics(self, statistics: Metrics, title: str = "Gate") -> GateResult:
        self.check_names(statistics)
        return GateResult(
            title, tuple(condition.check_metrics(statistics) for condition in self.conditions)
        )

    def __repr__(self) -> str:
        return f"Gate({', '.join(repr(condition.text) for condition in self.conditions)})"


@dataclass(frozen=True, repr=False)
class GateResult(Renderable):
    """The result of each condition of a gate."""

    title: str
    checks: tuple[ConditionResult, ...]

    @property
    def met(self) -> int:
        return sum(check.met for check in self.checks)

    @property
    def passed(self) -> bool:
        return self.met == len(self.checks)

    def to_dict(self) -> dict[str, Any]:
        conditions = [check._asdict() for check in self.checks]
        return {"gate": self.title, "passed": self.passed, "conditions": conditions}

    def render_blocks(self) -> Sequence[Table | str]:
        heading = [f"{self.title}: {'passed' if self.passed else 'failed'}", "Left", "Right", "Met"]
        rows = [
            [condition, _format_value(left), _format_value(right), "yes" if is_met else "no"]
            for condition, left, right, is_met in self.checks
        ]
        return [Table([heading, *rows])]


def _format_value(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1000 else f"{value:.6g}"
