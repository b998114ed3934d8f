"""The checkpoint file: everything that a run needs to resume exactly."""

from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from drop7.errors import Drop7Error
from drop7.formats.weights import load_weights, save_weights
from drop7.training.value.config import ValueTrainingConfig
from drop7.training.value.learner import LearnerFactory
from drop7.training.value.loop import TrainingMetrics, TrainingState, ValueTrainer

_KIND, _VERSION = "value checkpoint", 2


def save_checkpoint(trainer: ValueTrainer, path: Path) -> None:
    tensors = {
        **trainer.learner.get_state(),
        **_get_buffer_tensors(trainer),
        "games": trainer.actor_positions,
    }
    metadata = {
        "recipe": trainer.config.to_metadata(),
        "totals": trainer.state.to_metadata(),
        "last_point": trainer.last_recorded_state.to_metadata(),
        "curve": trainer.curve,
        "history": trainer.history,
        "initial_digest": trainer.initial_digest,
    }
    save_weights(path, _KIND, _VERSION, tensors, metadata)


def load_checkpoint(
    path: Path, executor: Executor, thread_count: int, create_learner: LearnerFactory
) -> ValueTrainer:
    """Restore a trainer. `thread_count` may differ from that of the run that saved it."""
    tensors, metadata, _ = load_weights(path, _KIND, _VERSION)
    try:
        config = ValueTrainingConfig.from_metadata(metadata["recipe"])
        state = TrainingState.from_metadata(metadata["totals"])
        last_recorded_state = TrainingState.from_metadata(metadata["last_point"])
        curve = [TrainingMetrics(*row) for row in metadata["curve"]]
        history = list(metadata["history"])
    except (KeyError, TypeError, Drop7Error) as error:
        raise Drop7Error(f"{path} is damaged: invalid metadata ({error})") from error

    trainer = ValueTrainer(config, executor, thread_count, None, create_learner)
    trainer.state, trainer.last_recorded_state = state, last_recorded_state
    trainer.curve, trainer.history = curve, history
    trainer.initial_digest = metadata.get("initial_digest")  # optional in format 2
    try:
        for name, array in _get_buffer_tensors(trainer).items():
            array[:] = tensors.pop(name)
        actor_positions = tensors.pop("games")[:thread_count]
        trainer.actor_positions[: len(actor_positions)] = actor_positions
        trainer.learner.load_state(tensors)
    except (KeyError, ValueError) as error:
        raise Drop7Error(f"the tensors in {path} do not match this learner ({error})") from error
    return trainer


def _get_buffer_tensors(trainer: ValueTrainer) -> dict[str, NDArray[Any]]:
    buffer = trainer.buffer
    return {
        "positions": buffer.positions,
        "targets": buffer.targets,
        "attention": buffer.priorities,
    }
