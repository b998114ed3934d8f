"""Weights and checkpoints: safetensors files with a kind, a format version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from drop7.errors import Drop7Error
from drop7.formats.filesystem import write_atomically


class Weights(NamedTuple):
    """The contents of a weights file. `digest` is the checksum of `tensors` alone."""

    tensors: dict[str, NDArray[Any]]
    metadata: dict[str, Any]
    digest: str


def save_weights(
    path: Path,
    kind: str,
    version: int,
    tensors: Mapping[str, NDArray[Any]],
    metadata: Mapping[str, Any],
) -> None:
    arrays = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    digest = _compute_digest(arrays)
    header = {"kind": kind, "version": version, "digest": digest, "notes": dict(metadata)}
    write_atomically(path, safetensors.numpy.save(arrays, {"drop7": json.dumps(header)}))


def load_weights(path: Path, kind: str, version: int, *, min_version: int | None = None) -> Weights:
    """Read a file of `kind` whose format is `version`, or from `min_version` up to `version`."""
    if not path.is_file():
        raise Drop7Error(f"there is no file {path}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["drop7"])
            if header["kind"] != kind:
                raise Drop7Error(f"{path} holds a {header['kind']}, not a {kind}")
            if header["version"] not in range(min_version or version, version + 1):
                raise Drop7Error(
                    f"{path} has format version {header['version']}, and this drop7 reads {version}"
                )
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
            weights = Weights(tensors, dict(header["notes"]), header["digest"])
    except (
        OSError,
        KeyError,
        TypeError,
        json.JSONDecodeError,
        safetensors.SafetensorError,
    ) as error:
        raise Drop7Error(f"{path} is damaged, or is not a drop7 {kind} ({error})") from error
    if _compute_digest(weights.tensors) != weights.digest:
        raise Drop7Error(f"{path} is damaged: its contents do not match their checksum")
    return weights


def _compute_digest(tensors: Mapping[str, NDArray[Any]]) -> str:
    hasher = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        hasher.update(f"{name} {tensor.dtype} {tensor.shape}".encode())
        hasher.update(tensor.tobytes())
    return hasher.hexdigest()[:32]
