"""Load a weights file as an evaluator factory, by the architecture name in its metadata."""

from functools import cache
from pathlib import Path

from drop7.defaults import DEFAULT_WEIGHTS
from drop7.errors import Drop7Error
from drop7.evaluators.network.axial.factory import AxialFactory
from drop7.evaluators.network.axial.model import ARCHITECTURE_NAME as AXIAL
from drop7.evaluators.network.base import (
    FILE_KIND,
    FORMAT_VERSION,
    NetworkFactory,
    get_architecture_name,
)
from drop7.evaluators.network.line_nnue.factory import LineNnueFactory
from drop7.evaluators.network.line_nnue.model import ARCHITECTURE_NAME as LINE_NNUE
from drop7.formats.filesystem import expand_user_path
from drop7.formats.weights import load_weights

# Imported eagerly, so that the source digests of policies and of luck cover every architecture.
ARCHITECTURES: dict[str, type[NetworkFactory]] = {LINE_NNUE: LineNnueFactory, AXIAL: AxialFactory}

_DEFAULT_WEIGHTS_PATH = Path(__file__).with_name("champion.safetensors")


def get_weights_path(name: str) -> Path:
    """Return the path of the weights file `name`, which may be `DEFAULT_WEIGHTS`."""
    return _DEFAULT_WEIGHTS_PATH if name == DEFAULT_WEIGHTS else expand_user_path(name)


def load_network(name: str = DEFAULT_WEIGHTS) -> NetworkFactory:
    """Load the weights file `name`. Only the default weights are cached."""
    return (
        _load_default_network() if name == DEFAULT_WEIGHTS else _load_file(get_weights_path(name))
    )


@cache
def _load_default_network() -> NetworkFactory:
    return _load_file(_DEFAULT_WEIGHTS_PATH)


def _load_file(path: Path) -> NetworkFactory:
    weights = load_weights(path, FILE_KIND, FORMAT_VERSION)
    name = get_architecture_name(weights, path)
    if name not in ARCHITECTURES:
        raise Drop7Error(
            f"{path} has the architecture {name!r}; this drop7 reads: {', '.join(ARCHITECTURES)}"
        )
    return ARCHITECTURES[name].from_weights(weights, path)
