"""The policy `clone`: a small network trained to imitate a search's ranking of the columns."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drop7.defaults import DEFAULT_WEIGHTS
from drop7.evaluators.base import ValueArray
from drop7.formats.filesystem import expand_user_path
from drop7.game import STANDARD_RULES, Rules
from drop7.game.board import SIZE, legal_columns
from drop7.game.modes import HARDCORE
from drop7.game.move import State
from drop7.jit import Struct, jit
from drop7.jit.source_digest import compute_digest
from drop7.policies.clone.network import CloneModel, CloneNetwork
from drop7.policies.compiled import CompiledPolicy
from drop7.policies.parameters import Parameter
from drop7.search.action_values import NO_VALUE, find_best_column

DEFAULT_WEIGHTS_PATH = Path(__file__).with_name("clone.safetensors")


class CloneKernel(NamedTuple):
    network: CloneNetwork
    values: ValueArray

    @jit
    def select_action(self, state: State, cancellation: Struct) -> int:
        return self.find_best_action(state)

    @jit
    def find_best_action(self, state: State) -> int:
        self.network.score_columns(state, self.values)
        for column in range(SIZE):
            if not legal_columns(state.board) >> column & 1:
                self.values[column] = NO_VALUE
        return find_best_column(self.values)


class Clone(CompiledPolicy):
    """The root-Q clone of drop7-bench, which does not search. Values are the network's scores."""

    name = "clone"
    weights = Parameter(DEFAULT_WEIGHTS, "a file that 'drop7 train clone' wrote")

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        rules.check_mode("the clone", {HARDCORE})
        self.model = CloneModel.load_file(
            DEFAULT_WEIGHTS_PATH
            if self.weights == DEFAULT_WEIGHTS
            else expand_user_path(self.weights)
        )

    def get_identity(self) -> dict[str, Any]:
        return {"weights": compute_digest(self.model.flat.tobytes())}

    def create_kernel(self) -> CloneKernel:
        return CloneKernel(self.model.create_network(), np.zeros(SIZE))
