"""Policies, runs, analyses, labels and experiments in Classic and Sequence."""

import pytest

import drop7
from drop7 import Drop7Error, Game, Position, Rules, policy
from drop7.training.clone.labels import make_labels

CLASSIC, SEQUENCE = Rules(mode="classic"), Rules(mode="sequence")
POSITION = "....*../35##4## # 28 level 2"


@pytest.mark.parametrize("rules", [Rules(mode="classic", opening="scatter"), SEQUENCE])
def test_compiled_policy_plays_the_same_game_as_game(rules):
    [result] = policy("fair:depth=1", rules).play([3])
    game = Game(3, rules)
    for column in result.columns:
        game.play(int(column))
    assert game.get_result() == result


def test_run_names_its_rules_and_reuses_only_their_games():
    rule_sets = CLASSIC, Rules(mode="classic", gray_share=0.3), Rules(7_000), Rules(mode="normal")
    runs = [drop7.run("centre", games=3, rules=rules, luck=False) for rules in rule_sets]
    assert [run.played for run in runs] == [3, 3, 3, 0]
    assert "mode classic, gray_share=0.3" in str(runs[1])
    assert runs[1].to_dict()["rules"]["gray_share"] == 0.3


def test_classic_luck_uses_the_fair_evaluator_and_has_mean_zero():
    run = drop7.run("centre", games=60, rules=CLASSIC)
    assert run.luck_network == "fair"
    assert abs(run.luck.mean()) < 3 * run.luck.std() / 60**0.5


def test_sequence_run_plays_one_game_without_luck():
    run = drop7.run("centre", rules=SEQUENCE)
    assert (len(run.seeds), run.luck) == (1, None)
    with pytest.raises(Drop7Error, match="only one game, so games=2"):
        drop7.run("centre", games=2, rules=SEQUENCE)


def test_sequence_comparison_reports_the_exact_difference():
    comparison = drop7.compare("fair:depth=1", "centre", rules=SEQUENCE)
    candidate, baseline = (run.games[0].score for run in comparison.runs)
    assert f"is {candidate - baseline:+,} points in the one game of Sequence" in str(comparison)


def test_experiment_file_sets_the_mode_and_its_results_name_it(cli, tmp_path):
    path = tmp_path / "classic.toml"
    path.write_text(
        'version = 1\nbaseline = "b"\nluck = false\n'
        'arms = { a = "fair:depth=1", b = "centre" }\n'
        'rules = { mode = "normal", gray_share = 0.25, cap = 40 }\n'
        'stages = [{ name = "screen", seed = 1, games = 2, gate = ["score.mean > 0"] }]\n'
    )
    assert "mode classic, gray_share=0.25" in cli("experiment", path).out
    assert "(classic, gray_share=0.25)" in cli("runs").out


def test_analyze_defaults_to_fair_and_validates_the_position():
    document = drop7.analyze(POSITION, rules=CLASSIC).to_dict()
    assert (document["policy"], document["rules"]["mode"]) == ("fair", "classic")
    with pytest.raises(Drop7Error, match="a gray to drop"):
        policy("centre").decide(Position.parse(POSITION))


@pytest.mark.parametrize("spec", ["champion", "veto", "cvar", "clone", "outside:command=true"])
def test_hardcore_only_policy_names_an_alternative(spec):
    with pytest.raises(Drop7Error, match=r"does not support mode 'classic'.*'fair' supports"):
        policy(spec, CLASSIC)


def test_user_policy_receives_dealt_grays_and_levels():
    positions = []

    def decide(position):
        positions.append(position)
        return min(position.legal_columns, key=position.heights.__getitem__)

    policy(decide, Rules(mode="sequence", cap=31)).play([1])
    assert [position.disc for position in positions[:4]] == [2, 1, 1, 8]
    assert (positions[30].level, positions[30].moves_to_rise) == (2, 29)


def test_cached_labels_keep_the_level(tmp_path):
    teacher = policy("fair:depth=1", Rules(mode="classic", cap=32))
    for _ in range(2):
        labels = make_labels(teacher, 1, 1, cache_directory=tmp_path)
        level_states = [
            (position.level, position.moves_to_rise) for position in labels.iter_positions()
        ]
        assert level_states[29:] == [(1, 1), (2, 29), (2, 28)]
