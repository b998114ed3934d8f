"""The training loop: self-play, or distillation of a teacher, with its schedule and metrics."""

import time
from collections.abc import Generator, Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from drop7.errors import Drop7Error
from drop7.evaluators.network.axial.model import AxialArchitecture, AxialNetwork
from drop7.evaluators.network.axial.outputs import OUTPUT_COUNT
from drop7.training.axial.config import AxialTrainingConfig
from drop7.training.axial.learner import TorchLearner, get_compute_dtype
from drop7.training.axial.losses import compute_distillation_loss, compute_self_play_loss
from drop7.training.axial.model import compose_weights, create_parameters, import_layers
from drop7.training.axial.pipeline import DeviceActor, stream_batches
from drop7.training.axial.self_play import ALL_MOVES, DEATHS, LABEL_COUNT, SCORE, create_actor

_WARMUP_STEPS = 100
_FINAL_RATE_FRACTION = 0.02  # relative to the peak learning rate
_WARMUP_BATCHES = 4  # in the replay buffer before the first step
_BUFFER_BATCHES = 128


class Snapshot(NamedTuple):
    """The averaged weights after `seconds`, with counts since the previous snapshot."""

    layers: Mapping[str, NDArray[np.float16]]
    seconds: float
    move_count: int
    mean_score: float | None  # of the actors' games, which a teacher plays if there is one
    mean_error: float  # in points, against the training targets


class AxialTrainer:
    """Trains by self-play or, with a `teacher`, on its outputs for the boards of its self-play."""

    def __init__(
        self,
        config: AxialTrainingConfig,
        initial: AxialArchitecture | AxialNetwork,
        teacher: AxialNetwork | None,
        thread_count: int,
        elapsed_seconds: float,
    ) -> None:
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        if device.type == "cuda":
            torch.backends.cuda.matmul.allow_tf32 = True
            torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
            torch.cuda.set_stream(torch.cuda.Stream())  # the default one would block actors' copies
        generator = np.random.default_rng([config.seed, round(1000 * elapsed_seconds)])
        torch.manual_seed(int(generator.integers(1 << 63)))
        if isinstance(initial, AxialNetwork):
            parameters = import_layers(initial.layers, device)
        else:
            parameters = create_parameters(initial, device)
        self.config, self.elapsed_seconds = config, elapsed_seconds
        self._is_distilling = teacher is not None
        self._learner = TorchLearner(
            parameters,
            compute_distillation_loss if teacher else compute_self_play_loss,
            OUTPUT_COUNT if teacher else LABEL_COUNT,
            config.batch_size,
            _BUFFER_BATCHES * config.batch_size,
        )
        self._actor_weights = self._learner.weights
        if teacher:
            teacher_parameters = import_layers(teacher.layers, device)
            self._actor_weights = compose_weights(teacher_parameters, get_compute_dtype(device))
        self._actors = [
            DeviceActor(create_actor(config.game_count, generator), device)
            for _ in range(thread_count)
        ]
        self._previous_totals = self._sum_totals()

    def iter_batches(self) -> Generator[None]:
        """Train until `config.seconds` have elapsed, yielding after each actor's batch."""
        config, learner, start_time = self.config, self._learner, None
        with closing(stream_batches(self._actors, self._actor_weights)) as actors:
            for actor in actors:
                if self._is_distilling:
                    learner.add_examples(*actor.get_boards())
                elif actor.has_examples:
                    learner.add_examples(*actor.get_examples())
                batch_count = learner.example_count / config.batch_size - _WARMUP_BATCHES
                while learner.step_count + 1 <= batch_count * config.replay_ratio:
                    learner.train_batch(self._get_learning_rate())
                if learner.step_count:  # by now the kernels have compiled
                    start_time = start_time or time.monotonic() - self.elapsed_seconds
                    self.elapsed_seconds = time.monotonic() - start_time
                yield
                if self.elapsed_seconds >= config.seconds:
                    return

    def take_snapshot(self) -> Snapshot:
        weights = compose_weights(self._learner.averaged, torch.float16)
        layers = {name: tensor.half().cpu().numpy() for name, tensor in weights.items()}
        if not all(np.isfinite(layer).all() for layer in layers.values()):
            raise Drop7Error(f"training diverged at rate {self.config.learning_rate}; lower it")
        totals = self._sum_totals()
        counts, self._previous_totals = totals - self._previous_totals, totals
        mean_score = float(counts[SCORE] / counts[DEATHS]) if counts[DEATHS] else None
        mean_error = float(self._learner.mean_error)
        return Snapshot(
            layers, self.elapsed_seconds, int(counts[ALL_MOVES]), mean_score, mean_error
        )

    def _sum_totals(self) -> NDArray[np.float64]:
        totals: NDArray[np.float64] = np.sum([actor.actor.totals for actor in self._actors], 0)
        return totals

    def _get_learning_rate(self) -> float:
        """Linear warmup over steps, times linear decay over the run."""
        warmup = min(1, (self._learner.step_count + 1) / _WARMUP_STEPS)
        decay = 1 - (1 - _FINAL_RATE_FRACTION) * min(1, self.elapsed_seconds / self.config.seconds)
        return self.config.learning_rate * warmup * decay
