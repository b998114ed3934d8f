"""`drop7 train axial`. These tests need the `train` extra."""

import numpy as np
import pytest

from drop7.evaluators.network.axial.features import PLANE_COUNT
from drop7.evaluators.network.axial.inference import BATCH_SIZE, allocate_batch, compute_logits
from drop7.evaluators.network.axial.model import AxialArchitecture, AxialNetwork
from drop7.evaluators.network.axial.quantization import quantize_weights
from drop7.game.board import ALL_CELLS

torch = pytest.importorskip("torch")

from drop7.training.axial import model  # noqa: E402

OPTIONS = "--minutes 0.03 --blocks 2 --hidden-width 64 --head-width 32 --games 16 --batch 32"
OPTIONS = [*OPTIONS.split(), "--threads", "1", "--json"]


@pytest.fixture
def parameters():
    torch.manual_seed(0)
    initial_parameters = model.create_parameters(
        AxialArchitecture(2, 16, 64, 32), torch.device("cpu")
    )
    return {
        name: tensor + 0.05 * torch.randn_like(tensor)
        for name, tensor in initial_parameters.items()
    }


@pytest.fixture
def planes():
    words = np.random.default_rng(0).integers(1 << 56, size=(4, BATCH_SIZE, PLANE_COUNT))
    return np.bitwise_and.reduce(words) & ALL_CELLS


def test_integer_inference_matches_the_training_model(parameters, planes):
    weights = model.compose_weights(parameters, torch.float32)
    expected = model.compute_logits(weights, torch.from_numpy(planes)).numpy()
    quantized_weights = quantize_weights({name: tensor.numpy() for name, tensor in weights.items()})
    batch = allocate_batch(quantized_weights)
    batch["planes"] = planes
    compute_logits(quantized_weights, batch, BATCH_SIZE)
    assert batch["logits"] == pytest.approx(expected, abs=0.03)
    assert batch["logits"][:, :7] == pytest.approx(expected[:, :7], abs=0.001)


def test_block_gradients_match_finite_differences():
    torch.manual_seed(0)
    shapes = [(7, 14), (14, 5), (5,), (5, 14)]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    penalty = torch.zeros(5, dtype=torch.float64)
    assert torch.autograd.gradcheck(lambda *x: model._ResidualBlock.apply(*x, penalty)[0], inputs)


def test_imported_layers_compose_to_themselves(parameters):
    weights = model.compose_weights(parameters, torch.float16)
    layers = {name: tensor.half().numpy() for name, tensor in weights.items()}
    actual = model.compose_weights(model.import_layers(layers, torch.device("cpu")), torch.float16)
    assert all((actual[name].half().numpy() == layer).all() for name, layer in layers.items())


def test_runs_play_distill_and_never_overwrite(cli, tmp_path):
    teacher = cli("train", "axial", tmp_path / "teacher", *OPTIONS).json
    assert teacher["curve"][-1]["seconds"] >= 1.8
    path = tmp_path / "teacher" / "network.safetensors"
    assert AxialNetwork.load_file(path).layers["contract"].any()  # it starts at zero

    contents = path.read_bytes()
    assert cli("train", "axial", tmp_path / "teacher", *OPTIONS).json == teacher
    rejected_result = cli("train", "axial", tmp_path / "teacher", *OPTIONS, "--seed", 1)
    assert (rejected_result.status, "seed 0, not 1" in rejected_result.err) == (2, True)
    assert cli("train", "value", tmp_path / "teacher", "--moves", 100).status == 2
    assert path.read_bytes() == contents

    student = cli("train", "axial", tmp_path / "student", *OPTIONS, "--teacher", path).json
    policy = f"champion:depth=1,weights={student['network']}"
    assert cli("run", policy, "--games", 2, "--cap", 10, "--no-luck").status == 0
