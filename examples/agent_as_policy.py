"""Train a small agent on the vector environment, then compare it with a built-in policy.

The agent scores each column by a weighted sum of a few features, and the cross-entropy method finds
the weights. Any other agent is wrapped in the same way, by `as_policy`.
"""

import gymnasium
import numpy as np

import drop7
from drop7.gym import as_policy

CANDIDATE_COUNT, GAMES_PER_CANDIDATE, GENERATION_COUNT, FEATURE_COUNT = 32, 16, 10, 5


def select_actions(weights, observations, masks):
    """Return the best legal column of each game, under that game's row of `weights`."""
    boards, discs = observations[:, :49].reshape(-1, 7, 7), observations[:, 49:50]
    heights = (boards > 0).sum(1) + 1  # once the disc has landed
    grays = (boards > 7).sum(1)
    would_clear = (boards == heights[:, None, :]).sum(1)
    features = [heights / 7, grays / 7, would_clear, discs == heights, discs < heights]
    values = np.einsum("fgc,gf->gc", np.array(features), weights)
    return np.where(masks, values, -np.inf).argmax(1)


def measure_game_lengths(envs, weights, seed):
    """Return the mean game length of each row of `weights`, all on the same seeds."""
    seeds = list(range(seed, seed + GAMES_PER_CANDIDATE)) * CANDIDATE_COUNT
    observations, info = envs.reset(seed=seeds)
    move_counts, is_active = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    weights = weights.repeat(GAMES_PER_CANDIDATE, 0)
    while is_active.any():
        actions = select_actions(weights, observations, info["action_mask"])
        observations, rewards, terminated, truncated, info = envs.step(actions)
        move_counts += rewards * is_active
        is_active &= ~(terminated | truncated)
    return move_counts.reshape(CANDIDATE_COUNT, GAMES_PER_CANDIDATE).mean(1)


def train_agent():
    envs = gymnasium.make_vec(
        "drop7.gym:Drop7-v0", CANDIDATE_COUNT * GAMES_PER_CANDIDATE, reward="survival"
    )
    rng = np.random.default_rng(0)
    mean, std = np.zeros(FEATURE_COUNT), np.ones(FEATURE_COUNT)
    for generation in range(GENERATION_COUNT):
        weights = rng.normal(mean, std, (CANDIDATE_COUNT, FEATURE_COUNT))
        # Train far from the seeds 1 to 100, on which the agent is evaluated.
        game_lengths = measure_game_lengths(
            envs, weights, 1_000_000 + generation * GAMES_PER_CANDIDATE
        )
        elite = weights[game_lengths.argsort()[-CANDIDATE_COUNT // 4 :]]
        mean, std = elite.mean(0), elite.std(0) + 0.05
    return mean[None]


if __name__ == "__main__":
    trained_weights = train_agent()
    agent = as_policy(
        lambda observation, mask: select_actions(trained_weights, observation[None], mask[None])[0]
    )
    print(drop7.compare(agent, "random", games=100, store=":memory:"))
