"""A search as a policy kernel."""

from typing import NamedTuple, Protocol

import numpy as np

from drop7.evaluators.base import ValueArray
from drop7.game.board import SIZE
from drop7.game.loop import NO_ACTION
from drop7.game.move import State
from drop7.jit import Struct, jit
from drop7.parallel.cancellation import is_cancelled


class Search(Protocol):
    def search_root(self, state: State, values: ValueArray, cancellation: Struct) -> int:
        """Write the displayed value of each column to `values`, and return the best column."""


class SearchKernel(NamedTuple):
    """`values` holds the displayed values of the last decision."""

    search: Search
    values: ValueArray

    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        column = self.search.search_root(state, self.values, cancellation)
        return NO_ACTION if is_cancelled(cancellation) else column


def create_search_kernel(search: Search) -> SearchKernel:
    return SearchKernel(search, np.zeros(SIZE))
