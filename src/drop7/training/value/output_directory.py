"""The network and the learning curve that a run exports to its output directory."""

import csv
import io
from pathlib import Path

from drop7.errors import Drop7Error
from drop7.evaluators.network.line_nnue.model import Network
from drop7.formats.filesystem import write_atomically
from drop7.training.directory import CHECKPOINT_FILE, NETWORK_FILE
from drop7.training.value.checkpoint import save_checkpoint
from drop7.training.value.loop import TrainingMetrics, ValueTrainer, get_training_history

CURVE_FILE = "curve.csv"


def save_run(trainer: ValueTrainer, directory: Path) -> None:
    """Write the checkpoint first, so that a killed run can export the other files again."""
    save_checkpoint(trainer, directory / CHECKPOINT_FILE)
    trainer.export_network().save_file(directory / NETWORK_FILE)
    write_atomically(directory / CURVE_FILE, _format_curve(trainer))


def check_no_exports(directory: Path) -> None:
    """Raise `Drop7Error` if a new run would overwrite a file in `directory`."""
    for name in (NETWORK_FILE, CURVE_FILE):
        if (directory / name).exists():
            raise Drop7Error(
                f"{directory} has a {name} but no checkpoint; train in another directory"
            )


def restore_exports(trainer: ValueTrainer, directory: Path) -> None:
    """Bring the network and the curve up to date with the checkpoint that `trainer` came from.

    A file is written only if it is missing or is an earlier export of this run. Raises
    `Drop7Error` if the network is another run's, or if further training would overwrite a
    calibrated network or an edited curve.
    """
    network_path, curve_path = directory / NETWORK_FILE, directory / CURVE_FILE
    network, curve = trainer.export_network(), _format_curve(trainer)
    saved_network = Network.load_file(network_path) if network_path.exists() else None
    try:
        saved_curve = curve_path.read_bytes() if curve_path.exists() else b""
    except OSError as error:
        raise Drop7Error(f"cannot read {curve_path}: {error.strerror}") from error

    is_finished = trainer.progress >= 1
    is_network_current = saved_network is not None and (
        get_training_history(saved_network) == get_training_history(network)
    )
    if saved_network and not (is_finished and is_network_current):
        if not _is_from_same_run(saved_network, network):
            raise _make_overwrite_error(network_path, "comes from another run")
        if saved_network.metadata.keys() != network.metadata.keys():
            raise _make_overwrite_error(network_path, "has been calibrated")
    is_curve_edited = not curve.startswith(saved_curve)
    if is_curve_edited and not is_finished:
        raise _make_overwrite_error(curve_path, "has been edited")

    if not is_network_current:
        network.save_file(network_path)
    if not is_curve_edited and saved_curve != curve:
        write_atomically(curve_path, curve)


def _is_from_same_run(saved_network: Network, network: Network) -> bool:
    """Whether `saved_network` was exported by the run of `network`, at or before its last move."""
    saved_history, history = get_training_history(saved_network), get_training_history(network)
    return (
        len(saved_history) == len(history)
        and saved_history[:-1] == history[:-1]
        and saved_history[-1]["recipe"] == history[-1]["recipe"]
        and saved_history[-1]["totals"]["moves"] <= history[-1]["totals"]["moves"]
    )


def _make_overwrite_error(path: Path, reason: str) -> Drop7Error:
    return Drop7Error(
        f"{path} {reason}, and resuming would overwrite it; rename it, and the run will write a "
        "new one"
    )


def _format_curve(trainer: ValueTrainer) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([TrainingMetrics._fields, *trainer.curve])
    return text.getvalue().encode()
