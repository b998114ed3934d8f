import pytest

import drop7
from drop7.arena.runner import play_runs
from drop7.benchmarks.error_rates import Population, measure_error_rates
from drop7.studies import Experiment, Gate, Stage, conduct


def test_error_rates_hold_on_real_scores():
    population = Population.from_runs(play_runs(["fair:depth=1", "random"], games=300))
    for game_count in (5, 10, 30, 100):
        rates = list(measure_error_rates(population, 1_000, game_count))
        assert [check for check, percent in rates if percent > 5.7] == []


def test_interval_of_a_capped_run_allows_for_unseen_early_deaths():
    true_mean = 103_760  # 4% of games end early, but none of these
    run = drop7.run("fair:depth=1", games=30, seed=2581, rules=drop7.Rules(cap=30))
    assert run.adjusted_mean - true_mean > 3 * run.adjusted_error
    for lower, upper in (run.to_dict()["interval"], run.to_dict()["adjusted_interval"]):
        assert lower < true_mean < upper
        assert f"{lower:,.0f} to {upper:,.0f}" in str(run)


def test_gate_on_missing_bound_fails_and_reports_min_games():
    stage = Stage("confirmation", 1, 2, Gate("score.lower_bound > -1e9"))
    result = conduct(Experiment({"same": "random:seed=1", "base": "random"}, [stage]))
    assert result.passed == ()
    assert "score.lower_bound needs at least 10 games, and the stage has 2" in str(result)
    assert "a bound needs at least 10 games, not 2" in str(result)
    assert "needs 10 games" in str(result)
    assert result.to_dict()["stages"][0]["differences"][0]["games_needed"] == 10


@pytest.mark.parametrize("options", [{}, {"margin": 5_000}], ids=["fixed", "stopped"])
def test_all_tied_games_give_an_adjusted_difference_of_zero(options):
    def select_rightmost(position):
        return position.legal_columns[-1]

    result = drop7.compare("leftmost", select_rightmost, games=30, **options)
    [difference] = result.differences
    assert difference.ties == len(difference.deltas)
    assert (result.runs[0].luck != result.runs[1].luck).any()
    assert not difference.adjusted.deltas.any()
    assert difference.adjusted.lower_bound < 0 < difference.adjusted.upper_bound
