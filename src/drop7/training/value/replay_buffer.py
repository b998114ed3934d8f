"""The replay buffer between self-play and the learner, with prioritized replay.

Most of the gradient comes from the few positions with a large TD error. They are sampled more
often, with proportionally smaller importance weights, which keeps the gradient unbiased and lowers
its variance.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7.game.modes import HARDCORE, MODES, MOVES_PER_RISE

MOVES_TO_RISE_INDEX = 4
"""A position is a row of five integers: the four bitboards, then the clock by `encode_clock`.
In Hardcore, that is the moves to the rise."""

INITIAL_POSITION = np.array([*MODES[HARDCORE].initial_board, MOVES_PER_RISE])

_PRIORITY_OFFSET = 0.2  # added to each squared TD error, as a fraction of their mean
_GOLDEN_RATIO_CONJUGATE = (5**0.5 - 1) / 2


class Batch(NamedTuple):
    """`positions` is `[batch_size, 5]`. `targets`, in [0, 1], and `weights` are `[batch_size]`."""

    positions: NDArray[np.int64]
    targets: NDArray[np.float64]
    weights: NDArray[np.float32]


class ReplayBuffer:
    """A ring buffer of positions, each with a target and a sampling priority of mean 1."""

    def __init__(self, capacity: int) -> None:
        self.positions: NDArray[np.int64] = np.tile(INITIAL_POSITION, (capacity, 1))
        self.targets: NDArray[np.float64] = np.zeros(capacity)
        self.priorities: NDArray[np.float32] = np.ones(capacity, np.float32)
        self._phases = (np.arange(capacity) * 2**0.5 % 1).astype(np.float32)

    def update_priorities(self, indices: slice, predicted_values: NDArray[np.float64]) -> None:
        """Set the priorities of the new rows `indices` from their TD errors, with mean 1."""
        squared_errors = (self.targets[indices] - predicted_values) ** 2
        priorities = np.sqrt(squared_errors + _PRIORITY_OFFSET * squared_errors.mean() + 1e-12)
        self.priorities[indices] = priorities / priorities.mean()

    def sample_indices(
        self, end: int, window_size: int, fraction: float, iteration: int
    ) -> NDArray[np.int64]:
        """Sample `fraction` of the `window_size` rows before `end`, in proportion to priority.

        The sampling is systematic: over successive values of `iteration`, a row recurs at even
        intervals. Independent draws would skip some rows and repeat others, which wastes up to
        half of the data.
        """
        indices = np.arange(end - window_size, end)  # negative indices wrap around the ring
        phases = self._phases[indices] + np.float32(iteration * _GOLDEN_RATIO_CONJUGATE % 1)
        advanced_phases = phases + self.priorities[indices] * np.float32(fraction)
        return indices.repeat(advanced_phases.astype(np.int32) - phases.astype(np.int32))

    def get_batch(self, indices: NDArray[np.int64]) -> Batch:
        """Gather the rows `indices`, with importance weights that cancel their priorities."""
        weights = np.float32(1) / self.priorities[indices]
        return Batch(self.positions[indices], self.targets[indices], weights)
