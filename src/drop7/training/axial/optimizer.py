"""Muon for the hidden matrices and Adam for the rest, with all state on the parameters' device.

Muon is due to Keller Jordan and others. PyTorch's implementation takes no stacks of matrices.
"""

import torch
from torch import Tensor

from drop7.training.axial.model import MATRIX_NAMES, Weights

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.02
_ADAM_RATE_RATIO = 0.2


class Optimizer:
    def __init__(self, parameters: Weights) -> None:
        self._parameters = parameters
        self._momenta = {name: torch.zeros_like(parameters[name]) for name in MATRIX_NAMES}
        device = parameters["expand"].device
        self._learning_rate = torch.zeros((), device=device)
        self._adam_rate = torch.zeros((), device=device)
        self._adam = torch.optim.Adam(
            [tensor for name, tensor in parameters.items() if name not in MATRIX_NAMES],
            lr=self._adam_rate,
            betas=(0.9, 0.99),
            fused=True,
            capturable=device.type == "cuda",
        )

    def set_learning_rate(self, learning_rate: float) -> None:
        self._learning_rate.fill_(learning_rate)
        self._adam_rate.fill_(learning_rate * _ADAM_RATE_RATIO)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def apply_gradients(self, gradients: Weights) -> None:
        for name, gradient in gradients.items():
            parameter = self._parameters[name]
            gradient = gradient.nan_to_num(0, 0, 0).contiguous()  # float16 can overflow
            if name in self._momenta:
                momentum = self._momenta[name].lerp_(gradient, 1 - _MOMENTUM)
                update = _orthogonalize_matrices(gradient.lerp_(momentum, _MOMENTUM))
                parameter -= self._learning_rate * (update + _WEIGHT_DECAY * parameter)
            else:
                parameter.grad = gradient
        self._adam.step()


def _orthogonalize_matrices(matrices: Tensor) -> Tensor:
    """Bring every singular value near 1, by five Newton-Schulz iterations."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return _orthogonalize_matrices(matrices.mT).mT
    stack = matrices.reshape(-1, *matrices.shape[-2:])
    stack = stack / (stack.norm(dim=(1, 2), keepdim=True) + 1e-20)
    stack = stack.bfloat16() if stack.is_cuda else stack
    for _ in range(5):
        gram = stack @ stack.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        stack = torch.baddbmm(stack, polynomial, stack, beta=3.4445)
    return stack.view(matrices.shape)
