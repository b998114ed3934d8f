"""A new evaluator and a new mode work in searches, policies and runners without changes."""

import itertools

import numpy as np
import pytest
import reference
from toy_evaluator import RISE_BONUS, EmptyCellFactory, TooManyRevealsError, compute_exact_values

import drop7
from drop7 import Drop7Error, Game, Rules, policy
from drop7.analysis.luck import compute_luck_digest, measure_luck
from drop7.evaluators.network.base import FILE_KIND, FORMAT_VERSION, NetworkFactory
from drop7.evaluators.network.loading import ARCHITECTURES, load_network
from drop7.formats.weights import save_weights
from drop7.game.board import pack
from drop7.game.modes import MODES, KernelRules
from drop7.game.move import State, get_state_key
from drop7.jit import kernel
from drop7.training.value.self_play import generate_trajectory

INITIAL_BOARD = "0" * 42 + "8000008"
TOY_DISCS = dict.fromkeys(range(1, 8), 0.75 / 7) | {8: 0.25}


@pytest.fixture
def toy_rules(monkeypatch):
    """Levels of 9, 8, 7, 7, ... moves, in which a quarter of the discs are gray."""
    monkeypatch.setitem(MODES, "toy", KernelRules(0, 9, 7, 0.25, pack(INITIAL_BOARD)))
    return Rules(RISE_BONUS, mode="toy")


def test_game_follows_the_schedule_discs_and_initial_board_of_its_mode(toy_rules):
    discs = []
    for result in policy("random", toy_rules).play(range(40)):
        game, board = Game(result.seed, toy_rules), reference.to_grid(INITIAL_BOARD)
        lengths = itertools.chain([9, 8], itertools.repeat(7))
        moves_to_rise_values = itertools.chain.from_iterable(
            range(length, 0, -1) for length in lengths
        )
        for index, (column, moves_to_rise) in enumerate(
            zip(map(int, result.columns), moves_to_rise_values, strict=False)
        ):
            assert (reference.to_grid(game.board), game.moves_to_rise) == (board, moves_to_rise)
            discs.append(game.next_disc)
            reveals = reference.make_seeded_reveals(result.seed, index)
            board, _, points, _, _ = reference.apply_move(
                board, discs[-1], moves_to_rise, column, RISE_BONUS, reveals
            )
            move = game.play(column)
            assert (move.points, move.rose) == (
                points,
                moves_to_rise == 1 and game.end != "blocked_rise",
            )
        assert game.get_result() == result
    frequencies = np.bincount(discs)[1:] / len(discs)
    assert frequencies == pytest.approx(list(TOY_DISCS.values()), abs=0.035)


@pytest.mark.parametrize(
    ("spec", "depth", "tolerance"),
    [
        ("champion:depth=1", 1, 1e-9),
        ("champion:depth=2,even=true,paths=343", 2, 1e-9),
        ("fair:depth=1,samples=980", 1, 0.02),
    ],
)
def test_search_matches_plain_expectimax_in_a_new_mode(toy_rules, spec, depth, tolerance):
    search = policy(spec, toy_rules, evaluator=EmptyCellFactory())
    game, checked_clocks = Game(33, toy_rules), set()
    for column in [3, 2, 4, 1, 5, 3, 2, 4, 3]:  # the whole first level
        position = game.position
        arguments = reference.to_grid(position.board), position.disc, position.moves_to_rise, depth
        try:
            expected = compute_exact_values(*arguments, TOY_DISCS, level_length=8)
        except TooManyRevealsError:
            pass
        else:
            assert search.decide(position).values == pytest.approx(expected, abs=tolerance)
            checked_clocks.add(position.moves_to_rise)
        game.play(column)
    assert len(checked_clocks) >= 4
    assert depth in checked_clocks  # a rise within the horizon


def test_store_never_pools_the_games_of_two_modes(toy_rules):
    hardcore, toy, repeated_result = (
        drop7.run("centre", games=3, rules=rules, luck=False)
        for rules in (Rules(RISE_BONUS), toy_rules, Rules(**toy_rules.to_dict()))
    )
    assert (hardcore.played, toy.played, repeated_result.played) == (3, 3, 0)
    assert list(toy.games) == policy("centre", toy_rules).play(toy.seeds) != list(hardcore.games)


def test_luck_has_mean_zero_for_an_evaluator_that_counts_points(toy_rules):
    evaluator = EmptyCellFactory(point_weight=1.0)
    games = policy("random", toy_rules).play(range(200))
    luck = np.array(measure_luck(games, rules=toy_rules, evaluator=evaluator))
    assert abs(luck.mean()) < 3 * luck.std() / len(luck) ** 0.5
    assert compute_luck_digest(evaluator) not in (
        compute_luck_digest(),
        compute_luck_digest(EmptyCellFactory()),
    )


def test_self_play_takes_any_evaluator_and_mode(toy_rules):
    actor_position = np.array([[*pack(INITIAL_BOARD), 9]])
    positions = np.zeros((20, 5), np.int64)
    for rows in positions[:12], positions[12:]:
        trajectory, initial_value = generate_trajectory(
            EmptyCellFactory(), toy_rules, actor_position, 1, 7, rows
        )
    assert (positions[:, 4] & 31).tolist() == [*range(9, 0, -1), *range(8, 0, -1), 7, 6, 5]
    assert initial_value == pytest.approx(47 + 9 + 5)
    assert trajectory["reward"][4] >= 0.01 * RISE_BONUS  # the move of the second rise


@pytest.mark.parametrize("spec", ["champion", "clone", "guided"])
def test_hardcore_network_rejects_another_mode(toy_rules, spec):
    with pytest.raises(Drop7Error, match="does not support mode 'toy'; it supports: hardcore"):
        policy(spec, toy_rules)


def test_rules_reject_an_unknown_mode():
    with pytest.raises(Drop7Error, match="unknown mode 'toy'"):
        Rules(mode="toy")


@kernel
def compute_key(rules, state):
    return get_state_key(rules, state)


def test_state_key_separates_states_with_different_futures():
    board = pack(INITIAL_BOARD)
    rules = KernelRules(0, 30, 5, 0.125, board)
    states = list(itertools.product(range(1, 9), range(1, 31), [1, 2, 25, 26]))
    assert len({compute_key(rules, State(board, *state)) for state in states}) == len(states)
    assert compute_key(rules, State(board, 8, 5, 26)) == compute_key(rules, State(board, 8, 5, 99))
    assert compute_key(MODES["hardcore"], State(board, 7, 5, 40)) == 7 << 3 | 5


class ToyNetworkFactory(EmptyCellFactory, NetworkFactory):
    @classmethod
    def from_weights(cls, weights, path):
        return cls(float(weights.tensors["point_weight"][0]))


def test_weights_file_selects_its_architecture_by_name(monkeypatch, tmp_path):
    path, position = tmp_path / "toy.safetensors", Game(1).position
    save_weights(
        path, FILE_KIND, FORMAT_VERSION, {"point_weight": [0.5]}, {"architecture": {"name": "toy"}}
    )
    with pytest.raises(Drop7Error, match="has the architecture 'toy'; this drop7 reads: line_nnue"):
        load_network(str(path))

    monkeypatch.setitem(ARCHITECTURES, "toy", ToyNetworkFactory)
    expected = policy("champion:depth=1", evaluator=EmptyCellFactory(0.5)).decide(position)
    assert policy("champion:depth=1", weights=path).decide(position) == expected


@pytest.mark.parametrize(
    ("spec", "settings", "message"),
    [
        ("champion:death=-5", {}, "death is a parameter of champion only with evaluator"),
        ("fair:death=-5", {"evaluator": EmptyCellFactory()}, "death belongs to the evaluator"),
        ("fair:peak=1", {"evaluator": EmptyCellFactory()}, "peak belongs to the evaluator"),
    ],
)
def test_policy_rejects_a_parameter_that_its_evaluator_ignores(spec, settings, message):
    with pytest.raises(Drop7Error, match=message):
        policy(spec, **settings)
