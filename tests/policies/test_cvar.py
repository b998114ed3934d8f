import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from published_cases import load_cases, sample_positions, to_position

from drop7 import Drop7Error, Game, Rules, policy
from drop7.policies.cvar import compute_tail_mean


def get_tail_mean(values, fraction):
    return compute_tail_mean(np.array(values, float), fraction, np.empty(len(values)))


@pytest.mark.parametrize("case", load_cases("cvar"), ids=lambda case: case["kind"])
def test_cvar_matches_reference_decisions_exactly(case):
    decision = policy("cvar", Rules(case["rise_bonus"])).decide(to_position(case))
    assert decision.column == case["column"]
    assert list(decision.values) == case["utility"]
    assert list(decision.details["mean"]) == case["mean"]
    assert list(decision.details["tail"]) == case["cvar"]
    assert decision.details["scenarios"] == case["scenarios"]


@pytest.mark.parametrize("case", [case for case in load_cases("games") if case["policy"] == "cvar"])
def test_cvar_matches_reference_games(case):
    [game] = policy("cvar", Rules(case["rise_bonus"], case["cap"])).play([int(case["seed"], 16)])
    assert (game.columns, game.score) == (case["columns"], case["score"])


@pytest.mark.parametrize(
    ("fraction", "expected"),
    [(0, 10), (0.1, 10), (0.25, 10), (0.375, 20 / 1.5), (0.5, 15), (0.875, 90 / 3.5), (1, 27.5)],
)
def test_tail_mean_weights_last_outcome_partially(fraction, expected):
    assert get_tail_mean([40, 10, 40, 20], fraction) == pytest.approx(expected)


@given(st.lists(st.integers(-1000, 1000), min_size=1, max_size=30), st.integers(1, 20))
def test_tail_mean_equals_mean_of_lowest_replicated_values(values, twentieths):
    lowest_values = sorted(values * 20)[: twentieths * len(values)]
    assert get_tail_mean(values, twentieths / 20) == pytest.approx(np.mean(lowest_values), abs=1e-9)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_stratified_cvar_with_zero_risk_equals_fair(depth):
    common_settings = f"depth={depth},death=-50000"
    cvar = policy(f"cvar:risk=0,stratified=yes,scenarios=5,{common_settings}")
    for position in sample_positions(12):
        actual, expected = cvar.decide(position), policy(f"fair:{common_settings}").decide(position)
        assert (actual.column, actual.values) == (expected.column, expected.values)


def test_full_risk_with_zero_tail_gives_minimum_scenario():
    for position in sample_positions(6):
        decision = policy("cvar:risk=1,tail=0,depth=2,scenarios=11").decide(position)
        minima = [row and min(row) for row in decision.details["scenarios"]]
        assert list(decision.values) == minima


def test_parallel_decisions_match_compiled_game():
    cvar = policy("cvar:scenarios=21", Rules(cap=6))
    game = Game(3, cvar.rules)
    while not game.over:
        decision = cvar.decide(game.position, threads=3)
        assert decision == cvar.decide(game.position)
        game.play(decision.column)
    assert game.columns == cvar.play([3])[0].columns


@pytest.mark.parametrize("setting", ["risk=1.5", "tail=-1", "scenarios=0", "depth=9"])
def test_invalid_setting_raises_error_naming_it(setting):
    with pytest.raises(Drop7Error, match=setting.partition("=")[0]):
        policy(f"cvar:{setting}")


def test_run_against_reports_switch_rate(cli):
    arguments = ("run", "centre", "--games", 5, "--no-luck", "--against")
    report = cli(*arguments, "leftmost", "--json").json
    switch_count = 0
    for game_record in report["games"]:
        game = Game(game_record["seed"])
        for column in map(int, game_record["columns"]):
            switch_count += column != game.position.legal_columns[0]
            game.play(column)
    moves = sum(game["moves"] for game in report["games"])
    assert report["switch_rate"] == {
        "against": "leftmost",
        "switches": switch_count,
        "decisions": moves,
        "rate": switch_count / moves,
    }
    assert f"in 0 of {moves} decisions: 0.00%" in cli(*arguments, "centre").out
    assert cli(*arguments, "nobody").status == 2
