import numpy as np
import pytest
import safetensors.numpy

from drop7 import Drop7Error
from drop7.formats.weights import load_weights, save_weights


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "new" / "weights"
    save_weights(path, "toy", 1, {"w": np.arange(6.0).reshape(2, 3).T}, {"run": [1, "a"]})
    return path


def test_load_weights_returns_saved_tensors_and_metadata(path):
    tensors, metadata, _ = load_weights(path, "toy", 1)
    assert (tensors["w"].tolist(), metadata) == ([[0, 3], [1, 4], [2, 5]], {"run": [1, "a"]})
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-3],
        lambda data: data[:-1] + b"\x01",
        lambda data: b"",
        lambda data: safetensors.numpy.save({"w": np.zeros(3)}),
    ],
)
def test_load_weights_rejects_corrupt_file(path, corrupt):
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(Drop7Error, match="damaged"):
        load_weights(path, "toy", 1)


def test_load_weights_names_wrong_kind_or_version(path):
    with pytest.raises(Drop7Error, match="holds a toy, not a clone"):
        load_weights(path, "clone", 1)
    with pytest.raises(Drop7Error, match="format version 1"):
        load_weights(path, "toy", 2)


def test_load_weights_accepts_versions_from_min_version(path):
    assert load_weights(path, "toy", 2, min_version=1).tensors["w"].shape == (3, 2)
    with pytest.raises(Drop7Error, match="format version 1"):
        load_weights(path, "toy", 3, min_version=2)
