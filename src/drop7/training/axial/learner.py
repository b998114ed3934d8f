"""A replay buffer on the device, and the gradient steps that sample it."""

from collections.abc import Callable

import torch
from torch import Tensor

from drop7.evaluators.network.axial.features import PLANE_COUNT
from drop7.training.axial.model import Weights, compose_weights, compute_logits
from drop7.training.axial.optimizer import Optimizer

type Loss = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

_LOSS_SCALE = 4.0  # keeps float16 gradients clear of underflow
_EMA_RATE = 0.01
_GRAPH_WARMUP_STEPS = 3
_MAX_DENSITY = 0.15
_PENALTY_RANGE = (1e-6, 1e-2)


def get_compute_dtype(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32


class TorchLearner:
    """Trains `parameters` in place. `averaged` follows them, and `weights` is composed from it.

    An L1 penalty holds the fraction of active hidden units to `_MAX_DENSITY`, since inference on
    a CPU skips the others.
    """

    def __init__(
        self,
        parameters: Weights,
        loss: Loss,
        label_count: int,
        batch_size: int,
        capacity: int,
    ) -> None:
        device = parameters["expand"].device
        self._dtype = get_compute_dtype(device)
        self.averaged = {name: tensor.clone() for name, tensor in parameters.items()}
        self.weights = compose_weights(self.averaged, self._dtype)
        self._parameters = {name: tensor.requires_grad_() for name, tensor in parameters.items()}
        self._optimizer = Optimizer(self._parameters)
        self._loss, self._batch_size = loss, batch_size
        self._planes = torch.zeros(capacity, PLANE_COUNT, dtype=torch.int64, device=device)
        self._labels = torch.zeros(capacity, label_count, device=device)
        self._size = torch.zeros((), dtype=torch.int64, device=device)
        self.example_count = self.step_count = 0
        self._penalty = torch.full((), 10 * _PENALTY_RANGE[0], device=device)
        self.mean_error = torch.zeros((), device=device)
        self._graph: torch.cuda.CUDAGraph | None = None

    def add_examples(self, planes: Tensor, labels: Tensor) -> None:
        """Overwrite the oldest examples."""
        capacity = len(self._planes)
        while len(planes):
            start = self.example_count % capacity
            count = min(len(planes), capacity - start)
            self._planes[start : start + count] = planes[:count]
            self._labels[start : start + count] = labels[:count]
            self.example_count += count
            planes, labels = planes[count:], labels[count:]
        self._size.fill_(min(self.example_count, capacity))

    def train_batch(self, learning_rate: float) -> None:
        """On a GPU, a CUDA graph replays the step, which saves launching each kernel."""
        self._optimizer.set_learning_rate(learning_rate)
        if self._planes.is_cuda and self.step_count == _GRAPH_WARMUP_STEPS:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._run_step()
        if self._graph is None:
            self._run_step()
        else:
            self._graph.replay()
        self.step_count += 1

    def _run_step(self) -> None:
        indices = torch.randint(1 << 40, (self._batch_size,), device=self._size.device) % self._size
        weights = compose_weights(self._parameters, self._dtype)
        penalty = self._penalty.to(self._dtype).repeat(weights["expand"].shape[-1])
        activations: list[Tensor] = []
        logits = compute_logits(weights, self._planes[indices], penalty, activations)
        loss, errors = self._loss(logits, self._labels[indices])
        gradients = torch.autograd.grad(loss * _LOSS_SCALE, list(self._parameters.values()))
        self._optimizer.apply_gradients(dict(zip(self._parameters, gradients, strict=True)))
        with torch.no_grad():
            for name, parameter in self._parameters.items():
                self.averaged[name].lerp_(parameter, _EMA_RATE)
            for name, tensor in compose_weights(self.averaged, self._dtype).items():
                self.weights[name].copy_(tensor)
            self.mean_error.lerp_(errors.abs().mean(), _EMA_RATE)
            sample = torch.cat([hidden[:256] for hidden in activations], 1)
            excess = ((sample > 0).float().mean() / _MAX_DENSITY - 1).clamp(-0.1, 0.1)
            self._penalty.mul_(1 + 0.02 * excess).clamp_(*_PENALTY_RANGE)
