"""The evaluator factory of a user's function: `evaluator=FILE.py`."""

import inspect
import threading
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from drop7.errors import Drop7Error
from drop7.evaluators.base import EvaluatorFactory
from drop7.evaluators.points import PointsEvaluator
from drop7.game import Position, Rules
from drop7.game.board import Board, unpack
from drop7.game.position import format_board
from drop7.plugins.compiler import compile_user_function, copy_as_python
from drop7.plugins.loader import is_user_module
from drop7.plugins.tracebacks import format_user_traceback
from drop7.policies.own.board_view import BoardView, create_view_from_planes
from drop7.policies.own.evaluation import MAX_ABSOLUTE_VALUE, UserEvaluation
from drop7.policies.own.policy import make_user_error
from drop7.policies.user_code import UserFunction

_COMPILE_LOCK = threading.Lock()
_compiled_functions: dict[
    str, Any
] = {}  # by load_id; never evicted, since kernels hold only the addresses


class UserEvaluatorFactory(EvaluatorFactory):
    """Compiles `code`, which takes a `BoardView` and returns points."""

    def __init__(self, code: UserFunction, terminal_value: float) -> None:
        self._code, self._terminal_value = code, terminal_value
        self._address = _compile_function(code)
        self._thread_state = threading.local()

    def create_kernel(self, rules: Rules) -> PointsEvaluator:
        function = UserEvaluation(self._address, self._get_error_state())
        return PointsEvaluator(function, self._terminal_value)

    def get_identity(self) -> object:
        return self._code.key, self._terminal_value

    def explain_failure(self, position: Position) -> Drop7Error | None:
        """Compiled code has no traceback, so call the function in Python on the same board."""
        planes, (moves_to_rise, *_) = self._get_error_state().tolist()
        if not moves_to_rise:
            return None
        board = BoardView(Board(*planes), moves_to_rise)
        code = self._code.with_function(copy_as_python(self._code.function, is_user_module))
        try:
            error_message = (
                f"returned no number within ±{MAX_ABSOLUTE_VALUE:g}; "
                f"in Python it returns {code(board)!r}"
            )
            location = code.find_return_line(board)
        except Exception as error:
            error_message, location = "failed", format_user_traceback(error)
        board_text = format_board(unpack(board[0]))
        context = f"The board being evaluated (rise {moves_to_rise}):\n{board_text}"
        return make_user_error(f"{self._code} {error_message}", position, f"{context}\n{location}")

    def _get_error_state(self) -> NDArray[np.int64]:
        empty_boards = np.zeros((2, len(Board._fields)), np.int64)
        error_state: NDArray[np.int64] = vars(self._thread_state).setdefault(
            "error_state", empty_boards
        )
        return error_state

    def __reduce__(self) -> tuple[type[Self], tuple[UserFunction, float]]:
        return type(self), (self._code, self._terminal_value)  # an address is local to a process

    def __str__(self) -> str:
        return str(self._code)


def _compile_function(code: UserFunction) -> int:
    """Return the address of the machine code."""
    function = getattr(code.function, "py_func", code.function)
    if not inspect.isfunction(function):
        raise Drop7Error(f"the evaluator {code} must be a plain function, evaluate(board)")
    try:
        arguments = inspect.signature(function).bind(None, **code.settings)
        arguments.apply_defaults()
        settings = *arguments.args[1:], *arguments.kwargs.values()
        with _COMPILE_LOCK:
            if code.load_id not in _compiled_functions:
                _compiled_functions[code.load_id] = compile_user_function(
                    function, create_view_from_planes, settings, is_user_module
                )
    except (TypeError, Drop7Error) as error:
        raise Drop7Error(
            f"cannot compile the evaluator {code}, as evaluate(board):\n  {error}"
        ) from None
    return int(_compiled_functions[code.load_id].address)
