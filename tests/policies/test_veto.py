import json
import pickle

import numpy as np
import pytest
from published_cases import load_cases, sample_positions, to_position

from drop7 import Decision, Drop7Error, Game, Position, Rules, policy
from drop7.errors import OperationCancelledError
from drop7.parallel.cancellation import CancellationToken
from drop7.policies.fair import Fair
from drop7.policies.veto.override import CONDITIONS, create_override_test, select_override
from drop7.policies.veto.rollouts import TRAJECTORY_DTYPE
from drop7.studies.published.veto_teachers import TEACHERS

FAST_VETO = "veto:default=fair:depth=1,continuation=fair:depth=1,futures=3,horizon=8,confidence=0.7"
# This default has no values, and this continuation is not mirror-symmetric.
BASELINE_VETO = "veto:default=centre,continuation=leftmost,height=0,horizon=6,confidence=0.6"


def get_variant_settings(variant):
    return TEACHERS.get(variant, "veto:").partition(":")[2]


@pytest.mark.parametrize("case", load_cases("veto"), ids=lambda case: case["kind"])
def test_trial_matches_reference_rollouts_exactly(case):
    spec = f"veto:compress=off,band={case['band']},{get_variant_settings(case['variant'])}"
    veto = policy(spec, Rules(case["rise_bonus"]))
    trial = veto.trial(to_position(case), Decision(case["default_column"], tuple(case["q"])))

    assert trial.column == case["column"]
    assert set(trial.rollouts) == {
        column_index for column_index, expected in enumerate(case["columns"]) if expected
    }
    for column, actual in trial.rollouts.items():
        expected = case["columns"][column]
        for name in ("returns", "survived", "clears"):
            assert list(getattr(actual, name)) == expected[name]
        for name in ("mean_return", "mean_clears", "bound"):
            assert getattr(actual, name) == expected[name]
        assert [column_index not in actual.failed for column_index in CONDITIONS] == (
            expected["conditions"] or [True] * 4
        )
    for name in ("rollout_moves", "continuation_calls"):
        assert veto.get_counters()[name] == case[name]


@pytest.mark.parametrize("compress", [False, True])
def test_veto_matches_published_game_and_counters(compress):
    [case] = [case for case in load_cases("games") if case["policy"] == "veto"]
    veto = policy(f"veto:compress={compress}", Rules(case["rise_bonus"], case["cap"]))
    [game] = veto.play([int(case["seed"], 16)])

    assert (game.columns, game.score) == (case["columns"], case["score"])
    assert game.counters["overrides"] == len(case["overrides"])
    for name in ("routed", "challengers", "passing"):
        assert game.counters[name] == case[name]
    for name in ("rollout_moves", "continuation_calls"):
        assert game.counters[name] == (case["compressed"] if compress else case)[name]
    if not compress:
        assert [game.counters[f"failed_{name}"] for name in CONDITIONS] == case["failures"]


def test_veto_equals_fair_below_routing_height():
    safe_position = Position.parse("..6..../..5.4../8898888 4 3")
    assert policy("veto").decide(safe_position) == policy("fair").decide(safe_position)
    assert policy("veto:height=3").decide(safe_position).details


@pytest.mark.parametrize("height", range(9))
def test_is_routed_compares_tallest_column_with_height(height):
    veto = policy(f"veto:height={height}")
    for position in [Position("0" * 49, 1, 5), *sample_positions(40)]:
        assert veto.is_routed(position) == (max(position.heights) >= height)


@pytest.mark.parametrize(
    "spec",
    [
        f"{FAST_VETO},band=2000",
        f"{FAST_VETO},phases=15,phase_continuation=fair:depth=2",
        BASELINE_VETO,
    ],
)
def test_compression_preserves_decisions_and_reduces_work(spec):
    compressed_games, uncompressed_games = (
        policy(f"{spec},compress={compress}").play(range(1, 9)) for compress in ("on", "off")
    )
    assert [game.columns for game in compressed_games] == [
        game.columns for game in uncompressed_games
    ]
    assert sum(game.counters["overrides"] for game in compressed_games) > 10
    for name in ("rollout_moves", "continuation_calls"):
        assert sum(compressed_game.counters[name] for compressed_game in compressed_games) < sum(
            compressed_game.counters[name] for compressed_game in uncompressed_games
        )

    game, veto = Game(1), policy(spec)
    while not game.over:
        game.play(veto.decide(game.position).column)
    assert game.columns == compressed_games[0].columns


def test_nested_game_loop_loads_from_kernel_cache(start_process):
    # The game loop runs inside itself, which Numba must not take for recursion.
    arguments = ("run", BASELINE_VETO, "--games", 1, "--no-luck", "--store", ":memory:", "--json")
    [game] = policy(BASELINE_VETO).play([1])
    out, err = start_process(*arguments).communicate()
    assert json.loads(out)["games"][0]["columns"] == game.columns, err


def test_trial_is_independent_of_thread_count():
    veto = policy(f"{FAST_VETO},height=0")
    for position in sample_positions(6):
        assert veto.trial(position, threads=3) == veto.trial(position)


def run_override_test(*challengers):
    """Let columns 0 and 6 challenge column 3. Return the selection and column 0's failures."""
    trajectories, values = np.zeros((7, 3), TRAJECTORY_DTYPE), np.zeros(7)
    trajectories["survived"], trajectories["clears"], trajectories["value"] = 1, 10, [500, 600, 700]
    for column, changes in zip((0, 6), challengers, strict=False):
        trajectories["value"][column] += changes.get("gains", [100, 101, 102])
        trajectories["survived"][column] = changes.get("survived", 1)
        trajectories["clears"][column] = changes.get("clears", 10)
        values[column] = changes.get("value", -50)
    legal_mask = 0b1001001 if len(challengers) > 1 else 0b0001001
    override_test = create_override_test(3, 0.975, 50.0)
    column = select_override(override_test, trajectories, values, 3, legal_mask, legal_mask)
    return column, list(np.compress(override_test.statistics["failed"][0], CONDITIONS))


@pytest.mark.parametrize(
    ("condition", "challenger"),
    [
        ("survival", {"survived": [1, 0, 1]}),
        ("clears", {"clears": [10, 10, 9]}),
        ("return", {"gains": [100, 300, 10]}),
        ("return", {"gains": 0}),
        ("band", {"value": -50.001}),
    ],
)
def test_each_failed_condition_blocks_override(condition, challenger):
    assert run_override_test({}) == (0, [])
    assert run_override_test(challenger) == (3, [condition])


def test_override_selects_greatest_bound_with_centre_out_ties():
    assert run_override_test({}, {"gains": [101, 102, 103]})[0] == 6
    assert run_override_test({}, {})[0] == 0


@pytest.mark.parametrize(("rollout_count", "t"), [(3, 4.302653), (5, 2.776445), (7, 2.446912)])
def test_t_quantile_matches_published_values(rollout_count, t):
    assert create_override_test(rollout_count, 0.975, 0.0).t_quantile == t


def test_analyze_reports_conditions_of_each_column(cli):
    [case] = [case for case in load_cases("veto") if case["kind"] == "only_band_fails"]
    arguments = ("analyze", to_position(case).notation, "--policy", "veto:band=7000")
    report = cli(*arguments, "--json").json
    assert (report["column"], report["values"]) == (case["column"], case["q"])
    assert report["details"]["survivals"] == [
        sum(column_case["survived"]) for column_case in case["columns"]
    ]
    assert report["details"]["mean clears"] == [
        column_case["mean_clears"] for column_case in case["columns"]
    ]
    assert report["details"]["return bound"] == [
        column_case["bound"] for column_case in case["columns"]
    ]
    assert report["details"]["conditions"][case["default_column"]] == "default"
    assert "fails band\n" in cli(*arguments).out


def test_digest_changes_only_with_effective_settings():
    equivalent_specs = ["veto", "veto:band=17000", "veto:default=FAIR:depth=4", "veto:band=Bonus"]
    assert len({policy(spec).digest for spec in equivalent_specs}) == 1
    distinct_specs = ["veto:band=7000", "veto:default=cvar", "veto:continuation=fair:depth=1"]
    assert len({policy(spec).digest for spec in ["veto", *distinct_specs, *TEACHERS.values()]}) == 9


def test_nested_policy_round_trips_through_spec_and_pickle():
    veto = policy("veto:continuation=(fair:samples=7, depth=1),futures=21")
    assert policy(veto.spec).digest == pickle.loads(pickle.dumps(veto)).digest == veto.digest


def test_nested_user_subclass_is_rejected():
    class FairSubclass(Fair):
        pass

    assert policy("veto", default=Fair(depth=2)).default == "fair:depth=2"
    with pytest.raises(Drop7Error, match="default must be a built-in policy"):
        policy("veto", default=FairSubclass(depth=2))


def test_cancelled_trial_does_not_affect_next_one():
    veto, cancellation = policy(f"{FAST_VETO},height=0"), CancellationToken()
    [position] = sample_positions(1)
    expected = veto.trial(position)
    cancellation.cancel()
    with pytest.raises(OperationCancelledError):
        veto.trial(position, expected.default, cancellation=cancellation)
    assert veto.trial(position) == expected


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("futures=1", "futures must be"),
        ("futures=1000,horizon=500", "futures × horizon"),
        ("band=-1", "band must be"),
        ("band=wide", "band must be"),
        ("phases=16,phase_continuation=fair", "digits from 1 to 5"),
        ("phases=1", "must both be set"),
        ("phase_continuation=fair:depth=2", "must both be set"),
        ("continuation=fiar", "did you mean fair"),
        ("continuation=outside:command=player", "only compiled"),
        ("continuation=fair:depth=5", "would take about"),
    ],
)
def test_invalid_setting_raises_error_naming_the_cause(setting, message):
    with pytest.raises(Drop7Error, match=message):
        policy(f"veto:{setting}")
