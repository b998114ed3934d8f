import gc
import json
import statistics
import time
import weakref
from dataclasses import replace

import pytest

import drop7
from drop7 import Drop7Error, Game, Policy, Rules
from drop7.policies.baselines import Centre


def test_run_statistics_match_replayed_games():
    rules = Rules(rise_bonus=7_000, cap=30)
    run = drop7.run("fair:depth=1", games=25, seed=0x1000, rules=rules, luck=False)
    games = []
    for seed, stored_game in enumerate(run.games, 0x1000):
        game = Game(seed, rules)
        for column in stored_game.columns:
            game.play(int(column))
        games.append(game.get_result())
    assert run.games == games

    scores, moves = [game.score for game in games], sum(game.moves for game in games)
    assert run.scores.tolist() == scores
    assert run.mean_score == pytest.approx(statistics.mean(scores))
    assert run.error == pytest.approx(statistics.stdev(scores) / 5)
    quartiles = statistics.quantiles(scores, method="inclusive")
    assert [run.lower_quartile, run.median_score] == quartiles[:2]
    assert run.mean_moves == moves / 25
    assert run.clears_per_move == sum(game.clears for game in games) / moves
    assert run.reveals_per_move == sum(game.reveals for game in games) / moves
    assert run.censored == sum(game.end == "cap" for game in games) > 0


def test_compare_result_is_independent_of_thread_count():
    def run_comparison(threads):
        result = drop7.compare(
            "fair:depth=1", "random", games=60, threads=threads, store=":memory:"
        )
        return result.to_dict()["differences"], [run.games for run in result.runs]

    assert run_comparison(1) == run_comparison(2) == run_comparison(7)


def test_run_plays_only_games_missing_from_store():
    assert drop7.run("centre", games=10, seed=11, luck=False).played == 10
    partly_cached_run = drop7.run("centre", games=30, luck=False)
    uncached_run = drop7.run("centre", games=30, luck=False, store=":memory:")
    assert (partly_cached_run.played, uncached_run.played) == (20, 30)
    assert (partly_cached_run.games, partly_cached_run.clears_per_move) == (
        uncached_run.games,
        uncached_run.clears_per_move,
    )
    assert drop7.run("centre", games=30, luck=False).played == 0


def test_games_are_reused_for_the_same_policy_and_rules_only():
    def count_played_games(policy, **rules):
        return drop7.run(policy, games=3, rules=Rules(**rules), luck=False).played

    assert count_played_games("fair:depth=1") == 3
    assert count_played_games(" fair:samples=5, depth=1") == 0
    assert count_played_games("fair:depth=1,samples=4") == 3
    assert count_played_games("fair:depth=1,death=-5") == 3
    assert count_played_games("fair:depth=1", rise_bonus=7_000) == 3
    assert count_played_games("fair:depth=1", cap=10) == 3


class CountingPolicy(Centre):
    name = "<b>counting</b>"

    def _play_seeds(self, seeds, cancellation):
        return [
            replace(game, counters={"odd_seeds": game.seed % 2})
            for game in super()._play_seeds(seeds, cancellation)
        ]


@pytest.fixture
def counting_policy():
    policy = CountingPolicy()
    policy.version = "1"
    return policy


def test_counters_are_stored_summed_and_shown(counting_policy):
    drop7.run(counting_policy, games=4, luck=False)
    result = drop7.compare(counting_policy, "leftmost", games=9, luck=False)
    assert [run.counters for run in result.runs] == [{"odd_seeds": 5}, {}]
    assert "Odd seeds, in all 5 -" in " ".join(str(result).split())


def test_comparison_html_escapes_policy_names(counting_policy):
    page = drop7.compare(counting_policy, "leftmost", games=9, luck=False)._repr_html_()
    assert page.count("<table>") == 2
    assert "&lt;b&gt;counting" in page
    assert "<b>" not in page


def test_run_releases_its_reference_to_the_policy():
    policy = drop7.policy("centre")
    policy.warm_up()
    policy_reference = weakref.ref(policy)
    gc.disable()
    try:
        run = drop7.run(policy, games=20, luck=False, progress=lambda _: None)
        del policy
        deadline = time.monotonic() + 5  # the worker threads exit asynchronously
        while policy_reference() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert (run.played, policy_reference()) == (20, None)
    finally:
        gc.enable()


class FailingPolicy(Policy):
    """Plays as `centre`, sleeps 50 ms on seed 1, and raises on seed 900."""

    name, version = "fragile", "1"

    def _compute_decision(self, position, threads, cancellation):
        raise NotImplementedError

    def _play_seeds(self, seeds, cancellation):
        if 900 in seeds:
            raise Drop7Error("failure on seed 900")
        time.sleep(0.05 * (1 in seeds))
        return Centre().play(seeds)


def test_uncompiled_policy_keeps_games_after_error_and_uses_wall_time():
    with pytest.raises(Drop7Error, match="failure on seed 900"):
        drop7.run(FailingPolicy(), games=2_000, threads=1, luck=False)
    assert drop7.run(FailingPolicy(), games=899, luck=False).played == 0
    first_result = drop7.run(FailingPolicy(), games=1, luck=False)
    assert first_result.seconds_per_move * first_result.mean_moves >= 0.0499


def test_compare_uses_rules_of_policy_objects():
    custom_rules_policy = drop7.policy("centre", Rules(rise_bonus=7_000))
    result = drop7.compare("leftmost", custom_rules_policy, games=2, luck=False)
    assert [run.rules for run in result.runs] == [custom_rules_policy.rules] * 2
    with pytest.raises(Drop7Error, match="different rules"):
        drop7.compare(drop7.policy("leftmost"), custom_rules_policy)


def test_compare_uses_last_policy_as_baseline():
    result = drop7.compare("fair:depth=1", "leftmost", "random", games=40, luck=False)
    strong_run, weak_run, baseline = result.runs
    assert [difference.mean for difference in result.differences] == pytest.approx(
        [strong_run.mean_score - baseline.mean_score, weak_run.mean_score - baseline.mean_score]
    )
    assert result.differences[0].verdict.startswith("fair:depth=1 is better than random, by ")
    assert result.differences[1].verdict.startswith("leftmost is worse than random, by ")


@pytest.mark.parametrize(
    ("pair", "games", "reason"),
    [
        (("random:seed=1", "random:seed=2"), 30, "30 games put it anywhere from -"),
        (("centre", "centre"), 30, "30 games put it anywhere from -"),
        (("fair:depth=1", "leftmost"), 3, "needs at least 10 games, not 3"),
        (("fair:depth=1", "leftmost"), 1, "needs at least 10 games, not 1"),
    ],
)
def test_verdict_of_unmeasured_difference_gives_reason(pair, games, reason):
    result = drop7.compare(*pair, games=games, luck=False)
    conclusion = str(result).splitlines()[-1]
    assert "is unmeasured" in conclusion
    assert reason in conclusion
    json.dumps(result.to_dict(), allow_nan=False)


def test_verdict_reports_censored_games():
    result = drop7.compare("fair:depth=1", "leftmost", games=30, rules=Rules(cap=30), luck=False)
    assert "cut short by the cap" in result.differences[0].verdict


def test_final_progress_report_matches_result():
    reports = []
    result = drop7.compare("centre", "random", games=50, luck=False, progress=reports.append)
    first_report, last_report = reports[0], reports[-1]
    assert (
        first_report.done,
        first_report.total,
        first_report.mean,
        first_report.seconds_left,
    ) == (0, 100, None, None)
    assert (last_report.done, last_report.seconds_left, last_report.mean) == (
        100,
        0,
        result.differences[0].mean,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"games": 2.5}, "games must be"),
        ({"games": 10**9}, "games must be"),
        ({"threads": 0}, "threads must be"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 2**32 - 1, "games": 2}, "seed must be"),
        ({"seed": 0x7D000000 - 1, "games": 2}, "sealed"),
        ({"seed": 0xD7000000 - 1, "games": 1_000}, "sealed"),
    ],
)
def test_run_rejects_invalid_options_before_creating_store(options, message, store_path):
    with pytest.raises(Drop7Error, match=message):
        drop7.run("centre", **options)
    assert not store_path.exists()
