import copy
import time
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import drop7
from drop7 import Drop7Error, Game, Rules
from drop7.gym import Drop7Env, Drop7VectorEnv, as_policy, next_seed, observe

ID = "drop7.gym:Drop7-v0"


@pytest.mark.parametrize("options", [{}, {"reward": "survival", "render_mode": "rgb_array"}])
def test_check_env_emits_no_warning(options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, **options))


@pytest.mark.parametrize("options", [{}, {"reward": "survival", "cap": 18}, {"rise_bonus": 7_000}])
def test_vector_env_matches_sync_vector_env(options):
    native_envs = gymnasium.make_vec(ID, 6, render_mode="ansi", **options)
    sync_envs = gymnasium.make_vec(ID, 6, "sync", render_mode="ansi", **options)
    assert isinstance(native_envs, Drop7VectorEnv)
    for name in "observation_space", "action_space", "metadata":
        assert getattr(native_envs, name) == getattr(sync_envs, name)

    def same(method, *arguments, **keywords):
        actual, expected = (
            getattr(envs, method)(*arguments, **copy.deepcopy(keywords))
            for envs in (native_envs, sync_envs)
        )
        if "options" in keywords:  # Gymnasium leaves zeros for the games that it did not reset
            for key in "action_mask", "seed", "score", "moves", "illegal":
                actual[1][key][~actual[1][f"_{key}"]] = 0
        assert data_equivalence(actual, expected, exact=True)
        return actual

    rng = np.random.default_rng(0)
    partial_reset_options = {"reset_mask": np.array([True, False, False, True, False, True])}
    episode_count = illegal_count = 0
    for reset_arguments in (
        {"seed": 40},
        {},
        {"seed": [9, None, 9, 0, 1, 2]},
        {"options": partial_reset_options},
    ):
        same("reset", **reset_arguments)
        for _ in range(100):
            observations, _, terminated, truncated, info = same("step", rng.choice([0, 4, 6], 6))
            assert observations in native_envs.observation_space
            assert np.array_equal(native_envs.action_masks(), sync_envs.call("action_masks"))
            episode_count += (terminated | truncated).sum()
            illegal_count += info["illegal"].sum()
        same("render")
    assert episode_count > 50
    assert illegal_count > 10


@pytest.mark.parametrize("rules", [Rules(), Rules(7_000, 30)])
def test_reset_seed_gives_the_same_game_as_run(rules):
    env = gymnasium.make(ID, rise_bonus=rules.rise_bonus, cap=rules.cap)
    for result in drop7.policy("fair:depth=1", rules).play(range(1, 9)):
        game, total = Game(result.seed, rules), 0
        observation, info = env.reset(seed=result.seed)
        for column in map(int, result.columns):
            position = game.position
            assert observation.tolist() == [
                *map(int, position.board),
                position.disc,
                position.moves_to_rise,
            ]
            assert data_equivalence(observe(position), (observation, env.action_masks()))
            assert tuple(np.flatnonzero(info["action_mask"])) == position.legal_columns
            observation, reward, terminated, truncated, info = env.step(column)
            total += reward
            assert (reward, terminated or truncated) == (game.play(column).points, game.over)
        assert (total, info["score"], info["moves"]) == (result.score, result.score, result.moves)
        assert (terminated, truncated) == (not result.censored, result.censored)
        assert (observation[49] == 0, info["action_mask"].any()) == (terminated, True)
        with pytest.raises(ResetNeeded):
            env.step(0)


def test_full_column_counts_as_the_lowest_legal_one():
    (leftmost_game,) = drop7.policy("leftmost").play([5])
    env = gymnasium.make(ID, reward="survival")
    env.reset(seed=5)
    steps = [env.step(0) for _ in leftmost_game.columns]
    assert [step[4]["illegal"] for step in steps] == [
        column != "0" for column in leftmost_game.columns
    ]
    assert (steps[-1][2], steps[-1][4]["score"]) == (True, leftmost_game.score)
    assert sum(step[1] for step in steps) == leftmost_game.moves


def test_loss_at_the_cap_is_terminated_and_not_truncated():
    (game,) = drop7.policy("leftmost").play([5])
    env = gymnasium.make(ID, cap=game.moves)
    env.reset(seed=5)
    assert [env.step(0)[2:4] for _ in game.columns][-1] == (True, False)


def test_reset_without_seed_uses_next_seed():
    env = gymnasium.make(ID)
    seeds = [env.reset(seed=seed)[1]["seed"] for seed in (7, None, None, None)]
    assert seeds == [(7 + env_index * 0x6A09E667) % 2**32 for env_index in range(4)]
    for reserved_seed in 0x7D000000, 0x7D00FFFF, 0xD70000FF:
        assert (
            next_seed((reserved_seed - 0x6A09E667) % 2**32) == (reserved_seed + 0x6A09E667) % 2**32
        )
    assert len(set(gymnasium.make_vec(ID, 5).reset()[1]["seed"])) == 5


def test_record_episode_statistics_counts_complete_games():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(ID, 3))
    envs.reset(seed=1)
    scores = {}
    for _ in range(150):
        info = envs.step([0, 0, 0])[4]
        for i in np.flatnonzero(info.get("_episode", [])):
            scores[int(info["seed"][i])] = info["episode"]["r"][i]
    assert len(scores) > 9
    assert scores == {game.seed: game.score for game in drop7.policy("leftmost").play(list(scores))}


@pytest.mark.parametrize("is_lost_at_limit", [False, True])
def test_step_limit_truncates_as_time_limit_does(is_lost_at_limit):
    (game,) = drop7.policy("leftmost").play([5])
    limit = game.moves if is_lost_at_limit else 3
    native_envs, sync = (
        gymnasium.make_vec(ID, 2, mode, max_episode_steps=limit) for mode in (None, "sync")
    )
    native_envs.reset(seed=5)
    sync.reset(seed=5)
    for step in range(1, 2 * limit + 3):
        actual, expected = (envs.step(np.array([0, 1]))[:4] for envs in (native_envs, sync))
        assert data_equivalence(actual, expected)
        if step <= limit:
            assert actual[3][0] == (step == limit)
            assert actual[2][0] == (step == limit and is_lost_at_limit)


@pytest.mark.parametrize("mode", [None, "sync"])
def test_reset_options_are_consumed_or_rejected(mode):
    envs = gymnasium.make_vec(ID, 2, mode)
    envs.reset(seed=1, options={})
    envs.step(np.array([3, 3]))
    with pytest.raises(ValueError, match="at least one True"):
        envs.reset(options={"reset_mask": np.array([False, False])})
    with pytest.raises(Drop7Error, match="does not support the option 'position'"):
        envs.reset(options={"position": "8888888 4 5"})
    options = {"reset_mask": np.array([True, False])}
    envs.reset(options=options)
    assert options == {}
    assert envs.step(np.array([3, 3]))[4]["moves"].tolist() == [1, 2]


def test_deep_copy_is_independent():
    env = gymnasium.make(ID)
    env.reset(seed=1)
    env_copy = copy.deepcopy(env)
    steps = [env.step(column) for column in range(7)]
    assert data_equivalence(tuple(steps), tuple(env_copy.step(column) for column in range(7)))


def test_renderers_show_the_game():
    text, image = (gymnasium.make(ID, render_mode=mode) for mode in ("ansi", "rgb_array"))
    game = Game(0x3DED0000)
    for env in text, image:
        env.reset(seed=game.seed)
    previous_frame = image.render()
    for play in text.step, image.step, game.play:
        play(2)
    assert text.render() == f"{game}\n"
    assert (previous_frame.shape, previous_frame.dtype) == ((384, 336, 3), np.uint8)
    changed_cells = (image.render() != previous_frame)[48:].reshape(7, 48, 7, 48, 3).any((1, 3, 4))
    assert np.argwhere(changed_cells).tolist() == [[5, 2]]


def test_invalid_calls_raise_and_leave_the_state_unchanged():
    env, envs = gymnasium.make(ID), gymnasium.make_vec(ID, 2)
    for call in env.action_masks, envs.action_masks, lambda: env.step(0), lambda: envs.step([0, 0]):
        with pytest.raises(ResetNeeded):
            call()
    env.reset(seed=1)
    envs.reset(seed=1)
    for action in -1, 7, 2**70, 1.0, None, "3":
        with pytest.raises(Drop7Error, match="from 0 to 6"):
            env.step(action)
    for actions in [0, 7], [-1, 0], [0], [[0, 0]], [0.0, 1.0], np.array([0, 2**63], np.uint64):
        with pytest.raises(Drop7Error, match="action"):
            envs.step(actions)
    for seed in -1, 2**32, 1.5, [1], [1, -1], 2**32 - 1:
        with pytest.raises(Drop7Error, match="seed"):
            envs.reset(seed=seed)
    assert env.step(np.array(3))[4]["moves"] == 1
    assert envs.step(np.array([3, 3], np.uint8))[4]["moves"].tolist() == [1, 1]
    for options in {"reward": "score"}, {"cap": 0}, {"num_envs": 0}, {"render_mode": "human"}:
        with pytest.raises(Drop7Error):
            Drop7VectorEnv(**options)


def test_compare_accepts_an_agent():
    result = drop7.compare(as_policy(lambda _, mask: np.array(0), "first"), "leftmost", games=6)
    assert result.to_dict()["differences"][0]["ties"] == 6
    assert result.runs[0].policy == "first"
    with pytest.raises(Drop7Error, match="agent's action must be"):
        as_policy(lambda _, mask: 7).play([1])


def test_retrained_agent_does_not_reuse_stored_games():
    preferred_column = [0]
    agent = as_policy(lambda observation, mask: preferred_column[0])
    first_run = drop7.run(agent, games=3, luck=False).to_dict()
    preferred_column[0] = 6
    second_run = drop7.run(agent, games=3, luck=False).to_dict()
    assert [run["games"][0]["columns"][0] for run in (first_run, second_run)] == ["0", "6"]


def test_agent_illegal_moves_are_counted():
    [game] = as_policy(lambda observation, mask: 3).play([1])
    assert game.counters == {"illegal_moves": game.moves - game.columns.count("3")}
    assert game.columns.count("3") < game.moves


def test_agent_games_are_not_interleaved():
    def act(observation, mask):
        moves_to_rise_values.append(int(observation[-1]))
        time.sleep(0.001)
        return mask.argmax()

    moves_to_rise_values = []
    drop7.run(as_policy(act), games=6, threads=3, rules=drop7.Rules(cap=5), luck=False)
    assert moves_to_rise_values == [5, 4, 3, 2, 1] * 6


def test_boolean_action_is_rejected():
    env = Drop7Env()
    env.reset(seed=1)
    with pytest.raises(drop7.Drop7Error, match="whole number"):
        env.step(True)


@pytest.mark.parametrize(
    "options",
    [{"mode": "classic", "gray_share": 0.3, "opening": "scatter"}, {"mode": "sequence"}],
)
def test_other_modes_match_game_across_autoresets(options):
    envs, rules = drop7.gym.Drop7VectorEnv(2, **options), drop7.Rules(**options)
    observations, info = envs.reset(seed=5)
    games, rng = [drop7.Game(seed, rules) for seed in (5, 6)], np.random.default_rng(1)
    for _ in range(250):
        assert observations in envs.observation_space
        actions = (rng.random((2, 7)) * info["action_mask"]).argmax(axis=1)
        for index, game in enumerate(games):
            assert info["score"][index] == game.score
            if game.over:
                games[index] = drop7.Game(drop7.gym.next_seed(game.seed), rules)
            else:
                assert observations[index].tolist() == drop7.gym.observe(game.position)[0].tolist()
                game.play(actions[index])
        observations, _, _, _, info = envs.step(actions)
    assert games[0].seed != 5
