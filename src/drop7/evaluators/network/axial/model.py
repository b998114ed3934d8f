"""The axial network's layers and their weights file.

`embedding` turns the input planes into `cell_width` numbers for each cell. Each residual block
(`expand`, ReLU, `contract`) works on a whole line, and blocks alternate between columns and rows.
`columns` feeds the policy head, and through `pooled` the value head.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from drop7.errors import Drop7Error, check_int_range
from drop7.evaluators.network.axial.features import PLANE_COUNT
from drop7.evaluators.network.axial.outputs import POLICY
from drop7.evaluators.network.base import (
    FILE_KIND,
    FORMAT_VERSION,
    check_layers,
    read_architecture,
    save_network,
)
from drop7.formats.weights import Weights, load_weights
from drop7.game.board import SIZE

ARCHITECTURE_NAME = "axial"


@dataclass(frozen=True)
class AxialArchitecture:
    block_count: int = 6
    cell_width: int = 16
    hidden_width: int = 256
    head_width: int = 128

    def __post_init__(self) -> None:
        # An even block_count leaves the columns for the head. The widths are whole SIMD vectors.
        for name, step, maximum in [
            ("block_count", 2, 32),
            ("cell_width", 16, 128),
            ("hidden_width", 64, 2048),
            ("head_width", 32, 512),
        ]:
            size = check_int_range(name, getattr(self, name), step, maximum)
            if size % step:
                raise Drop7Error(f"{name} must be a multiple of {step}, got {size}")

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        line_width = SIZE * self.cell_width
        return {
            "embedding": (SIZE * SIZE, PLANE_COUNT, self.cell_width),  # cells go down the columns
            "expand": (self.block_count, line_width, self.hidden_width),
            "expand_bias": (self.block_count, self.hidden_width),
            "contract": (self.block_count, self.hidden_width, line_width),
            "columns": (line_width, self.head_width),
            "columns_bias": (self.head_width,),
            "policy": (self.head_width, SIZE + 1),  # the last output pads it for tensor cores
            "pooled": (2 * self.head_width, self.head_width),
            "pooled_bias": (self.head_width,),
            "output": (self.head_width, POLICY),
            "output_bias": (POLICY,),
        }

    @property
    def multiplication_count(self) -> int:
        """The multiplications for one board in the blocks' dense layers, which take most time."""
        return SIZE * SIZE * self.block_count * self.cell_width * self.hidden_width


@dataclass(frozen=True, eq=False)
class AxialNetwork:
    """Float16 layers, with the metadata of their training."""

    architecture: AxialArchitecture
    layers: Mapping[str, NDArray[np.float16]]
    metadata: Mapping[str, Any]
    digest: str = ""

    @classmethod
    def load_file(cls, path: Path) -> Self:
        return cls.from_weights(load_weights(path, FILE_KIND, FORMAT_VERSION), path)

    @classmethod
    def from_weights(cls, weights: Weights, path: Path) -> Self:
        """Validate the contents of the weights file `path`."""
        architecture, metadata = read_architecture(
            weights, path, ARCHITECTURE_NAME, AxialArchitecture
        )
        check_layers(
            weights, path, architecture.shapes, dict.fromkeys(architecture.shapes, np.float16)
        )
        if not all(np.isfinite(layer).all() for layer in weights.tensors.values()):
            raise Drop7Error(f"{path} has weights that are not finite")
        return cls(architecture, weights.tensors, metadata, weights.digest)

    def save_file(self, path: Path) -> None:
        save_network(path, ARCHITECTURE_NAME, self.architecture, self.layers, self.metadata)
