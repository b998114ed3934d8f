"""The CPU learner: data-parallel gradients from Numba kernels, and sparse Adam."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np

from drop7.evaluators.network.line_nnue.model import Architecture, Network
from drop7.training.value.backpropagation import accumulate_gradients, allocate_activations
from drop7.training.value.config import FloatLayers
from drop7.training.value.learner import Tensors
from drop7.training.value.replay_buffer import MOVES_TO_RISE_INDEX, Batch
from drop7.training.value.sparse_adam import SparseAdam

_STATE_KEY = "optimiser"


class NumbaLearner:
    """A `Learner` that is deterministic for a fixed `thread_count`."""

    def __init__(
        self, architecture: Architecture, layers: FloatLayers, executor: Executor, thread_count: int
    ) -> None:
        self._architecture, self._executor = architecture, executor
        self._thread_indices = range(thread_count)
        self._optimizer = SparseAdam(architecture, layers, thread_count)
        self._activations = [allocate_activations(architecture) for _ in self._thread_indices]

    def train_batch(self, batch: Batch, learning_rate: float, step: int) -> float:
        compute_gradients = partial(self._compute_gradients, batch)
        squared_error = sum(self._executor.map(compute_gradients, self._thread_indices))
        apply_gradients = partial(self._optimizer.apply_gradients, learning_rate, step)
        list(self._executor.map(apply_gradients, self._thread_indices))
        return squared_error

    def update_ema(self, fraction: float) -> None:
        self._optimizer.update_ema(fraction)

    def export_network(self, metadata: Mapping[str, Any]) -> Network:
        return Network.quantize_weights(self._architecture, self._optimizer.ema_weights, metadata)

    def get_state(self) -> Tensors:
        return {_STATE_KEY: self._optimizer.state}

    def load_state(self, tensors: Tensors) -> None:
        np.copyto(self._optimizer.state, tensors[_STATE_KEY])

    def _compute_gradients(self, batch: Batch, thread_index: int) -> float:
        rows = np.arange(thread_index, len(batch.targets), len(self._thread_indices))
        # Positions with equal moves to the rise share weights, so sorting improves cache locality.
        rows = rows[batch.positions[rows, MOVES_TO_RISE_INDEX].argsort(kind="stable")]
        gradients = self._optimizer.gradients[thread_index]
        squared_error = accumulate_gradients(
            self._optimizer.weights,
            gradients,
            self._activations[thread_index],
            batch.positions[rows],
            batch.targets[rows],
            batch.weights[rows],
        )
        # The mix weights of the five buckets are similar, so each also gets the gradient of all.
        gradients["mix"] += gradients["mix"].sum(axis=0)
        return squared_error
