"""Start or resume a training run in an output directory, and save it periodically."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from drop7.atomic_file import remove_orphaned_files
from drop7.defaults import DEFAULT_WEIGHTS
from drop7.errors import Drop7Error, check_int_range
from drop7.evaluators.network.line_nnue.model import Network
from drop7.evaluators.network.loading import get_weights_path
from drop7.parallel.threads import count_available_cores
from drop7.training.directory import (
    CHECKPOINT_FILE,
    check_settings,
    defer_interrupt,
    lock_directory,
)
from drop7.training.value.checkpoint import load_checkpoint
from drop7.training.value.config import ValueTrainingConfig
from drop7.training.value.learner import LearnerFactory
from drop7.training.value.loop import ValueTrainer, get_training_history
from drop7.training.value.numba_learner import NumbaLearner
from drop7.training.value.output_directory import (
    check_no_exports,
    restore_exports,
    save_run,
)

_MAX_THREADS = 256
_MAX_SAVE_INTERVAL_FRACTION = 1 / 10  # of the run
_MAX_SAVE_INTERVAL_SECONDS = 60


def train_value(
    directory: Path,
    config: ValueTrainingConfig,
    *,
    initial_weights: str | None = None,
    thread_count: int | None = None,
    create_learner: LearnerFactory = NumbaLearner,
    on_iteration: Callable[[ValueTrainer], None] = lambda trainer: None,
) -> ValueTrainer:
    """Train to the end of `config`, resuming from the checkpoint in `directory` if there is one.

    `initial_weights` is a network file or "champion"; without it, a new run starts from random
    weights. Raises `Drop7Error` if `config` or `initial_weights` contradicts the checkpoint, or if
    another run holds `directory`.
    """
    thread_count = count_available_cores() if thread_count is None else thread_count
    thread_count = check_int_range("threads", thread_count, 1, _MAX_THREADS)
    initial_network = None
    if initial_weights is not None:
        path = DEFAULT_WEIGHTS if initial_weights == "champion" else initial_weights
        initial_network = Network.load_file(get_weights_path(path))

    with lock_directory(directory), ThreadPoolExecutor(thread_count) as executor:
        remove_orphaned_files(directory)
        checkpoint_path = directory / CHECKPOINT_FILE
        if checkpoint_path.exists():
            trainer = load_checkpoint(checkpoint_path, executor, thread_count, create_learner)
            check_settings(directory, trainer.config.to_metadata(), config.to_metadata())
            if initial_network and not _has_initial_network(trainer, initial_network):
                raise Drop7Error(
                    f"{directory} holds a run that did not start from {initial_weights}; omit "
                    "--from to resume it, or train in another directory"
                )
            restore_exports(trainer, directory)
        else:
            check_no_exports(directory)
            trainer = ValueTrainer(config, executor, thread_count, initial_network, create_learner)
        if trainer.progress < 1:
            _run_to_completion(trainer, directory, on_iteration)
    return trainer


def _has_initial_network(trainer: ValueTrainer, network: Network) -> bool:
    if trainer.history != get_training_history(network):
        return False
    if trainer.initial_digest is None:  # a history alone suffices: it has the times of its runs
        return bool(trainer.history)
    return trainer.initial_digest == network.digest


def _run_to_completion(
    trainer: ValueTrainer, directory: Path, on_iteration: Callable[[ValueTrainer], None]
) -> None:
    save_run(trainer, directory)  # fails before any training if the directory is not writable
    with defer_interrupt() as interrupt:
        saved_progress, saved_seconds = trainer.progress, trainer.state.seconds
        while trainer.progress < 1 and not interrupt.is_cancelled():
            trainer.run_iteration()
            if (
                trainer.state.seconds >= saved_seconds + _MAX_SAVE_INTERVAL_SECONDS
                or trainer.progress >= min(1, saved_progress + _MAX_SAVE_INTERVAL_FRACTION)
            ):
                saved_progress, saved_seconds = trainer.progress, trainer.state.seconds
                trainer.record_metrics()
                save_run(trainer, directory)
            on_iteration(trainer)
        if trainer.progress > saved_progress:
            save_run(trainer, directory)
