from math import comb
from pathlib import Path

import numpy as np
import pytest

from drop7.stats import bootstrap
from drop7.stats.bootstrap import compute_bootstrap_bounds
from drop7.stats.control_variates import apply_control_variate
from drop7.stats.moments import compute_quantile, compute_standard_error
from drop7.stats.paired import PairedDifferences

# The 32 pairs of drop7-bench's retest of the rollout veto. The tests pin its published values.
FAIR_SCORES, FAIR_MOVES, VETO_SCORES, VETO_MOVES = np.loadtxt(
    Path(__file__).parents[1] / "data" / "retest-games.csv", delimiter=",", skiprows=1, unpack=True
)


def test_paired_differences_match_published_score_statistics():
    paired = PairedDifferences(VETO_SCORES, FAIR_SCORES, bootstrap_seed=0xA51E5EED)
    assert (paired.mean, paired.median) == (-46_510.46875, -9_264)
    assert paired.bootstrap_lower_bound == pytest.approx(-91_924.5796875, abs=1e-8)
    assert (paired.wins, paired.ties, paired.losses) == (9, 4, 19)
    assert (round(paired.sd), round(1.645 * paired.error)) == (159_175, 46_288)
    assert round(paired.bootstrap_upper_bound) == -1_584
    assert round(paired.sign_test, 4) == 0.0436
    assert (compute_quantile(FAIR_SCORES, 0.5), round(compute_quantile(FAIR_SCORES, 0.25))) == (
        257_270.5,
        188_045,
    )


def test_paired_differences_match_published_move_statistics():
    paired = PairedDifferences(VETO_MOVES, FAIR_MOVES, bootstrap_seed=0xA51E6EED)
    assert (paired.mean, paired.bootstrap_lower_bound) == (-12.3125, -24.34375)
    assert (paired.wins, paired.ties, paired.losses) == (7, 9, 16)


def test_bootstrap_bounds_are_independent_of_chunk_size(monkeypatch):
    expected = compute_bootstrap_bounds(VETO_SCORES - FAIR_SCORES)
    monkeypatch.setattr(bootstrap, "_DRAWS_BETWEEN_INTERRUPTS", 1_000)
    assert compute_bootstrap_bounds(VETO_SCORES - FAIR_SCORES) == expected


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (1, 0), (3, 3), (2, 9), (520, 480)])
def test_sign_test_equals_exact_binomial_tail(wins, losses):
    paired = PairedDifferences([1] * wins + [-1] * losses + [0], np.zeros(wins + losses + 1))
    expected = sum(comb(wins + losses, i) for i in range(min(wins, losses) + 1)) / 2 ** (
        wins + losses
    )
    assert paired.sign_test == pytest.approx(expected, rel=1e-10)
    game_count = wins + losses
    for p_value, successes in (paired.sign_test_better, wins), (paired.sign_test_worse, losses):
        expected = (
            sum(comb(game_count, i) for i in range(successes, game_count + 1)) / 2**game_count
        )
        assert p_value == pytest.approx(expected, rel=1e-10)


def test_cornish_fisher_bounds_on_large_sample_match_resampling(monkeypatch):
    values = np.random.default_rng(1).lognormal(0, 1, 5_001)
    expanded_bounds = compute_bootstrap_bounds(values)
    monkeypatch.setattr(bootstrap, "MAX_RESAMPLED_SIZE", 10_000)
    resampled_bounds = compute_bootstrap_bounds(values)
    assert expanded_bounds != resampled_bounds
    # A 5% quantile of 20,000 draws is itself uncertain by 0.015 standard errors.
    assert expanded_bounds == pytest.approx(
        resampled_bounds, abs=0.045 * compute_standard_error(values)
    )


def test_bootstrap_on_large_sample_of_ties_falls_back_to_resampling():
    # A resample holds the one win a Poisson(1) number of times, with 5% and 95% points 0 and 3.
    assert compute_bootstrap_bounds([6_000] + [0] * 5_999) == (0, 3)


def test_paired_differences_of_one_game_has_no_bounds():
    paired = PairedDifferences([9], [1])
    assert (paired.lower_bound, paired.floor, paired.sd) == (None, None, None)
    assert paired.outcome == "unmeasured"


@pytest.mark.parametrize(
    ("deltas", "outcome"),
    [
        ([10_000] * 9, "unmeasured"),
        ([10_000] * 10, "better"),
        ([-1_000] * 10, "worse"),
        ([0] * 50, "unmeasured"),
        ([100] * 4 + [0] * 50, "unmeasured"),
    ],
)
def test_outcome_depends_on_sample_size_and_effect_size(deltas, outcome):
    baseline = np.full(len(deltas), 2_000)
    assert PairedDifferences(baseline + deltas, baseline).outcome == outcome


def test_bounds_on_published_retest_include_zero_unlike_bootstrap():
    paired = PairedDifferences(VETO_SCORES, FAIR_SCORES)
    assert paired.bootstrap_upper_bound < 0 < paired.upper_bound


def test_control_variate_uses_leave_one_out_slope():
    generator = np.random.default_rng(3)
    luck = generator.normal(size=12)
    scores = 1_000 + 50 * luck + generator.normal(0, 20, 12)
    slopes = [np.polyfit(np.delete(luck, i), np.delete(scores, i), 1)[0] for i in range(12)]
    assert apply_control_variate(scores, luck) == pytest.approx(scores - slopes * luck)


def test_control_variate_is_unbiased_unlike_in_sample_regression():
    luck = np.random.default_rng(4).exponential(size=(4_000, 10)) - 1
    scores = luck**2  # whose true mean is 1
    adjusted_means = [apply_control_variate(y, x).mean() for y, x in zip(scores, luck, strict=True)]
    naive_means = [np.polyfit(x, y, 1)[1] for y, x in zip(scores, luck, strict=True)]
    assert abs(np.mean(adjusted_means) - 1) < 3 * compute_standard_error(adjusted_means)
    assert abs(np.mean(naive_means) - 1) > 10 * compute_standard_error(naive_means)


def test_control_variate_with_constant_luck_leaves_scores_unchanged():
    assert apply_control_variate(range(10), [0.3] * 10).tolist() == list(range(10))
    assert apply_control_variate(range(10), [0] * 10).tolist() == list(range(10))
    assert apply_control_variate(range(9), range(9)) is None
