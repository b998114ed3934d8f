"""Drop7 for Gymnasium: `gymnasium.make("drop7.gym:Drop7-v0")`, or `make_vec` for many games."""

import gymnasium

from drop7.gym.agents import as_policy, observe
from drop7.gym.batch import next_seed
from drop7.gym.envs import Drop7Env, Drop7VectorEnv

__all__ = ["Drop7Env", "Drop7VectorEnv", "as_policy", "next_seed", "observe"]

# The environment validates its own arguments, and any wrapper would hide `action_masks`.
gymnasium.register(
    "Drop7-v0",
    entry_point="drop7.gym:Drop7Env",
    vector_entry_point="drop7.gym:Drop7VectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
