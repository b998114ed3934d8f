"""The training loop: iterations of self-play and then learning, their schedules and metrics."""

import math
import time
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from drop7.evaluators.base import EvaluatorFactory
from drop7.evaluators.network.line_nnue.factory import LineNnueFactory
from drop7.evaluators.network.line_nnue.model import Network
from drop7.game import STANDARD_RULES
from drop7.training.value.config import ValueTrainingConfig, initialize_layers
from drop7.training.value.learner import LearnerFactory
from drop7.training.value.numba_learner import NumbaLearner
from drop7.training.value.replay_buffer import INITIAL_POSITION, ReplayBuffer
from drop7.training.value.self_play import (
    compute_td_targets,
    estimate_episode_count,
    generate_trajectory,
)

MOVES_PER_ITERATION = 1 << 13
_BUFFER_CAPACITY = 128 * MOVES_PER_ITERATION
_WARMUP_STEPS = 200
_FINAL_RATE_FRACTION = 0.02  # of the peak learning rate
_MIN_EMA_FRACTION = 0.04  # per iteration

_STORED_KEYS = {
    "move_count": "moves",
    "seconds": "seconds",
    "core_seconds": "core_seconds",
    "step_count": "steps",
    "episode_count": "deaths",
    "estimated_episode_count": "games",
    "squared_error_sum": "squared_error",
}


@dataclass
class TrainingState:
    """The cumulative counters of a run."""

    move_count: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    step_count: int = 0
    episode_count: int = 0
    estimated_episode_count: float = 0.0
    squared_error_sum: float = 0.0  # over steps, of the mean over each batch

    def to_metadata(self) -> dict[str, Any]:
        return {key: getattr(self, name) for name, key in _STORED_KEYS.items()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        return cls(**{name: metadata[key] for name, key in _STORED_KEYS.items()})


class TrainingMetrics(NamedTuple):
    """A row of curve.csv. The last three fields are means since the previous row."""

    moves: int
    core_seconds: float
    game_length: float
    adjusted_game_length: float
    error: float  # root mean square


class ValueTrainer:
    """The complete state of a run, which uses `thread_count` threads of `executor`.

    A run of `config.move_count` moves is deterministic for a fixed `thread_count`, if its learner
    is. `history` has the configuration and counters of each run that trained `initial_network`.
    """

    def __init__(
        self,
        config: ValueTrainingConfig,
        executor: Executor,
        thread_count: int,
        initial_network: Network | None = None,
        create_learner: LearnerFactory = NumbaLearner,
    ) -> None:
        self.config, self.thread_count, self._executor = config, thread_count, executor
        self.state, self.last_recorded_state = TrainingState(), TrainingState()
        self.curve: list[TrainingMetrics] = []
        self.initial_digest = initial_network.digest if initial_network else None
        self.history = get_training_history(initial_network) if initial_network else []
        layers = initialize_layers(config, initial_network)
        self.learner = create_learner(config.architecture, layers, executor, thread_count)
        self.buffer = ReplayBuffer(_BUFFER_CAPACITY)
        self.actor_positions: NDArray[np.int64] = np.tile(INITIAL_POSITION, (thread_count, 1))

    @property
    def progress(self) -> float:
        """The completed fraction of the run. The last iteration may take it above 1."""
        if self.config.seconds:
            return self.state.seconds / self.config.seconds
        return self.state.move_count / (self.config.move_count or 1)

    def export_network(self) -> Network:
        """Return the EMA weights, which play better than the current ones, with their history."""
        entry = {"recipe": self.config.to_metadata(), "totals": self.state.to_metadata()}
        return self.learner.export_network({"training": [*self.history, entry]})

    def run_iteration(self) -> None:
        """Play `MOVES_PER_ITERATION` moves, then train on a sample of the replay buffer."""
        state, start_time, start_cpu_time = self.state, time.perf_counter(), time.process_time()
        rng = np.random.default_rng([self.config.seed, len(self.history), state.move_count])
        stream_seeds = rng.integers(2**63, size=self.thread_count).tolist()
        run_actor = partial(self._run_actor, LineNnueFactory(self.export_network()))
        for episode_count, estimate in self._executor.map(
            run_actor, range(self.thread_count), stream_seeds
        ):
            state.episode_count += episode_count
            state.estimated_episode_count += estimate
        state.move_count += MOVES_PER_ITERATION

        iteration = state.move_count // MOVES_PER_ITERATION
        indices = rng.permutation(self._sample_indices(iteration))
        batch_count = math.ceil(len(indices) / self.config.batch_size)
        for offset in range(batch_count):
            batch = self.buffer.get_batch(indices[offset::batch_count])
            state.step_count += 1
            error = self.learner.train_batch(batch, self._get_learning_rate(), state.step_count)
            state.squared_error_sum += error / len(batch.targets)
        self.learner.update_ema(max(_MIN_EMA_FRACTION, 8 / (8 + iteration)))
        state.seconds += time.perf_counter() - start_time
        state.core_seconds += time.process_time() - start_cpu_time

    def record_metrics(self) -> None:
        """Append to `curve` the means of the iterations since its last row."""
        current_state, previous_state = self.state, self.last_recorded_state
        move_count = current_state.move_count - previous_state.move_count
        step_count = max(1, current_state.step_count - previous_state.step_count)
        rms_error = (
            (current_state.squared_error_sum - previous_state.squared_error_sum) / step_count
        ) ** 0.5
        length = move_count / max(1, current_state.episode_count - previous_state.episode_count)
        estimate = current_state.estimated_episode_count - previous_state.estimated_episode_count
        adjusted_length = move_count / estimate if estimate > 0 else length
        self.curve.append(
            TrainingMetrics(
                current_state.move_count,
                current_state.core_seconds,
                length,
                adjusted_length,
                rms_error,
            )
        )
        self.last_recorded_state = replace(current_state)

    def _run_actor(
        self, evaluator: EvaluatorFactory, thread_index: int, stream_seed: int
    ) -> tuple[int, float]:
        """Fill one thread's rows of the buffer. Returns its counted and estimated episodes."""
        offset = self.state.move_count % _BUFFER_CAPACITY
        bounds = thread_index, thread_index + 1
        rows = slice(*(offset + MOVES_PER_ITERATION * i // self.thread_count for i in bounds))
        trajectory, initial_value = generate_trajectory(
            evaluator,
            STANDARD_RULES,
            self.actor_positions[thread_index : thread_index + 1],
            stream_seed,
            self.config.disc_count,
            self.buffer.positions[rows],
        )
        td_lambda, targets = float(self.config.td_lambda), self.buffer.targets[rows]
        compute_td_targets(
            trajectory, td_lambda, evaluator.discount, evaluator.value_bounds, targets
        )
        self.buffer.update_priorities(rows, trajectory["value"])
        episode_count = int(trajectory["terminated"].sum())
        return episode_count, estimate_episode_count(trajectory, evaluator.discount, initial_value)

    def _sample_indices(self, iteration: int) -> NDArray[np.int64]:
        # An untrained network changes quickly, so it samples only the latest quarter of its moves.
        # A trained one would overfit a small buffer, so it takes fewer steps until that is full.
        move_count = self.state.move_count
        window_size = _BUFFER_CAPACITY
        if not self.history:
            window_size = min(window_size, max(MOVES_PER_ITERATION, move_count // 4))
        fraction = self.config.replay_ratio * MOVES_PER_ITERATION / window_size
        return self.buffer.sample_indices(
            move_count % _BUFFER_CAPACITY, min(window_size, move_count), fraction, iteration
        )

    def _get_learning_rate(self) -> float:
        """Linear warmup over steps, times linear decay over the run."""
        warmup = min(1, self.state.step_count / _WARMUP_STEPS)
        decay = 1 - (1 - _FINAL_RATE_FRACTION) * min(1, self.progress)
        return self.config.learning_rate * warmup * decay


def get_training_history(network: Network) -> list[dict[str, Any]]:
    return list(network.metadata.get("training", []))
