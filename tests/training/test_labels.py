import json
import time

import numpy as np
import pytest
from published_cases import load_published_labels

from drop7 import Decision, Drop7Error, Game, Position, Rules, policy
from drop7.formats.weights import save_weights
from drop7.policies.clone.network import CloneModel
from drop7.studies import Lab
from drop7.training.clone import labels as labels_module
from drop7.training.clone.labels import Labels, make_labels

TEACHER = policy("fair:depth=1", Rules(7_000, 40))
TRAIN_CLONE = ("train", "clone", "--teacher", "fair:depth=1", "--games", 3, "--test-games", 2)
TRAIN_CLONE += ("--epochs", 2, "--width", 5)

# Reads its sign from a data file, so that its behaviour can change while its source does not.
USER_TEACHER = """
from pathlib import Path
import drop7

def decide(position):
    sign = float(Path(__file__).with_name("sign.txt").read_text())
    values = tuple(sign * height for height in position.heights)
    best = max(position.legal_columns, key=values.__getitem__)
    return drop7.Decision(best, values)
"""


class PruningTeacher(type(TEACHER)):
    """Marks the columns of height 3 or more as pruned."""

    is_reusable, digest = True, "pruning"

    def _compute_decision(self, position, threads, cancellation):
        decision = TEACHER.decide(position)
        pruned_columns = tuple(
            column for column in position.legal_columns if position.heights[column] >= 3
        )
        return Decision(decision.column, decision.values, pruned=pruned_columns)


def assert_labels_equal(actual, expected):
    for name, array in vars(expected).items():
        np.testing.assert_array_equal(getattr(actual, name), array, name)


def read_rows(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


@pytest.fixture
def labelled_seeds(monkeypatch):
    """The seeds of the games that were played, and not read from the cache."""
    seeds, label_game = [], labels_module._label_game

    def record_seed(teacher, seed, cancellation):
        seeds.append(seed)
        return label_game(teacher, seed, cancellation)

    monkeypatch.setattr(labels_module, "_label_game", record_seed)
    return seeds


@pytest.fixture
def user_teacher(tmp_path):
    (tmp_path / "sign.txt").write_text("-1")
    (tmp_path / "teacher.py").write_text(USER_TEACHER)
    return tmp_path / "teacher.py"


def test_make_labels_at_depth_4_matches_reference():
    expected = load_published_labels("test")
    expected = expected[(expected.seeds < expected.seeds[0] + 2) & (expected.moves < 8)]
    actual = make_labels(policy("fair", Rules(7_000, 8)), int(expected.seeds[0]), 2)
    assert_labels_equal(actual, expected)


def test_make_labels_resumes_without_replaying_cached_games(tmp_path, labelled_seeds):
    def interrupt_after_three(finished_count, _total):
        if finished_count >= 3:
            raise KeyboardInterrupt

    cache = {"cache_directory": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        make_labels(TEACHER, 10, 40, **cache, thread_count=1, on_progress=interrupt_after_three)
    labelled_seeds.clear()
    resumed_labels = make_labels(TEACHER, 5, 45, **cache, thread_count=3)
    assert not {10, 11, 12} & set(labelled_seeds)

    labelled_seeds.clear()
    assert_labels_equal(make_labels(TEACHER, 5, 45, **cache), resumed_labels)
    assert_labels_equal(
        make_labels(TEACHER, 20, 1, **cache), resumed_labels[resumed_labels.seeds == 20]
    )
    assert not labelled_seeds
    assert_labels_equal(make_labels(TEACHER, 5, 45, thread_count=1), resumed_labels)


def test_label_cache_is_keyed_by_teacher_and_rules(tmp_path, labelled_seeds):
    for teacher in (TEACHER, policy(TEACHER, Rules(7_000, 9)), policy("centre", TEACHER.rules)):
        make_labels(teacher, 1, 1, cache_directory=tmp_path)
    assert labelled_seeds == [1, 1, 1]


def test_label_cache_never_serves_unversioned_user_teacher(cli, user_teacher):
    command = ("labels", user_teacher, "--games", 1, "--cap", 1)
    assert read_rows(cli(*command, "--json"))[0]["values"] == [-1] * 7
    user_teacher.with_name("sign.txt").write_text("2")
    assert read_rows(cli(*command, "--json"))[0]["values"] == [2] * 7
    assert "Not cached: the teacher declares no version" in cli(*command).out


def test_make_labels_names_corrupt_cache_file(tmp_path):
    make_labels(TEACHER, 1, 1, cache_directory=tmp_path)
    [path] = tmp_path.rglob("*.safetensors")
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(Drop7Error, match=f"{path.name} is damaged"):
        make_labels(TEACHER, 1, 1, cache_directory=tmp_path)


def test_labels_load_reads_format_1(tmp_path):
    expected = load_published_labels("test")
    tensors = {name: getattr(expected, name) for name in ("seeds", "moves", "values", "columns")}
    save_weights(tmp_path / "old", "file of labels", 1, tensors | {"turns": expected.states}, {})
    assert_labels_equal(Labels.load_file(tmp_path / "old"), expected)


def test_make_labels_rejects_teacher_with_missing_values():
    with pytest.raises(Drop7Error, match="cannot be a teacher"):
        make_labels(policy("guided:depth=2"), 1, 1)


def test_make_labels_runs_user_teacher_one_game_at_a_time():
    moves_to_rise = []

    def decide(position):
        moves_to_rise.append(position.moves_to_rise)
        time.sleep(1e-4)  # yields to other threads
        return Decision(position.legal_columns[0], (1.0,) * 7)

    make_labels(policy(decide, Rules(cap=10)), 1, 6, thread_count=3)
    assert moves_to_rise == [5, 4, 3, 2, 1] * 12


def test_pruned_columns_are_marked_after_mirroring_and_caching(
    cli, labelled_seeds, monkeypatch, tmp_path
):
    monkeypatch.setattr("drop7.policies.policy", lambda _spec, rules: PruningTeacher(rules))
    command = ("labels", "fair", "--games", 2, "--cap", 30)
    assert "of the values are from a pruned search" in cli(*command).out
    rows = read_rows(cli(*command, "--json"))
    assert len(labelled_seeds) == 2
    assert any(row["pruned"] for row in rows)
    for row in rows:
        heights = Position.parse(row["position"]).heights
        assert row["pruned"] == [column for column in range(7) if 3 <= heights[column] < 7]

    monkeypatch.setattr("drop7.policy", lambda _spec, rules: PruningTeacher(rules))
    assert "from a pruned search" in cli(*TRAIN_CLONE, "--out", tmp_path / "weights").out


def test_labels_command_plays_whole_standard_games_and_states_rules(cli):
    command = ("labels", "champion:depth=1", "--seed", 1, "--games", 4)
    rows = read_rows(cli(*command, "--json"))
    lengths = [game.moves for game in policy("champion:depth=1").play(range(1, 5))]
    assert max(lengths) > 160
    assert [sum(row["seed"] == seed for row in rows) for seed in range(1, 5)] == lengths
    assert all(Rules(**row["rules"]) == Game(1).rules for row in rows)

    options = ("--cap", 3, "--rise-bonus", 50)
    assert Rules(**read_rows(cli(*command, *options, "--json"))[0]["rules"]) == Rules(50, 3)
    assert "a rise bonus of 50 and a cap of 3 moves" in cli(*command, *options).out


def test_train_clone_reuses_labels_of_labels_command(cli, labelled_seeds, tmp_path):
    options = ("--games", 3, "--rise-bonus", 7000, "--cap", 160, "--json")
    rows = read_rows(cli("labels", "fair:depth=1", *options))
    last_row = rows[-1]
    assert last_row["seed"] == 0x3D9C0002
    assert last_row["values"][last_row["column"]] == max(
        value for value in last_row["values"] if value is not None
    )

    labelled_seeds.clear()
    result = cli(*TRAIN_CLONE, "--out", tmp_path / "weights", "--json").json
    assert (result["metrics"]["training"]["labels"], result["rules"]) == (
        len(rows),
        last_row["rules"],
    )
    assert sorted(labelled_seeds) == [0x3D9D0000, 0x3D9D0001]
    assert result["metrics"]["depth_1"]["regret"] == result["mirror_gap"] == 0
    assert policy(f"clone:weights={result['weights']}").model.width == 5


def test_train_clone_reads_test_labels_once_after_saving_weights(cli, tmp_path, monkeypatch):
    path, reads, get_labels = tmp_path / "weights", [], Lab.make_labels

    def record_read(lab, teacher, seeds):
        reads.append((seeds.start, path.exists()))
        return get_labels(lab, teacher, seeds)

    monkeypatch.setattr(Lab, "make_labels", record_read)
    assert "The clone's gate: failed" in cli(*TRAIN_CLONE, "--out", path).out
    assert reads == [(0x3D9C0000, False), (0x3D9D0000, True)]


def test_train_clone_overwrites_only_with_force(cli, tmp_path):
    path = tmp_path / "weights"
    command = (*TRAIN_CLONE, "--out", path)
    path.write_text("unrelated")
    assert "already exists" in cli(*command).err
    assert path.read_text() == "unrelated"
    assert cli(*command, "--force").status == cli(*command).status == 0
    assert cli(*command, "--epochs", 3).status == 2
    assert CloneModel.read_metadata(path)["epochs"] == 2


def test_train_clone_refuses_to_overwrite_after_teacher_changes(cli, user_teacher):
    path = user_teacher.with_name("weights")
    command = (*TRAIN_CLONE, "--teacher", user_teacher, "--out", path)
    assert cli(*command).status == cli(*command).status == 0
    original_bytes = path.read_bytes()

    user_teacher.with_name("sign.txt").write_text("1")
    status, _, error = cli(*command)
    assert (status, "--force" in error, path.read_bytes()) == (2, True, original_bytes)
    assert cli(*command, "--force").status == 0
    assert path.read_bytes() != original_bytes


def test_train_clone_keeps_file_created_during_training(cli, tmp_path, monkeypatch):
    path, get_labels = tmp_path / "weights", Lab.make_labels

    def write_other_clone(lab, teacher, seeds):
        CloneModel(5).save_file(path, {"run": "other"})
        return get_labels(lab, teacher, seeds)

    monkeypatch.setattr(Lab, "make_labels", write_other_clone)
    assert cli(*TRAIN_CLONE, "--out", path).status == 2
    assert CloneModel.read_metadata(path) == {"run": "other"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--test-seed", "0x3d9c0002"), "share seeds"),
        (("--test-games", 1), "two games"),
        (("--width", 0), "width"),
        (("--epochs", -1), "epochs"),
        (("--games", 1_000_000), "games must be"),
        (("--test-seed", "0x7d000000"), "sealed"),
        (("--out", "."), "is a directory"),
        (("--out", f"{__file__}/weights"), "not a writable directory"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_train_clone_rejects_invalid_options_before_any_game(
    cli, labelled_seeds, tmp_path, options, message
):
    status, _, error = cli(*TRAIN_CLONE, "--out", tmp_path / "weights", *options)
    assert (status, labelled_seeds) == (2, [])
    assert message in error
