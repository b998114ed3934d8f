"""Files written by release 0.1.0 open with the values that it printed. See README.md."""

import csv
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import drop7

FIXTURES = Path(__file__).with_name("0.1.0")
POSITION = "0000000000000000000000000000000000000009003588488 6 3"
RUN_IDS = range(1, 6)
TEACHER = "fair:depth=1"
# A timing, and sentences whose wording may change.
IGNORED_KEYS = {"seconds", "verdict", "adjusted_verdict"}
# These are derived from the stored games, by another method than in 0.1.0: see the changelog.
BOUND_KEYS = {
    prefix + key for prefix in ("", "adjusted_") for key in ("lower_bound", "upper_bound", "floor")
}


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def extract_fixture(name):
    with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
        archive.extractall()


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def load_expected(name):
    return parse_json_lines((FIXTURES / "expected" / f"{name}.jsonl").read_text())


def assert_contains(actual, expected, path="$"):
    """Assert that `actual` has every value of `expected`. Its objects may have further keys."""
    if isinstance(expected, dict):
        for key in expected.keys() - IGNORED_KEYS:
            assert key in actual, f"{path}.{key} is missing"
            if key not in BOUND_KEYS:
                assert_contains(actual[key], expected[key], f"{path}.{key}")
        for prefix in "", "adjusted_":
            if expected.get(f"{prefix}lower_bound") is not None:
                lower, upper = actual[f"{prefix}lower_bound"], actual[f"{prefix}upper_bound"]
                assert lower < expected[f"{prefix}mean"] < upper, path
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_contains(*pair, f"{path}[{index}]")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-9), path
    else:
        assert actual == expected, path


def assert_output_matches(result, name):
    assert result.status == 0, result.err
    assert_contains(parse_json_lines(result.out), load_expected(name))


def test_store_lists_runs_with_released_statistics(cli):
    extract_fixture("store")
    assert_output_matches(cli("runs", "--store", "games.sqlite", "--json"), "run-list")
    assert_output_matches(cli("runs", *RUN_IDS, "--store", "games.sqlite", "--json"), "runs")


def test_released_bounds_are_reproduced_by_changelog_upgrade_step():
    extract_fixture("store")
    (expected,) = load_expected("runs")[1]["results"][0]["differences"]
    rules = drop7.Rules(cap=40)
    (actual,) = drop7.compare(
        "fair:depth=1", "centre", games=12, rules=rules, luck=False, store="games.sqlite"
    ).differences
    assert actual.bootstrap_lower_bound == pytest.approx(expected["lower_bound"], rel=1e-9)
    assert actual.bootstrap_upper_bound == pytest.approx(expected["upper_bound"], rel=1e-9)
    assert 1.645 * actual.error == pytest.approx(expected["floor"], rel=1e-9)


def test_store_exports_every_game_with_its_luck(cli):
    def parse_rows(text):
        return [
            row | {key: float(row[key]) for key in ("luck", "adjusted_score") if row[key]}
            for row in csv.DictReader(text.splitlines())
        ]

    extract_fixture("store")
    actual = cli("runs", *RUN_IDS, "--store", "games.sqlite", "--csv").out
    expected = (FIXTURES / "expected" / "games.csv").read_text()
    assert_contains(parse_rows(actual), parse_rows(expected))


def test_store_reports_experiment_question_and_gates(cli):
    extract_fixture("store")
    assert cli("report", 5, "--store", "games.sqlite").status == 0
    report = Path("report.html").read_text(encoding="utf-8")
    assert "Does the death value matter at depth 1?" in report
    assert "death=-3000000 against middle, confirmation" in report
    assert "22,710" in report  # the bound that the gate recorded


def test_store_keeps_seed_usage_and_old_runs_after_new_experiment(cli):
    extract_fixture("store")
    Path("other.toml").write_text(
        'baseline = "centre"\nluck = false\n[arms]\nrandom = "random"\n'
        '[[stages]]\nname = "only"\nseed = 2010\ngames = 4\ngate = ["score.mean > 0"]\n'
    )
    (stage,) = cli("experiment", "other.toml", "--store", "games.sqlite", "--json").json["stages"]
    assert (stage["fresh"], stage["earlier"]["seeds"]) == (False, 2)
    assert "confirmation" in str(stage["earlier"]["readers"])
    assert_output_matches(cli("runs", *RUN_IDS, "--store", "games.sqlite", "--json"), "runs")


def test_saved_games_replay_to_released_checksums(cli):
    names = ["seeded-game.json", "scripted-game.json"]
    for name in names:
        shutil.copy(FIXTURES / name, name)
    assert_output_matches(cli("verify", *names, "--json"), "saved-games")


def test_experiment_file_plays_released_games(cli):
    actual = cli("experiment", FIXTURES / "experiment.toml", "--json").json["stages"]
    screen, confirmation = load_expected("experiment")[0]["stages"]
    # Luck-adjusted values, and so the arm that `keep` selects, depend on the default network.
    differences = [
        {key: value for key, value in difference.items() if not key.startswith("adjusted_")}
        for difference in screen["differences"]
    ]
    assert_contains(actual[0]["differences"], differences)
    assert len(actual[0]["going_on"]) == 1
    for stage, expected in zip(actual, (screen, confirmation), strict=True):
        assert_contains(stage, {key: expected[key] for key in ("stage", "seed", "games", "fresh")})
        condition = expected["gates"][0]["conditions"][0]["condition"]
        assert stage["gates"][0]["conditions"][0]["condition"] == condition


def test_value_network_gives_released_action_values(cli):
    extract_fixture("network")
    spec = "champion:depth=1,weights=network.safetensors"
    actual = cli("analyze", POSITION, "--policy", spec, "--json").json
    (expected,) = load_expected("network")
    assert actual["column"] == expected["column"]
    assert actual["values"] == pytest.approx(expected["values"], rel=1e-6)  # single precision


def test_checkpoint_resumes_without_losing_state(cli):
    """The run is complete, so resuming it loads its state and saves it again, without training."""
    extract_fixture("checkpoint")
    checkpoint, network, curve = (
        Path("value", name)
        for name in ("checkpoint.safetensors", "network.safetensors", "curve.csv")
    )
    expected_tensors = {path: load_file(path) for path in (checkpoint, network)}
    expected_curve = curve.read_text()
    network.unlink()
    curve.unlink()

    options = ["--moves", 8192, "--width", 32, "--discs", 1, "--reuse", 0.1, "--threads", 1]
    actual = cli("train", "value", "value", *options, "--json").json
    assert_contains(actual["curve"], load_expected("checkpoint")[0]["curve"])
    assert curve.read_text() == expected_curve
    for path, tensors in expected_tensors.items():
        actual_tensors = load_file(path)
        for name, tensor in tensors.items():
            assert np.array_equal(actual_tensors[name], tensor), f"{path}: {name}"


def test_clone_gives_released_action_values(cli):
    extract_fixture("clone")
    actual = cli("analyze", POSITION, "--policy", "clone:weights=clone.safetensors", "--json").json
    (expected,) = load_expected("clone-analysis")
    assert_contains(actual, {key: expected[key] for key in ("column", "values")})


def test_clone_is_retrained_by_its_own_options_without_force(cli):
    extract_fixture("clone")
    options = ["--games", 2, "--test-games", 2, "--cap", 12, "--width", 4, "--epochs", 3]
    actual = cli("train", "clone", "--teacher", TEACHER, *options, "--json").json
    assert_contains(actual["metrics"], load_expected("clone-training")[0]["metrics"])


def test_labels_are_read_instead_of_recomputed(cli):
    # The directory is named by a digest of the teacher's code, so label one game to create it.
    arguments = ["labels", TEACHER, "--cap", 12, "--store", "new.sqlite", "--json"]
    assert cli(*arguments, "--seed", 1, "--games", 1).status == 0
    (directory,) = Path("new.sqlite-labels").iterdir()
    extract_fixture("labels")
    for path in Path("games.sqlite-labels").glob("*/*"):
        shutil.copy2(path, directory)

    def get_modification_times():
        return {path: path.stat().st_mtime_ns for path in directory.iterdir()}

    expected_times = get_modification_times()
    assert_output_matches(cli(*arguments, "--games", 2), "labels")
    assert get_modification_times() == expected_times
