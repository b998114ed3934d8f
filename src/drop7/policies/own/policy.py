"""A user's own policy, written in plain Python."""

import json
import math
import threading
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from drop7.errors import Drop7Error, OperationCancelledError, check_int_range
from drop7.game import STANDARD_RULES, Position, Rules
from drop7.game.board import SIZE
from drop7.parallel.cancellation import CancellationToken
from drop7.plugins.tracebacks import format_user_traceback
from drop7.policies.base import Decision, Policy, make_one_hot_decision, to_column_values
from drop7.policies.user_code import UserFunctionParameter


class UserPolicy(Policy):
    """Your `decide(position)`, which returns a column or a `Decision`.

    It plays one game at a time, so it need not be thread-safe.
    """

    name = "own"
    is_mutable = True
    code = UserFunctionParameter("decide", "a file, a module, a function or an object")

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        self._lock = threading.RLock()

    @cached_property
    def spec(self) -> str:
        return str(self.code)

    def get_thread_lock(self) -> AbstractContextManager[object]:
        return self._lock

    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision:
        with self._lock:
            try:
                result = self.code(position)
            except OperationCancelledError:
                raise
            except (Exception, SystemExit) as error:
                raise make_user_error(
                    f"{self.code} failed", position, format_user_traceback(error)
                ) from None
            column = result.column if isinstance(result, Decision) else result
            if error_message := _validate_column(column, position):
                line = self.code.find_return_line(position)
                raise make_user_error(
                    f"{self.code} returned {column!r:.60}, {error_message}", position, line
                )
            try:
                if isinstance(result, Decision):
                    return _normalize_decision(result, position)
            except AttributeError, TypeError, ValueError:
                message = (
                    "returned a Decision without seven values, or seven JSON values per detail"
                )
                line = self.code.find_return_line(position)
                raise make_user_error(f"{self.code} {message}", position, line) from None
        return make_one_hot_decision(position, int(column))


def make_user_error(message: str, position: Position, location: str) -> Drop7Error:
    return Drop7Error(f"{message}\nThe position: {position.notation}\n{location}")


def _normalize_decision(decision: Decision, position: Position) -> Decision:
    """Convert `decision` to built-in types, with None for full columns and non-finite numbers."""
    numbers = [math.nan if value is None else value for value in decision.values]
    values = [
        entry_value if entry_value is not None and math.isfinite(entry_value) else None
        for entry_value in to_column_values(position, numbers)
    ]
    details = {str(name): list(entries) for name, entries in decision.details.items()}
    if any(len(entries) != SIZE for entries in details.values()):
        raise ValueError
    text = json.dumps(details, default=lambda number: number.tolist())
    return Decision(
        int(decision.column),
        tuple(values),
        json.loads(text, parse_constant=lambda _: None),
        tuple(column for column in position.legal_columns if column in decision.pruned),
    )


def _validate_column(column: Any, position: Position) -> str | None:
    try:
        index = check_int_range("a column", column, 0, SIZE - 1)
    except Drop7Error:
        return "but a column is an integer from 0 to 6"
    return None if index in position.legal_columns else "but that column is full"
