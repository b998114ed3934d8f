"""The network's layers, their mirror symmetry, and their weights file.

For each line, `tables` sums to its `width` features. `mix` turns those into `mix_width` inputs
for the line before it, itself and the line after it. Both kinds of unit are summed over the
columns and over the rows, and a head turns the sums into a logit. Each rise clock has its own mix
and head, which costs no time.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drop7.errors import Drop7Error, check_int_range
from drop7.evaluators.network.base import (
    FILE_KIND,
    FORMAT_VERSION,
    check_layers,
    read_architecture,
    save_network,
)
from drop7.evaluators.network.line_nnue.features import FEATURE_COUNT, mirror_features
from drop7.formats.weights import Weights, load_weights
from drop7.game.board import SIZE
from drop7.game.modes import MOVES_PER_RISE

ARCHITECTURE_NAME = "line_nnue"

DISCOUNT = 0.998
"""A board's value is the expected 1 − DISCOUNT^T, for T moves left."""

ACTIVATION_LIMIT = 255 / 64
WEIGHT_LIMIT = 127 / 64
MIRROR_BLOCK_SIZE = 8
"""The mirror moves units in blocks: in each 32, the first two stay and the last two swap."""

QUANTIZATION_SCALES = {
    "tables": 1 << 6,
    "mix": 1 << 14,
    "mix_bias": 1 << 12,
    "head_lines": 1 << 14,
    "head_mixes": 1 << 14,
    "head_bias": 1 << 14,
    "output": 1 << 14,
    "output_bias": 1 << 14,
}
"""The quantization scale of each layer: the integer that represents 1."""

LAYER_DTYPES: dict[str, DTypeLike] = dict.fromkeys(QUANTIZATION_SCALES, np.int16) | {
    "tables": np.int8
}
"""With int8, the rows that a search reads fit in the CPU cache."""

BASE_LOGIT = -2.0


@dataclass(frozen=True)
class Architecture:
    width: int = 256
    mix_width: int = 32
    head_width: int = 32

    def __post_init__(self) -> None:
        for name, units in asdict(self).items():
            if check_int_range(name, units, 32, 512) % 32:
                raise Drop7Error(f"{name} must be a multiple of 32, not {units}")

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """An axis of 2 is for columns and rows, and one of 3 for before, here and after."""
        clock_count = MOVES_PER_RISE
        return {
            "tables": (FEATURE_COUNT, self.width),
            "mix": (clock_count, 2, self.width, 3, self.mix_width),
            "mix_bias": (2, SIZE, self.mix_width),
            "head_lines": (clock_count, 2, self.head_width, self.width),
            "head_mixes": (clock_count, 2, self.head_width, self.mix_width),
            "head_bias": (clock_count, self.head_width),
            "output": (clock_count, self.head_width),
            "output_bias": (clock_count, MIRROR_BLOCK_SIZE),  # only the first of each block is used
        }


def mirror_layers(layers: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Return the layers that evaluate a board as `layers` evaluate its mirror image."""

    def mirror_units(layer: NDArray[Any], *axes: int) -> NDArray[Any]:
        for axis in axes:
            index = np.arange(layer.shape[axis])
            layer = layer.take(
                np.where(index & 2 * MIRROR_BLOCK_SIZE, index ^ MIRROR_BLOCK_SIZE, index), axis
            )
        return layer

    mix, bias = mirror_units(layers["mix"], 2, 4), mirror_units(layers["mix_bias"], 2)
    return {
        "tables": mirror_units(layers["tables"], 1)[mirror_features()],
        "mix": np.stack([mix[:, 0, :, ::-1], mix[:, 1]], axis=1),
        "mix_bias": np.stack([bias[0, ::-1], bias[1]]),
        "head_lines": mirror_units(layers["head_lines"], 2, 3),
        "head_mixes": mirror_units(layers["head_mixes"], 2, 3),
        "head_bias": mirror_units(layers["head_bias"], 1),
        "output": mirror_units(layers["output"], 1),
        "output_bias": layers["output_bias"],
    }


@dataclass(frozen=True, eq=False)
class Network:
    """Quantized layers, with the metadata of their training."""

    architecture: Architecture
    layers: Mapping[str, NDArray[Any]]
    metadata: Mapping[str, Any]
    digest: str = ""

    @property
    def calibration(self) -> float:
        """The ratio of the champion's actual moves to the discounted moves that it predicts."""
        return float(self.metadata.get("calibration", 1))

    @classmethod
    def quantize_weights(
        cls,
        architecture: Architecture,
        floats: Mapping[str, NDArray[Any]],
        metadata: Mapping[str, Any],
    ) -> Network:
        layers = {
            name: np.rint(floats[name] * scale).astype(LAYER_DTYPES[name])
            for name, scale in QUANTIZATION_SCALES.items()
        }
        return cls(architecture, layers, metadata)

    @classmethod
    def load_file(cls, path: Path) -> Network:
        return cls.from_weights(load_weights(path, FILE_KIND, FORMAT_VERSION), path)

    @classmethod
    def from_weights(cls, weights: Weights, path: Path) -> Network:
        """Validate the contents of the weights file `path`."""
        architecture, metadata = read_architecture(weights, path, ARCHITECTURE_NAME, Architecture)
        check_layers(weights, path, architecture.shapes, LAYER_DTYPES)
        return cls(architecture, weights.tensors, metadata, weights.digest)

    def save_file(self, path: Path) -> None:
        save_network(path, ARCHITECTURE_NAME, self.architecture, self.layers, self.metadata)
