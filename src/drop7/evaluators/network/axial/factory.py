"""The evaluator factory of an axial network."""

from pathlib import Path
from typing import Self, cast

from drop7.evaluators.base import ActionPrior, Evaluator
from drop7.evaluators.network.axial.evaluator import AxialEvaluator, allocate_cache
from drop7.evaluators.network.axial.inference import allocate_batch
from drop7.evaluators.network.axial.model import ARCHITECTURE_NAME, AxialNetwork
from drop7.evaluators.network.axial.quantization import quantize_weights
from drop7.evaluators.network.base import NetworkFactory
from drop7.formats.weights import Weights
from drop7.game import Rules
from drop7.game.modes import HARDCORE

_UNIT_COST_MULTIPLICATIONS = 20_000  # take about as long as one board of the line NNUE


class AxialFactory(NetworkFactory):
    """Values are expected points, under the rules' rise bonus."""

    supported_modes = frozenset({HARDCORE})  # its input has planes for five values of moves_to_rise

    def __init__(self, network: AxialNetwork) -> None:
        self.network, self.checksum = network, network.digest
        self.board_cost = 1 + network.architecture.multiplication_count / _UNIT_COST_MULTIPLICATIONS
        self._weights = quantize_weights(network.layers)

    @classmethod
    def from_weights(cls, weights: Weights, path: Path) -> Self:
        return cls(AxialNetwork.from_weights(weights, path))

    def create_kernel(self, rules: Rules) -> AxialEvaluator:
        batch, rise_bonus = allocate_batch(self._weights), float(rules.rise_bonus)
        return AxialEvaluator(self._weights, batch, allocate_cache(), rise_bonus)

    def get_prior(self, evaluator: Evaluator) -> ActionPrior:
        return cast(AxialEvaluator, evaluator)

    def get_identity(self) -> object:
        return self.checksum

    def __reduce__(self) -> tuple[type[Self], tuple[AxialNetwork]]:
        return type(self), (self.network,)  # an unpickled record would lose its alignment

    def __str__(self) -> str:
        return ARCHITECTURE_NAME
