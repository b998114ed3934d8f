"""Start or resume a run in an output directory. Its network file is also its checkpoint."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from drop7.atomic_file import remove_orphaned_files
from drop7.errors import Drop7Error, check_int_range
from drop7.evaluators.network.axial.model import AxialArchitecture, AxialNetwork
from drop7.parallel.threads import count_available_cores
from drop7.training.axial.config import AxialTrainingConfig
from drop7.training.directory import (
    CHECKPOINT_FILE,
    NETWORK_FILE,
    check_settings,
    defer_interrupt,
    lock_directory,
)
lazy from drop7.training.axial.loop import AxialTrainer

_MAX_THREADS = 256
_MAX_SAVE_INTERVAL_SECONDS = 60
_MIN_SAVE_COUNT = 10


def train_axial(
    directory: Path,
    config: AxialTrainingConfig,
    sizes: Mapping[str, int],
    *,
    initial_path: Path | None = None,
    teacher_path: Path | None = None,
    thread_count: int | None = None,
    on_progress: Callable[[float], None] = lambda elapsed_seconds: None,
) -> AxialNetwork:
    """Train to the end of `config`, and return the network saved in `directory`.

    `sizes` are fields of `AxialArchitecture`. A resumed run continues the saved weights and the
    schedule, with a new optimizer and new games. It must repeat the original arguments.
    """
    thread_count = count_available_cores() if thread_count is None else thread_count
    thread_count = check_int_range("threads", thread_count, 1, _MAX_THREADS)
    initial_network = AxialNetwork.load_file(initial_path) if initial_path else None
    teacher = AxialNetwork.load_file(teacher_path) if teacher_path else None
    architecture = replace(
        initial_network.architecture if initial_network else AxialArchitecture(), **sizes
    )
    if initial_network and architecture != initial_network.architecture:
        raise Drop7Error(f"{initial_path} has {initial_network.architecture}, not {architecture}")
    if find_spec("torch") is None:
        raise Drop7Error("this needs PyTorch: in a clone of drop7, run pip install '.[train]'")
    settings = asdict(config) | asdict(architecture)
    settings |= {
        "from": initial_network and initial_network.digest,
        "teacher": teacher and teacher.digest,
    }

    with lock_directory(directory):
        remove_orphaned_files(directory)
        network, curve = _load_run(directory, settings)
        elapsed_seconds = curve[-1]["seconds"] if curve else 0.0
        if network and elapsed_seconds >= config.seconds:
            return network
        start = network or initial_network or architecture
        trainer = AxialTrainer(config, start, teacher, thread_count, elapsed_seconds)

        def save_network() -> AxialNetwork:
            row = trainer.take_snapshot()._asdict()
            layers = row.pop("layers")
            curve.append(row)
            saved_network = AxialNetwork(
                architecture, layers, {"settings": settings, "curve": curve}
            )
            saved_network.save_file(directory / NETWORK_FILE)
            return saved_network

        interval = min(_MAX_SAVE_INTERVAL_SECONDS, config.seconds / _MIN_SAVE_COUNT)
        with defer_interrupt() as interrupt, closing(trainer.iter_batches()) as batches:
            for _ in batches:
                if interrupt.is_cancelled():
                    break
                if elapsed_seconds + interval <= trainer.elapsed_seconds < config.seconds:
                    elapsed_seconds = trainer.elapsed_seconds
                    save_network()
                on_progress(trainer.elapsed_seconds)
            network = save_network()
    return network


def _load_run(
    directory: Path, settings: Mapping[str, object]
) -> tuple[AxialNetwork | None, list[dict[str, Any]]]:
    """Return the saved network and its learning curve, if `directory` holds a run of `settings`."""
    if (directory / CHECKPOINT_FILE).exists():
        raise Drop7Error(f"{directory} holds a run of 'train value'; train in another directory")
    if not (directory / NETWORK_FILE).exists():
        return None, []
    network = AxialNetwork.load_file(directory / NETWORK_FILE)
    check_settings(directory, network.metadata.get("settings", {}), settings)
    return network, list(network.metadata["curve"])
