import numpy as np
import pytest

from drop7 import Drop7Error, compare, run
from drop7.stats.control_variates import apply_sequential_control_variate
from drop7.stats.sequential import ConfidenceSequence, StoppingRule


def test_compare_with_large_difference_stops_at_min_games(cli):
    result = cli("compare", "fair:depth=1", "leftmost", "--margin", 1000, "--json").json
    [difference] = result["differences"]
    assert (difference["games"], difference["adjusted_outcome"]) == (30, "better")
    assert 0 < difference["adjusted_lower_bound"] < difference["adjusted_mean"]
    assert difference["sign_test"] is None
    assert [len(run["games"]) for run in result["runs"]] == [30, 30]
    assert result["stopping"] == {"margin": 1000, "alpha": 0.05, "beta": 0.05}


def test_compare_of_identical_policies_stops_later_with_smaller_margin():
    wide_result, narrow_result = (
        compare("random", "random", margin=margin, luck=False) for margin in (5_000, 500)
    )
    assert (
        wide_result.differences[0].outcome == narrow_result.differences[0].outcome == "equivalent"
    )
    # A 50,000-point difference in one game of 10, or of 100, is worth the margin, and must show.
    assert 30 < len(wide_result.runs[0].seeds) < 150
    assert 300 < len(narrow_result.runs[0].seeds) < 1_500
    assert "random is within 500 points a game of random" in str(narrow_result)


def test_stopping_point_is_independent_of_threads_and_stored_games():
    def compute_differences(**options):
        comparison = compare("random:seed=1", "leftmost", "random", margin=4_000, **options)
        assert len(comparison.runs[0].seeds) == max(
            len(difference.deltas) for difference in comparison.differences
        )
        return comparison.to_dict()["differences"]

    expected = compute_differences(threads=1, store=":memory:")
    assert expected[1]["games"] < expected[0]["games"]
    run("random", games=500, seed=20, luck=False)
    assert compute_differences(threads=3) == compute_differences(games=5_000) == expected


def test_new_candidate_plays_up_to_stopping_point_of_stored_pair():
    stored_comparison = compare("random:seed=1", "random", margin=2_000, luck=False)
    comparison = compare("leftmost", "random:seed=1", "random", margin=2_000, luck=False, threads=1)
    game_count = len(stored_comparison.runs[0].seeds)
    assert game_count > 5 * len(comparison.differences[0].deltas)
    assert (
        comparison.runs[0].scores.tolist()
        == run("leftmost", games=game_count, luck=False).scores.tolist()
    )


def test_compare_reaching_game_limit_is_unmeasured():
    for games in (5, 40):
        result = compare("random:seed=1", "random", margin=1, games=games, luck=False)
        assert (result.differences[0].outcome, len(result.runs[0].seeds)) == ("unmeasured", games)
        assert "is unmeasured" in str(result)


def test_sequential_control_variate_fits_slope_on_earlier_games_only():
    generator = np.random.default_rng(1)
    luck = generator.normal(size=25)
    scores = 3 * luck + generator.normal(size=25)
    slopes = [np.polyfit(luck[:i], scores[:i], 1)[0] if i >= 10 else 0 for i in range(25)]
    assert apply_sequential_control_variate(scores, luck) == pytest.approx(scores - slopes * luck)


def test_sequence_bound_is_about_three_standard_errors_and_ignores_later_games():
    candidate, baseline = np.random.default_rng(2).normal(size=(2, 400))
    lower, _ = ConfidenceSequence(candidate, baseline).compute_bounds()
    deltas = (candidate - baseline)[:200]
    assert 2.9 < (deltas.mean() - lower[199]) / (deltas.std() / 200**0.5) < 3.3
    assert lower[199] == ConfidenceSequence(candidate[:200], baseline[:200]).compute_bounds()[0][-1]


@pytest.mark.parametrize("values", [(0,), (float("nan"),), ("5",), (1, 0), (1, 0.05, 0.5)], ids=str)
def test_stopping_rule_rejects_invalid_parameters(values):
    with pytest.raises(Drop7Error, match="must be"):
        StoppingRule(*values)


def test_compare_rejects_alpha_without_margin():
    with pytest.raises(Drop7Error, match="give a margin"):
        compare("random", "centre", alpha=0.01)
