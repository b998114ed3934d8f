"""The environment, for one game and for many."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Env, spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from drop7.errors import Drop7Error, check_int_range, truncate_repr
from drop7.game import STANDARD_RULES, Rules, check_seeds
from drop7.game.board import CRACKED, SIZE, SOLID
from drop7.game.modes import HARDCORE
from drop7.game.seeds import MAX_SEED, make_seed_range
from drop7.gym.batch import (
    CELL_COUNT,
    MAX_OBSERVED_LEVEL,
    MOVES,
    OBSERVATION_DTYPE,
    SCORE,
    SEED,
    TRUNCATED,
    GameBatch,
    Observation,
    compute_next_seed,
)
from drop7.gym.rendering import RENDERERS

MAX_ENV_COUNT = 1 << 20
REWARDS = ("points", "survival")

type Info = dict[str, Any]

_METADATA = {"render_modes": list(RENDERERS), "render_fps": 4}
_ACTION_DESCRIPTION = "an action (a column, counting from 0)"


class Drop7Env(Env[Observation, int]):
    """One game of Drop7. An action is a column, counting from 0.

    An observation is the 49 cells from the top left, the next disc, the moves to the rise and,
    outside Hardcore, the level.
    `reset(seed=S)` starts the game that `drop7 run --seed S` plays first. A full column counts as
    the lowest legal one, and sets `info["illegal"]`.

    Args:
        reward: "points", or "survival" for 1 a move.
        cap: The number of moves at which a game is truncated.
        rule_options: `mode` and the other keywords of `Rules`.
    """

    metadata = _METADATA.copy()

    def __init__(
        self,
        reward: str = "points",
        rise_bonus: int | None = None,
        cap: int = STANDARD_RULES.cap,
        render_mode: str | None = None,
        **rule_options: Any,
    ) -> None:
        _check_arguments(reward, render_mode)
        rules = Rules(rise_bonus, cap, **rule_options)
        self.render_mode = render_mode
        self.observation_space, self.action_space = _create_spaces(rules)
        self._rewards_survival = reward == "survival"
        self._batch = GameBatch(1, rules)
        self._column = np.zeros(1, np.int64)
        self._has_started = self._is_running = False

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        _check_options(options)
        if seed is not None:
            check_seeds([seed])
            seed = int(seed)
        super().reset(seed=seed)
        if seed is None:
            previous_seed = (
                self._batch.episode_state[SEED, 0]
                if self._has_started
                else _draw_seeds(self.np_random)
            )
            seed = compute_next_seed(previous_seed)
        self._batch.start_games([0], [seed])
        self._has_started = True
        observation, *_, info = self._get_step_result()
        return observation, info

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Info]:
        if not self._is_running:
            raise ResetNeeded("no game is in progress: call reset first")
        self._column[0] = check_int_range(_ACTION_DESCRIPTION, action, 0, SIZE - 1)
        self._batch.step_games(self._column)
        return self._get_step_result()

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the mask of the columns that are not full."""
        _check_started(self._has_started)
        mask: NDArray[np.bool_] = self._batch.masks[0].astype(np.bool_)
        return mask

    def render(self) -> Any:
        return _render_games(self._batch, self.render_mode, self._has_started)[0]

    def _get_step_result(self) -> tuple[Observation, float, bool, bool, Info]:
        batch = self._batch
        seed, score, moves, points, is_illegal, terminated, truncated = batch.episode_state[
            :, 0
        ].tolist()
        self._is_running = not (terminated or truncated)
        info = _create_info(batch.masks[0].copy(), seed, score, moves, is_illegal == 1)
        reward = 1.0 if self._rewards_survival else float(points)
        return batch.observations[0].copy(), reward, terminated == 1, truncated == 1, info


class Drop7VectorEnv(VectorEnv[Observation, Any, Any]):
    """`num_envs` games, in one kernel, equivalent to a `SyncVectorEnv` of `Drop7Env`s.

    The step after a game ends ignores its action, and starts the game of `next_seed`.
    `max_episode_steps` truncates as Gymnasium's `TimeLimit` does: unlike `cap`, it also sets
    `truncated` for a game that is lost on that step.
    """

    metadata = _METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        reward: str = "points",
        rise_bonus: int | None = None,
        cap: int = STANDARD_RULES.cap,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **rule_options: Any,
    ) -> None:
        _check_arguments(reward, render_mode)
        rules = Rules(rise_bonus, cap, **rule_options)
        self._step_limit = None
        if max_episode_steps not in (None, -1):  # in `gymnasium.make`, -1 is no limit too
            self._step_limit = check_int_range(
                "max_episode_steps", max_episode_steps, 1, sys.maxsize
            )
        self.num_envs = check_int_range("num_envs", num_envs, 1, MAX_ENV_COUNT)
        self.render_mode = render_mode
        self.single_observation_space, self.single_action_space = _create_spaces(rules)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rewards_survival = reward == "survival"
        self._batch = GameBatch(self.num_envs, rules)
        self._full_mask = np.ones(self.num_envs, np.bool_)
        self._has_started = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Game i has the seed `seed + i` or `seed[i]`.

        `options["reset_mask"]` selects the games to reset. The key is removed from `options`, as
        `SyncVectorEnv` removes it.
        """
        reset_mask = np.asarray((options or {}).pop("reset_mask", self._full_mask))
        _check_options(options)
        if reset_mask.shape != self._full_mask.shape or reset_mask.dtype != np.bool_:
            raise Drop7Error(f"reset_mask must be an array of {self.num_envs} booleans")
        if not reset_mask.any():
            raise Drop7Error("reset_mask must contain at least one True value")
        _check_started(self._has_started or bool(reset_mask.all()))
        seeds = self._expand_seeds(seed)
        super().reset(seed=None if seeds[0] is None else int(seeds[0]))

        previous_seeds = (
            self._batch.episode_state[SEED]
            if self._has_started
            else _draw_seeds(self.np_random, self.num_envs)
        )
        indices = np.flatnonzero(reset_mask).tolist()
        self._batch.start_games(
            indices,
            [
                compute_next_seed(previous_seeds[i])
                if (given_seed := seeds[i]) is None
                else given_seed
                for i in indices
            ],
        )
        self._has_started = True
        observations, *_, info = self._get_step_result(reset_mask)
        return observations, info

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, Info]:
        _check_started(self._has_started)
        action_array = np.asarray(actions)
        if action_array.shape != self._full_mask.shape or action_array.dtype.kind not in "iu":
            raise Drop7Error(
                f"expected {self.num_envs} integers as actions, "
                f"not {action_array.dtype} in the shape {action_array.shape}"
            )
        columns = action_array.astype(np.int64)
        largest_index = columns.view(np.uint64).argmax()  # unsigned, a negative action is too large
        check_int_range(
            f"in game {largest_index}, {_ACTION_DESCRIPTION}",
            int(action_array[largest_index]),
            0,
            SIZE - 1,
        )
        self._batch.step_games(columns)
        if self._step_limit:
            self._batch.episode_state[TRUNCATED] |= (
                self._batch.episode_state[MOVES] >= self._step_limit
            )
        return self._get_step_result(self._full_mask)

    def action_masks(self) -> NDArray[np.bool_]:
        """Return the mask of the columns that are not full, with a row for each game."""
        _check_started(self._has_started)
        return self._batch.masks.astype(np.bool_)

    def render(self) -> Any:
        return self.render_mode and _render_games(self._batch, self.render_mode, self._has_started)

    def _expand_seeds(self, seed: int | Sequence[int | None] | None) -> Sequence[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise Drop7Error(f"expected {self.num_envs} seeds, not {len(seed)}")
            check_seeds([item for item in seed if item is not None])
            return seed
        return make_seed_range(seed, self.num_envs, self.num_envs)

    def _get_step_result(
        self, info_mask: NDArray[np.bool_]
    ) -> tuple[Observation, Any, Any, Any, Info]:
        batch = self._batch
        seed, score, moves, points, is_illegal, terminated, truncated = batch.episode_state
        info = _create_info(
            batch.masks.copy(), seed.copy(), score.copy(), moves.copy(), is_illegal != 0
        )
        info |= {f"_{key}": info_mask.copy() for key in info}  # Gymnasium's per-key masks
        rewards = (moves > 0 if self._rewards_survival else points).astype(np.float64)
        return batch.observations.copy(), rewards, terminated != 0, truncated != 0, info


def _create_spaces(rules: Rules) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    clock_size = rules.to_kernel_rules().first_level_length + 1
    sizes = [CRACKED + 1] * CELL_COUNT
    if rules.mode == HARDCORE:
        sizes += [SIZE + 1, clock_size]
    else:
        sizes += [SOLID + 1, clock_size, MAX_OBSERVED_LEVEL + 1]
    return spaces.MultiDiscrete(sizes, OBSERVATION_DTYPE), spaces.Discrete(SIZE)


def _create_info(mask: Any, seed: Any, score: Any, moves: Any, is_illegal: Any) -> Info:
    return {
        "action_mask": mask,
        "seed": seed,
        "score": score,
        "moves": moves,
        "illegal": is_illegal,
    }


def _draw_seeds(generator: np.random.Generator, count: int | None = None) -> Any:
    return generator.integers(MAX_SEED, size=count, dtype=np.int64)


def _render_games(batch: GameBatch, render_mode: str | None, has_started: bool) -> tuple[Any, ...]:
    if render_mode is None:
        return (None,)
    _check_started(has_started)
    games = zip(
        batch.observations, batch.episode_state[SCORE], batch.episode_state[MOVES], strict=True
    )
    return tuple(RENDERERS[render_mode](*game) for game in games)


def _check_arguments(reward: str, render_mode: str | None) -> None:
    if reward not in REWARDS:
        raise Drop7Error(f"reward must be {' or '.join(map(repr, REWARDS))}, not {reward!r}")
    if render_mode not in (None, *RENDERERS):
        modes = " or ".join(map(repr, RENDERERS))
        raise Drop7Error(f"render_mode must be {modes}, not {render_mode!r}")


def _check_options(options: Info | None) -> None:
    if options:
        raise Drop7Error(
            f"reset does not support the option {', '.join(map(truncate_repr, options))}: a "
            "game starts from its seed, and the only option is 'reset_mask', in a vector "
            "environment"
        )


def _check_started(has_started: bool) -> None:
    if not has_started:
        raise ResetNeeded("no game has started: call reset first")
