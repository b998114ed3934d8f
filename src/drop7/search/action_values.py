"""Action values, one for each column: argmax, mirroring and conversion for display."""

import numpy as np

from drop7.evaluators.base import Evaluator, ValueArray
from drop7.game.board import CENTRE_OUT, SIZE
from drop7.jit import jit

NO_VALUE = -np.inf  # of a column that is full or was not searched


@jit
def find_max_value(values: ValueArray) -> float:
    maximum = NO_VALUE
    for column in range(SIZE):
        maximum = max(maximum, values[column])
    return maximum


@jit
def find_best_column(values: ValueArray) -> int:
    """Return the argmax of `values`, breaking ties from the centre outwards."""
    best_column = CENTRE_OUT[0]
    for column in CENTRE_OUT:
        if values[column] > values[best_column]:
            best_column = column
    return best_column


@jit
def unmirror_decision(values: ValueArray, column: int, is_mirrored: bool) -> int:
    """Map `values`, in place, and `column` from the canonical board to the actual one."""
    if not is_mirrored:
        return column
    for left in range(SIZE // 2):
        values[left], values[SIZE - 1 - left] = values[SIZE - 1 - left], values[left]
    return SIZE - 1 - column


@jit
def convert_to_display_values(evaluator: Evaluator, values: ValueArray) -> None:
    """Convert `values` in place. Select the column first, as the conversion may create ties."""
    for column in range(SIZE):
        if values[column] > NO_VALUE:
            values[column] = evaluator.to_display_value(values[column])
