"""A trained agent as a policy, to be run and compared like any other."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drop7.errors import check_int_range
from drop7.game import Position
from drop7.game.board import SIZE
from drop7.gym.batch import MAX_OBSERVED_LEVEL, OBSERVATION_DTYPE, Observation
from drop7.parallel.cancellation import CancellationToken
from drop7.plugins.declarations import describe_object
from drop7.policies import Decision, Policy
from drop7.policies.illegal_moves import IllegalMoveFallbackPolicy


def observe(position: Position) -> tuple[Observation, NDArray[np.bool_]]:
    """Return the observation and the action mask that the environment gives in `position`."""
    numbers = [position.disc, position.moves_to_rise]
    if position.level is not None:
        numbers.append(min(position.level, MAX_OBSERVED_LEVEL))
    cells = np.frombuffer(position.board.encode(), np.uint8) - ord("0")
    observation = np.concatenate([cells, numbers], dtype=OBSERVATION_DTYPE)
    return observation, observation[:SIZE] == 0


def as_policy(act: Callable[[Any, Any], Any], name: str = "agent") -> Policy:
    """Return the policy that plays `act(observation, action_mask)`, one game at a time.

    An agent may continue to train, so a run reuses its stored games only with `resume=True`.

    >>> as_policy(lambda observation, mask: mask.argmax()).play([1])[0].columns[:3]
    '000'
    """
    lock = threading.RLock()

    class Agent(IllegalMoveFallbackPolicy):
        """A Gymnasium agent."""

        def get_identity(self) -> dict[str, Any]:
            return {"act": describe_object(act)}

        def get_thread_lock(self) -> AbstractContextManager[object]:
            return lock

        def _compute_decision(
            self, position: Position, threads: int, cancellation: CancellationToken
        ) -> Decision:
            with lock:
                action = act(*observe(position))
            action = action.item() if getattr(action, "shape", None) in ((), (1,)) else action
            return self._decide_with_fallback(
                position, check_int_range(f"{name}'s action", action, 0, SIZE - 1)
            )

        def __repr__(self) -> str:
            return f"<Agent {name}>"

    Agent.name = name
    return Agent()
