"""The hyperparameters of a run that trains an axial network."""

import math
from dataclasses import dataclass

from drop7.errors import Drop7Error, check_int_range


@dataclass(frozen=True)
class AxialTrainingConfig:
    """The learning rate falls linearly over `seconds`. Field names are stored in network files."""

    seconds: float
    learning_rate: float = 0.005
    batch_size: int = 8192
    replay_ratio: float = 2.0  # training samples per example
    game_count: int = 3072  # concurrent games of each actor thread
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.seconds < math.inf:
            raise Drop7Error(f"the training time must be positive and finite, got {self.seconds} s")
        if not 0 < self.learning_rate <= 0.1:
            raise Drop7Error(f"rate must be in (0, 0.1], got {self.learning_rate}")
        if not 0.1 <= self.replay_ratio <= 16:
            raise Drop7Error(f"reuse must be in [0.1, 16], got {self.replay_ratio}")
        check_int_range("batch", self.batch_size, 32, 1 << 16)
        check_int_range("games", self.game_count, 4, 1 << 14)
        check_int_range("seed", self.seed, 0, 2**32 - 1)
