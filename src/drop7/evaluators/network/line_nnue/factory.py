"""The evaluator factory of a line NNUE."""

from pathlib import Path
from typing import Self

from drop7.evaluators.network.base import NetworkFactory
from drop7.evaluators.network.line_nnue.inference import (
    LineNnueEvaluator,
    allocate_scratch,
    permute_weights,
)
from drop7.evaluators.network.line_nnue.model import ARCHITECTURE_NAME, DISCOUNT, Network
from drop7.formats.weights import Weights
from drop7.game import Rules
from drop7.game.modes import HARDCORE


class LineNnueFactory(NetworkFactory):
    """Values are discounted survival, displayed as the expected moves left."""

    unit = "moves"
    supported_modes = frozenset({HARDCORE})  # its layers are indexed by five values of the clock
    discount = DISCOUNT
    value_bounds = (0.0, 1.0)

    def __init__(self, network: Network) -> None:
        self.network, self.checksum = network, network.digest
        self._weights = permute_weights(network)

    @classmethod
    def from_weights(cls, weights: Weights, path: Path) -> Self:
        return cls(Network.from_weights(weights, path))

    def create_kernel(self, rules: Rules) -> LineNnueEvaluator:
        scratch = allocate_scratch(self._weights)
        return LineNnueEvaluator(self._weights, scratch, self.network.calibration)

    def get_identity(self) -> object:
        return self.checksum, self.network.calibration

    def __reduce__(self) -> tuple[type[Self], tuple[Network]]:
        return type(self), (self.network,)  # an unpickled record would lose its alignment

    def __str__(self) -> str:
        return ARCHITECTURE_NAME
