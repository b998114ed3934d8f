"""What all network architectures share: the weights file's header, and the factory interface."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from drop7.errors import Drop7Error
from drop7.evaluators.base import EvaluatorFactory
from drop7.formats.weights import Weights, save_weights

FILE_KIND, FORMAT_VERSION = "value network", 2

DEFAULT_ARCHITECTURE = "line_nnue"
"""The architecture of a file that names none."""


class NetworkFactory(EvaluatorFactory):
    """The evaluator of a weights file. `checksum` is the digest of the file's tensors."""

    checksum: str

    @classmethod
    @abstractmethod
    def from_weights(cls, weights: Weights, path: Path) -> Self:
        """Validate `weights` and prepare them for inference. Errors name `path`."""


def get_architecture_name(weights: Weights, path: Path) -> str:
    """Return the name in the metadata `{"architecture": {"name": ..., **sizes}}`."""
    architecture = weights.metadata.get("architecture")
    if not isinstance(architecture, dict):
        raise Drop7Error(f"{path} does not name a known architecture")
    return str(architecture.get("name", DEFAULT_ARCHITECTURE))


def read_architecture[T](
    weights: Weights, path: Path, name: str, cls: type[T]
) -> tuple[T, dict[str, Any]]:
    """Return the sizes of the architecture `name` as a `cls`, and the rest of the metadata."""
    if (actual := get_architecture_name(weights, path)) != name:
        raise Drop7Error(f"{path} has the architecture {actual!r}, not {name!r}")
    metadata = dict(weights.metadata)
    sizes = {key: size for key, size in metadata.pop("architecture").items() if key != "name"}
    try:
        return cls(**sizes), metadata
    except (TypeError, Drop7Error) as error:
        raise Drop7Error(f"{path} does not name a known architecture ({error})") from error


def check_layers(
    weights: Weights,
    path: Path,
    shapes: Mapping[str, tuple[int, ...]],
    dtypes: Mapping[str, DTypeLike],
) -> None:
    actual = {name: (layer.shape, layer.dtype) for name, layer in weights.tensors.items()}
    if actual != {name: (shape, np.dtype(dtypes[name])) for name, shape in shapes.items()}:
        raise Drop7Error(f"the layers in {path} do not fit its architecture")


def save_network(
    path: Path,
    name: str,
    architecture: Any,
    layers: Mapping[str, NDArray[Any]],
    metadata: Mapping[str, Any],
) -> None:
    """`architecture` is the dataclass of sizes that `read_architecture` will return."""
    header = {"architecture": {"name": name, **asdict(architecture)}, **metadata}
    save_weights(path, FILE_KIND, FORMAT_VERSION, layers, header)
