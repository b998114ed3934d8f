from statistics import mean, stdev

import pytest

from drop7 import Drop7Error, Rules, policy, run
from drop7.studies import Condition, Experiment, Gate, Lab, Stage, conduct

POSITIVE_MEAN_GATE = Gate("score.mean > 0")


def count_unplayed_games(spec, stage):
    return run(spec, games=stage.games, seed=stage.seed, luck=False).played


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("a > 2", False),
        ("a >= 2", True),
        ("A ≥ 2", True),
        ("a<b.c", True),
        ("a <= 0.2 * b.c", True),
        ("a < 0.2 × b.c", False),
        ("18*a <= 3_5", False),
        ("-1e-12 < a", True),
        ("a > -.5*b.c", True),
        ("missing > 0", False),
        ("missing <= 0", False),
    ],
)
def test_condition_evaluates_comparison(text, met):
    assert Condition(text).check_metrics({"a": 2, "b.c": 10, "missing": None}).met is met


@pytest.mark.parametrize(
    "text", ["a", "a = 1", "0 < a < 2", "1 > 0", "a > 1,000", "a + 1 > 0", "a >"]
)
def test_condition_with_invalid_syntax_raises_with_its_text(text):
    with pytest.raises(Drop7Error, match="the condition '"):
        Condition(text)


def test_only_candidates_that_pass_play_the_next_stage():
    stages = [
        Stage("screen", 1, 8, POSITIVE_MEAN_GATE),
        Stage("confirmation", 100, 4, POSITIVE_MEAN_GATE),
    ]
    arms = {"bad": "leftmost", "good": "fair:depth=1", "base": "random"}
    result = conduct(Experiment(arms, stages))
    assert [
        (stage_result.candidate, stage_result.stage.name, stage_result.verdict.passed)
        for stage_result in result.results
    ] == [
        ("bad", "screen", False),
        ("good", "screen", True),
        ("good", "confirmation", True),
    ]
    assert (result.passed, result.unplayed) == (("good",), ())
    assert (
        count_unplayed_games("leftmost", stages[1]),
        count_unplayed_games("random", stages[1]),
    ) == (4, 0)


def test_failed_stage_leaves_later_seeds_unplayed():
    gate = Gate("score.mean > 0", "score.wins > 8")
    stages = [Stage("screen", 1, 8, gate), Stage("confirmation", 100, 4, gate)]
    result = conduct(Experiment({"good": "fair:depth=1", "base": "random"}, stages))
    assert [check.met for check in result.results[0].verdict.checks] == [True, False]
    assert (result.passed, result.unplayed) == ((), (stages[1],))
    assert "Left unplayed: confirmation (4 games from seed 0x64)" in str(result)
    assert (
        count_unplayed_games("fair:depth=1", stages[1])
        == count_unplayed_games("random", stages[1])
        == 4
    )


def test_invalid_experiment_raises_before_any_game():
    arms, first_stage = {"a": "centre", "b": "random"}, Stage("first", 1, 4, POSITIVE_MEAN_GATE)
    with pytest.raises(Drop7Error, match=r"did you mean score\.wins"):
        conduct(Experiment(arms, [first_stage, Stage("second", 5, 4, Gate("score.win > 1"))]))
    with pytest.raises(Drop7Error, match=r"candidate\.overrides"):
        conduct(Experiment(arms, [Stage("first", 1, 4, Gate("candidate.overrides > 1"))]))
    with pytest.raises(Drop7Error, match="share seeds"):
        Experiment(arms, [first_stage, Stage("second", 4, 4, POSITIVE_MEAN_GATE)])
    with pytest.raises(Drop7Error, match="two arms"):
        Experiment({"a": "centre"}, [first_stage])
    with pytest.raises(Drop7Error, match="sealed"):
        Stage("final", 0x7D000000, 4, POSITIVE_MEAN_GATE)
    assert count_unplayed_games("centre", first_stage) == 4


def test_paired_metrics_match_values_computed_from_games():
    rules, specs = Rules(7_000), ("random:seed=1", "random")
    experiment = Experiment(
        dict(zip("ab", specs, strict=True)), [Stage("", 3, 9, POSITIVE_MEAN_GATE)], rules
    )
    actual = dict(conduct(experiment, Lab(store=":memory:")).results[0].statistics)
    candidate_games, baseline_games = (policy(spec, rules).play(range(3, 12)) for spec in specs)
    gains = [
        (candidate_game.score - baseline_game.score, candidate_game.moves - baseline_game.moves)
        for candidate_game, baseline_game in zip(candidate_games, baseline_games, strict=True)
    ]
    subsets = [zip(*gains[:i], *gains[i + 1 :], strict=True) for i in range(9)]

    expected = {
        "candidate.sd": stdev(game.score for game in candidate_games),
        "candidate.lower_half_score": mean(sorted(game.score for game in candidate_games)[:5]),
        "baseline.lower_half_moves": mean(sorted(game.moves for game in baseline_games)[:5]),
        "moves.mean": mean(moves for _, moves in gains),
        "score.wins": sum(score > 0 for score, _ in gains),
        "pairs.joint_wins": sum(min(gain) > 0 for gain in gains),
        "pairs.joint_wins_after_first": sum(min(gain) > 0 for gain in gains[1:]),
        "pairs.positive_leaving_one_out": sum(min(map(sum, subset)) > 0 for subset in subsets),
    }
    assert {name: actual[name] for name in expected} == pytest.approx(expected)
    assert actual["adjusted.mean"] is None


def test_sign_test_gate_is_one_sided():
    stage = Stage("only", 1, 20, Gate("score.sign_test_better < 0.05"))
    arms = {"bad": "leftmost", "good": "fair:depth=1", "base": "random"}
    assert conduct(Experiment(arms, [stage])).passed == ("good",)
