"""The interface between the training loop and an implementation of gradient descent."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.network.line_nnue.model import Architecture, Network
from drop7.training.value.config import FloatLayers
from drop7.training.value.replay_buffer import Batch

type Tensors = Mapping[str, NDArray[np.generic]]


class Learner(Protocol):
    """Owns the weights, their exponential moving average (EMA) and the optimizer's state.

    The loop owns self-play, sampling, both schedules, the metrics and the checkpoint file.
    """

    def train_batch(self, batch: Batch, learning_rate: float, step: int) -> float:
        """Take optimizer step number `step`, from 1, on the weighted cross-entropy of `batch`.

        Returns the weighted sum of the squared errors of the predicted values, before the step.
        """
        ...

    def update_ema(self, fraction: float) -> None:
        """Move the EMA weights by `fraction` of their distance to the current weights."""
        ...

    def export_network(self, metadata: Mapping[str, Any]) -> Network:
        """Quantize the EMA weights, which must be mirror-symmetric, for self-play and saving."""
        ...

    def get_state(self) -> Tensors:
        """Return the tensors that a checkpoint must store to resume this learner.

        The loop reserves the names `positions`, `targets`, `attention` and `games`.
        """
        ...

    def load_state(self, tensors: Tensors) -> None:
        """Restore a result of `get_state`. Raises `KeyError` or `ValueError` on a mismatch."""
        ...


class LearnerFactory(Protocol):
    """Creates a learner from initial `layers`. It may run `thread_count` tasks on `executor`."""

    def __call__(
        self,
        architecture: Architecture,
        layers: FloatLayers,
        executor: Executor,
        thread_count: int,
        /,
    ) -> Learner: ...
