"""The hyperparameters of a training run, and its initial weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from drop7.errors import Drop7Error, check_int_range
from drop7.evaluators.network.line_nnue.model import QUANTIZATION_SCALES, Architecture, Network
from drop7.game.board import SIZE

type FloatLayers = Mapping[str, NDArray[np.float64]]
"""Unquantized weights by layer name, with the shapes of `Architecture.shapes`."""

# The key of each field in checkpoints and network files. Error messages use the keys too, since
# they match the command's options.
_STORED_KEYS = {
    "move_count": "moves",
    "seconds": "seconds",
    "width": "width",
    "mix_width": "mix_width",
    "head_width": "head_width",
    "disc_count": "discs",
    "td_lambda": "trace",
    "learning_rate": "rate",
    "batch_size": "batch",
    "replay_ratio": "reuse",
    "seed": "seed",
}


@dataclass(frozen=True)
class ValueTrainingConfig:
    """Exactly one of `move_count` and `seconds` sets the length of the run and of its schedule."""

    move_count: int | None = None
    seconds: float | None = None
    width: int = Architecture.width
    mix_width: int = Architecture.mix_width
    head_width: int = Architecture.head_width
    disc_count: int = 4  # next discs that each target averages over
    td_lambda: float = 0.5
    learning_rate: float = 0.003  # the peak of the schedule
    batch_size: int = 2048
    replay_ratio: float = 1.0  # training samples per self-play move
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.move_count is None) == (self.seconds is None):
            raise Drop7Error(
                "give the length of training with exactly one of --moves and --minutes"
            )
        if self.move_count is not None:
            check_int_range("moves", self.move_count, 1, 10**13)
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise Drop7Error(f"the training time must be positive and finite, got {self.seconds} s")
        check_int_range("discs", self.disc_count, 1, SIZE)
        check_int_range("batch", self.batch_size, 32, 1 << 13)
        check_int_range("seed", self.seed, 0, 2**32 - 1)
        for key, value, minimum, maximum in (
            ("trace", self.td_lambda, 0, 1),
            ("rate", self.learning_rate, 0, 0.1),
            ("reuse", self.replay_ratio, 0.1, 16),
        ):
            if not minimum <= value <= maximum:
                raise Drop7Error(f"{key} must be in [{minimum}, {maximum}], got {value}")
        self.architecture  # noqa: B018 - validates the widths

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.width, self.mix_width, self.head_width)

    def to_metadata(self) -> dict[str, Any]:
        return {key: getattr(self, name) for name, key in _STORED_KEYS.items()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        return cls(**{name: metadata[key] for name, key in _STORED_KEYS.items()})


def initialize_layers(config: ValueTrainingConfig, initial_network: Network | None) -> FloatLayers:
    """Return random layers, or those of `initial_network` widened to `config.architecture`.

    Added units have zero outgoing weights, so the widened network computes the same values.
    """
    standard_deviations = {
        "tables": 0.04,
        "mix": 0.8 / math.sqrt(config.width),
        "head_lines": 0.2 / math.sqrt(config.width),
        "head_mixes": 0.2 / math.sqrt(config.mix_width),
        "output": 0.05,
    }
    rng = np.random.default_rng(config.seed)
    layers = {
        name: rng.normal(0, standard_deviations.get(name, 0), shape)
        for name, shape in config.architecture.shapes.items()
    }
    layers["tables"] -= 0.01  # starts with sparse activations; only active units cost time
    if initial_network is None:
        return layers

    source = initial_network.architecture
    for name in ("width", "mix_width", "head_width"):
        if getattr(config, name) < getattr(source, name):
            raise Drop7Error(
                f"{name} must be at least the initial network's {getattr(source, name)}, "
                f"got {getattr(config, name)}: a network can only grow"
            )
    layers["mix"][..., : source.mix_width] = 0
    layers["head_lines"][:, :, : source.head_width] = 0
    layers["head_mixes"][:, :, : source.head_width] = 0
    layers["output"][:] = 0
    for name, layer in initial_network.layers.items():
        layers[name][tuple(map(slice, layer.shape))] = layer / QUANTIZATION_SCALES[name]
    return layers
