"""The axial network in PyTorch, as functions of a dictionary of weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from drop7.evaluators.network.axial.features import DROP_EFFECTS, PLANE_COUNT
from drop7.evaluators.network.axial.model import AxialArchitecture
from drop7.evaluators.network.axial.outputs import OUTPUT_RANGES
from drop7.game.board import SIZE

type Weights = dict[str, Tensor]

MATRIX_NAMES = ("expand", "contract", "columns", "pooled")
_FLOAT32_NAMES = ("pooled", "pooled_bias", "output", "output_bias")
# Weights are parameters times these gains, so that one learning rate suits both heads.
_GAINS = {"policy": 4.0, "output": 0.25, "output_bias": 0.25}


def create_parameters(architecture: AxialArchitecture, device: torch.device) -> Weights:
    """Return random parameters. Every block starts as the identity."""
    shapes = architecture.shapes
    parameters = {name: torch.zeros(shape) for name, shape in shapes.items()}
    for name in "expand", "columns", "pooled":
        parameters[name].normal_(0, shapes[name][-2] ** -0.5)
    parameters["embedding"].normal_(0, 0.05)
    parameters["shared_embedding"] = 0.25 * torch.randn(shapes["embedding"][1:])
    parameters["expand_bias"] -= 0.2  # starts sparse
    parameters["output"] += 0.02 * torch.randn(architecture.head_width, 1)
    parameters["output_bias"] -= 2 / _GAINS["output_bias"]
    return {name: tensor.to(device) for name, tensor in parameters.items()}


def import_layers(layers: Mapping[str, NDArray[np.float16]], device: torch.device) -> Weights:
    """Return parameters that `compose_weights` turns into `layers`."""
    parameters = {
        name: torch.tensor(layer, dtype=torch.float32, device=device) / _GAINS.get(name, 1)
        for name, layer in layers.items()
    }
    return parameters | {"shared_embedding": torch.zeros_like(parameters["embedding"][0])}


def compose_weights(parameters: Weights, dtype: torch.dtype) -> Weights:
    """The weights that the forward pass reads, mostly in `dtype`.

    An embedding has a part for its cell and a part shared by all cells. For a probe's plane, the
    shared part depends on the distance from the probed column.
    """
    weights = dict(parameters)
    shared_embedding = weights.pop("shared_embedding")
    planes = torch.arange(PLANE_COUNT, device=shared_embedding.device)
    columns = torch.arange(SIZE, device=shared_embedding.device)[:, None]
    sources = (planes - DROP_EFFECTS) % SIZE
    rows = torch.where(planes < DROP_EFFECTS, planes, planes - sources + (columns - sources).abs())
    by_column = (rows[..., None] == planes).to(shared_embedding.dtype) @ shared_embedding
    by_cell = weights["embedding"].unflatten(0, (SIZE, SIZE))
    weights["embedding"] = (by_cell + by_column[:, None]).flatten(0, 1)
    weights |= {name: weights[name] * gain for name, gain in _GAINS.items()}
    return {
        name: weight if name in _FLOAT32_NAMES else weight.to(dtype)
        for name, weight in weights.items()
    }


def compute_logits(
    weights: Weights,
    planes: Tensor,
    penalty: Tensor | None = None,
    activations: list[Tensor] | None = None,
) -> Tensor:
    """The logits [board, output] of `planes` [board, plane].

    `penalty` [hidden unit] is the gradient of an L1 term on each block's hidden layer, which is
    appended to `activations`.
    """
    embedding = weights["embedding"]
    cells = torch.bmm(_unpack_bits(planes).to(embedding.dtype), embedding)
    lines = cells.transpose(0, 1).reshape(SIZE * len(planes), -1)
    for block in zip(weights["expand"], weights["expand_bias"], weights["contract"], strict=True):
        lines, hidden = _ResidualBlock.apply(lines, *block, penalty)
        if activations is not None:
            activations.append(hidden)
    columns = torch.addmm(weights["columns_bias"], lines, weights["columns"]).relu_()
    policy = (columns @ weights["policy"])[:, :SIZE].reshape(len(planes), -1)
    columns = columns.unflatten(0, (-1, SIZE))
    pooled = torch.cat([columns.mean(1), columns.max(1).values], 1).float()
    hidden = torch.addmm(weights["pooled_bias"], pooled, weights["pooled"]).relu_()
    return torch.cat([torch.addmm(weights["output_bias"], hidden, weights["output"]), policy], 1)


def create_output_ranges(device: torch.device) -> Tensor:
    return torch.tensor(OUTPUT_RANGES, device=device)


def _unpack_bits(planes: Tensor) -> Tensor:
    """Bytes [7 * column + row, board, plane] of 0 or 1. Eight planes are shifted at once."""
    rows = planes.view(torch.uint8).unflatten(1, (-1, 8))[..., :SIZE].permute(2, 0, 1).contiguous()
    shifts = torch.arange(SIZE, device=planes.device).view(-1, 1, 1, 1)
    bits = (rows.view(torch.int64) >> shifts).bitwise_and_(0x0101010101010101)
    return bits.view(torch.uint8).flatten(0, 1)


def _transpose_lines(lines: Tensor) -> Tensor:
    """State each board's seven columns into its seven rows, or back."""
    chunks = lines.view(torch.complex128)  # copies 16 bytes at a time
    boards = chunks.view(len(lines) // SIZE, SIZE, SIZE, -1)
    return boards.transpose(1, 2).contiguous().view(len(lines), -1).view(lines.dtype)


class _ResidualBlock(torch.autograd.Function):  # type: ignore[misc]
    """`transpose(lines + relu(lines @ expand + bias) @ contract)`, in few passes over memory."""

    @staticmethod
    def forward(
        ctx: Any,
        lines: Tensor,
        expand: Tensor,
        bias: Tensor,
        contract: Tensor,
        penalty: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        hidden = torch._addmm_activation(bias, lines, expand)
        ctx.save_for_backward(lines, hidden, expand, contract, penalty)
        ctx.mark_non_differentiable(hidden)
        ctx.set_materialize_grads(False)
        if penalty is None:  # inference, where nothing reads `lines` again
            return _transpose_lines(lines.addmm_(hidden, contract)), hidden
        return _transpose_lines(torch.addmm(lines, hidden, contract)), hidden

    @staticmethod
    def backward(ctx: Any, d_output: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
        if d_output is None:
            return (None,) * 5
        lines, hidden, expand, contract, penalty = ctx.saved_tensors
        d_lines = _transpose_lines(d_output.contiguous())
        d_contract = hidden.T @ d_lines
        d_hidden = torch.addmm(penalty, d_lines, contract.T)
        d_hidden = torch.ops.aten.threshold_backward(d_hidden, hidden, 0)
        d_lines.addmm_(d_hidden, expand.T)
        return d_lines, lines.T @ d_hidden, d_hidden.sum(0), d_contract, None
