"""A training run never overwrites a file that it did not write, and never ignores an option."""

import shutil
import signal
from dataclasses import replace

import pytest

from drop7 import Drop7Error
from drop7.evaluators.network.line_nnue.model import Network
from drop7.evaluators.network.loading import load_network
from drop7.formats.weights import load_weights, save_weights
from drop7.training.value.calibration import calibrate_network
from drop7.training.value.config import ValueTrainingConfig
from drop7.training.value.runner import train_value

CONFIG = ValueTrainingConfig(16_384, disc_count=1)
OPTIONS = ("--moves", 16_384, "--discs", 1, "--threads", 1)
CHECKPOINT, NETWORK, CURVE = "checkpoint.safetensors", "network.safetensors", "curve.csv"


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    """A run from the champion, interrupted halfway and then finished."""
    root = tmp_path_factory.mktemp("runs")
    with pytest.raises(KeyboardInterrupt):
        train_value(
            root / "interrupted",
            CONFIG,
            initial_weights="champion",
            thread_count=1,
            on_iteration=lambda _: signal.raise_signal(signal.SIGINT),
        )
    train_value(shutil.copytree(root / "interrupted", root / "finished"), CONFIG, thread_count=1)
    return root


@pytest.fixture
def copy_run(templates, tmp_path):
    """Copy a template. Writes replace the file, so the large checkpoint can be a hard link."""

    def copy_template(name):
        ignore = shutil.ignore_patterns(CHECKPOINT)
        directory = shutil.copytree(templates / name, tmp_path / name, ignore=ignore)
        (directory / CHECKPOINT).hardlink_to(templates / name / CHECKPOINT)
        return directory

    return copy_template


def get_file_versions(directory):
    return {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in directory.iterdir()
    }


def add_calibration(directory):
    network = Network.load_file(directory / NETWORK)
    replace(network, metadata={**network.metadata, "calibration": 1.5}).save_file(
        directory / NETWORK
    )


def replace_network(directory):
    load_network().network.save_file(directory / NETWORK)


def edit_curve(directory):
    (directory / CURVE).write_text("moves,my own column\n")


def delete_checkpoint(directory):
    (directory / CHECKPOINT).unlink()


def test_finished_run_writes_nothing(cli, copy_run):
    directory = copy_run("finished")
    assert cli("train", "calibrate", directory / NETWORK, "--games", 1).status == 0
    assert Network.load_file(directory / NETWORK).calibration != 1
    edit_curve(directory)
    expected = get_file_versions(directory)
    status, output, _ = cli("train", "value", directory, *OPTIONS, "--from", "champion")
    assert (status, "nothing was trained" in output) == (0, True)
    assert get_file_versions(directory) == expected


@pytest.mark.parametrize(
    ("template", "modify", "message"),
    [
        ("interrupted", add_calibration, "has been calibrated"),
        ("interrupted", edit_curve, "has been edited"),
        ("interrupted", replace_network, "comes from another run"),
        ("finished", replace_network, "comes from another run"),
        ("finished", delete_checkpoint, "no checkpoint"),
    ],
)
def test_resume_refuses_to_overwrite_modified_file(cli, copy_run, template, modify, message):
    directory = copy_run(template)
    modify(directory)
    expected = get_file_versions(directory)
    status, _, error = cli("train", "value", directory, *OPTIONS)
    assert (status, message in error, get_file_versions(directory)) == (2, True, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--from", "missing.safetensors"), "no file"),
        (("--from", NETWORK), "did not start from"),
        (("--discs", 2, "--seed", 7), "discs 1, not 2; seed 0, not 7"),
    ],
)
def test_resume_refuses_conflicting_option(cli, copy_run, monkeypatch, options, message):
    directory = copy_run("interrupted")
    monkeypatch.chdir(directory)
    expected = get_file_versions(directory)
    status, _, error = cli("train", "value", directory, *OPTIONS, *options)
    assert (status, message in error, get_file_versions(directory)) == (2, True, expected)


def test_resume_checks_from_against_history_without_initial_digest(cli, copy_run):
    directory = copy_run("finished")
    tensors, metadata, _ = load_weights(directory / CHECKPOINT, "value checkpoint", 2)
    del metadata["initial_digest"]
    save_weights(directory / CHECKPOINT, "value checkpoint", 2, tensors, metadata)
    command = ("train", "value", directory, *OPTIONS, "--from")
    assert cli(*command, "champion").status == 0
    assert "did not start from" in cli(*command, directory / NETWORK).err


def test_resume_after_kill_during_last_save_restores_exports(cli, copy_run, templates):
    directory = copy_run("finished")
    shutil.copy(templates / "interrupted" / NETWORK, directory)
    (directory / CURVE).unlink()
    (directory / f".drop7-{'0' * 32}").write_bytes(b"partial")
    assert cli("train", "value", directory, *OPTIONS).status == 0
    assert sorted(get_file_versions(directory)) == [CHECKPOINT, CURVE, NETWORK]
    for name in (NETWORK, CURVE):
        assert (directory / name).read_bytes() == (templates / "finished" / name).read_bytes()


def test_running_directory_refuses_other_training_and_calibration(copy_run, tmp_path):
    directory, errors = copy_run("interrupted"), []
    (tmp_path / "link").symlink_to(directory)

    def start_other_runs(_trainer):
        with pytest.raises(Drop7Error) as training_error:
            train_value(tmp_path / "link", CONFIG)
        with pytest.raises(Drop7Error) as calibration_error:
            calibrate_network(directory / NETWORK, games=1)
        errors.extend([training_error.value, calibration_error.value])

    train_value(directory, CONFIG, thread_count=1, on_iteration=start_other_runs)
    assert ["is in use" in str(error) for error in errors] == [True, True]
    assert train_value(directory, CONFIG).progress == 1
