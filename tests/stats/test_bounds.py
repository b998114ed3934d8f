import numpy as np
import pytest
from scipy import stats

from drop7.stats.bootstrap import compute_bootstrap_bounds
from drop7.stats.bounds import compute_bounds, compute_interval, compute_student_quantile
from drop7.stats.moments import compute_running_moments
from drop7.stats.paired import PairedDifferences
from drop7.stats.sequential import ConfidenceSequence, StoppingRule

TRIAL_COUNT = 2_000
MAX_ERROR_RATE = 0.055  # 5% and its sampling error


# Each model returns the candidate's scores, the baseline's, and the true mean difference.
def draw_heavy_tailed(generator, shape):
    return generator.exponential(4e5, shape) + 8e4, generator.normal(75e3, 15e3, shape), 405e3


def draw_capped(generator, shape):
    early_end_mask = generator.random(shape) < 0.02
    candidate, baseline = generator.normal(105e3, 1.5e3, (2, *shape))
    return candidate - 36e3 * early_end_mask, baseline, -0.02 * 36e3


def draw_near_identical(generator, shape):
    baseline, divergent_scores = generator.gamma(5, 34e3, shape), generator.gamma(4, 34e3, shape)
    return (
        np.where(generator.random(shape) < 0.03, divergent_scores, baseline),
        baseline,
        -0.03 * 34e3,
    )


MODELS = [draw_heavy_tailed, draw_capped, draw_near_identical]


@pytest.mark.parametrize("game_count", [10, 30, 100])
@pytest.mark.parametrize("draw", MODELS)
def test_compute_bounds_error_rate_is_at_most_five_percent(draw, game_count):
    candidate, baseline, true_difference = draw(np.random.default_rng(1), (TRIAL_COUNT, game_count))
    lower, upper = compute_bounds(candidate, baseline)
    assert (lower <= true_difference).mean() > 1 - MAX_ERROR_RATE
    assert (upper >= true_difference).mean() > 1 - MAX_ERROR_RATE

    lower, upper = compute_bounds(candidate, rate=0.025)
    assert ((lower <= candidate.mean()) & (candidate.mean() <= upper)).mean() > 1 - MAX_ERROR_RATE


@pytest.mark.parametrize("draw", MODELS)
def test_find_stops_on_equal_policies_rarely_reports_a_difference(draw):
    candidate, baseline, true_difference = draw(np.random.default_rng(2), (1_000, 300))
    _, outcomes = ConfidenceSequence(candidate - true_difference, baseline).find_stops(
        StoppingRule(1e-9)
    )
    assert max((outcomes == "better").mean(), (outcomes == "worse").mean()) < 0.05


def test_compute_bounds_detects_large_difference_in_thirty_games():
    candidate, baseline = np.random.default_rng(3).gamma(5, 34e3, (2, TRIAL_COUNT, 30))
    assert (compute_bounds(candidate + 100e3, baseline).lower > 0).mean() > 0.95


def test_compute_bounds_on_large_sample_is_near_bootstrap_width():
    candidate, baseline, _ = draw_heavy_tailed(np.random.default_rng(4), (1_000,))
    lower, upper = compute_bounds(candidate, baseline)
    assert 1 < (upper - lower) / np.ptp(compute_bootstrap_bounds(candidate - baseline)) < 1.15


def test_bounds_are_antisymmetric_and_scale_with_the_scores():
    candidate, baseline, _ = draw_heavy_tailed(np.random.default_rng(5), (40,))
    lower, upper = compute_bounds(candidate, baseline)
    assert compute_bounds(3 * baseline, 3 * candidate) == pytest.approx((-3 * upper, -3 * lower))


def test_verdict_bounds_and_detection_floor_agree():
    generator, outcomes = np.random.default_rng(6), set()
    for true_difference in range(-80_000, 80_000, 1_000):
        candidate, baseline = generator.gamma(5, 34e3, (2, 30))
        paired = PairedDifferences(candidate + true_difference, baseline)
        assert (paired.outcome == "better") == (paired.lower_bound > 0)
        assert (paired.outcome == "worse") == (paired.upper_bound < 0)
        assert (paired.outcome != "unmeasured") == (abs(paired.mean) > paired.floor)
        outcomes.add(paired.outcome)
    assert outcomes == {"better", "worse", "unmeasured"}


@pytest.mark.parametrize("game_count", [1, 2, 5, 9])
def test_paired_differences_below_min_games_has_no_bounds(game_count):
    scores = np.arange(1e6, 1e6 + game_count)
    paired = PairedDifferences(scores, np.ones(game_count))
    assert (paired.lower_bound, paired.upper_bound, paired.floor) == (None, None, None)
    assert (paired.outcome, paired.games_needed) == ("unmeasured", 10)
    assert compute_interval(scores) is None


def test_compute_interval_of_zero_scores_is_none():
    assert compute_interval(np.zeros(20)) is None


def test_running_moments_match_moments_of_each_prefix():
    values = np.random.default_rng(7).lognormal(12, 1, 20)
    moments = compute_running_moments(values)
    for size in range(3, 21):
        deviations = values[:size] - values[:size].mean()
        expected = size, values[:size].mean(), (deviations**2).sum(), (deviations**3).sum()
        assert [field[size - 1] for field in moments] == pytest.approx(expected)


@pytest.mark.parametrize("degrees_of_freedom", [9, 29, 10_000])
@pytest.mark.parametrize("probability", [0.96, 0.98, 0.99])
def test_student_quantile_matches_scipy(probability, degrees_of_freedom):
    expected = stats.t.ppf(probability, degrees_of_freedom)
    actual = compute_student_quantile(probability, degrees_of_freedom)
    assert actual == pytest.approx(expected, abs=0.001)
