import numpy as np
import pytest
from scipy.stats import t

import drop7
from drop7.arena import runner
from drop7.evaluators.network.loading import load_network
from drop7.stats.control_variates import apply_control_variate
from drop7.stats.moments import compute_standard_error

POLICY = "fair:depth=1"
TRUE_MEAN = 171_957  # ± 237: the plain mean of the games on seeds 1 to 100,000


def test_adjusted_means_are_unbiased_and_have_nominal_coverage():
    run = drop7.run(POLICY, games=1_500, seed=1_000_001)
    assert run.adjusted_error < run.error / 1.5
    assert abs(run.luck.mean()) < 3 * compute_standard_error(run.luck)
    assert abs(run.adjusted_mean - TRUE_MEAN) < 3 * run.adjusted_error

    # As 100 small runs, where a biased slope or too narrow an error would show most.
    small_runs = apply_control_variate(run.scores.reshape(100, 15), run.luck.reshape(100, 15))
    deviations = np.mean(small_runs, axis=1) - TRUE_MEAN
    errors = np.array([compute_standard_error(scores) for scores in small_runs])
    assert abs(deviations.mean()) < 3 * compute_standard_error(deviations)
    assert 88 <= (abs(deviations) < t.ppf(0.975, 14) * errors).sum() < 100


def test_unadjusted_statistics_are_equal_with_and_without_luck(cli):
    def remove_adjusted_keys(value):
        if isinstance(value, list):
            return list(map(remove_adjusted_keys, value))
        if isinstance(value, dict):
            unadjusted_keys = (
                key for key in value if not key.startswith(("adjusted_", "luck_", "played"))
            )
            return {key: remove_adjusted_keys(value[key]) for key in unadjusted_keys}
        return value

    command = ("compare", POLICY, "centre", "--games", 20, "--json")
    adjusted_output, unadjusted_output = cli(*command).json, cli(*command, "--no-luck").json
    assert remove_adjusted_keys(adjusted_output) == remove_adjusted_keys(unadjusted_output)
    for part in (*unadjusted_output["runs"], *unadjusted_output["differences"]):
        assert {value for key, value in part.items() if key.startswith("adjusted_")} == {None}
    candidate_mean, baseline_mean = (run["adjusted_mean"] for run in adjusted_output["runs"])
    assert adjusted_output["differences"][0]["adjusted_mean"] == pytest.approx(
        candidate_mean - baseline_mean
    )


def test_comparison_prints_both_means_and_labels_adjusted_verdict():
    result = drop7.compare(POLICY, "centre", games=20)
    run, difference = result.runs[0], result.differences[0]
    for value in (run.mean_score, run.adjusted_mean, difference.mean, difference.adjusted.mean):
        assert f"{value:,.0f}" in str(result)
    assert f"by {difference.adjusted.mean:,.0f} points a game after luck" in str(result)
    assert run.luck_network == load_network().network.digest[:8]
    assert run.luck_network in str(result)
    assert f"by {difference.mean:,.0f} points a game," in difference.verdict


def test_run_below_min_games_has_no_adjusted_mean():
    assert drop7.run(POLICY, games=9).adjusted_mean is None
    assert drop7.run(POLICY, games=10).adjusted_mean is not None


def test_luck_is_measured_once_for_each_network_without_replaying(monkeypatch):
    measured_seeds = []

    def measure_luck(games, cancellation=None, **options):
        measured_seeds.extend(game.seed for game in games if game.moves)
        return original_measure_luck(games, cancellation, **options)

    original_measure_luck = runner.measure_luck
    uncached_run = drop7.run(POLICY, games=20, store=":memory:")
    monkeypatch.setattr(runner, "measure_luck", measure_luck)

    def run_and_count(**options):
        measured_seeds.clear()
        run = drop7.run(POLICY, **options)
        return run.played, sorted(measured_seeds), run.adjusted_mean

    assert run_and_count(games=12, seed=5, luck=False) == (12, [], None)
    assert run_and_count(games=20) == (8, list(range(1, 21)), uncached_run.adjusted_mean)
    assert run_and_count(games=20) == (0, [], uncached_run.adjusted_mean)
    monkeypatch.setattr(runner, "compute_luck_key", lambda rules: "another network")
    assert run_and_count(games=20) == (0, list(range(1, 21)), uncached_run.adjusted_mean)


def test_tied_games_remain_ties_after_adjustment():
    def select_centre_after_first_move(position):
        return 0 if position == initial_position else centre_policy.decide(position).column

    centre_policy, initial_position = drop7.policy("centre"), drop7.Game(1).position
    [difference] = drop7.compare(
        select_centre_after_first_move, centre_policy, games=12
    ).differences
    assert 8 <= difference.ties < 12
    assert difference.adjusted.deltas.all()
    assert difference.adjusted.ties == difference.ties
    assert difference.to_dict()["adjusted_outcome"] == "unmeasured"
