"""Scale a network's displayed values to the champion's measured game length."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from drop7.arena import run
from drop7.arena.runner import RunOptions
from drop7.errors import Drop7Error
from drop7.evaluators.network.line_nnue.model import Network
from drop7.game import STANDARD_RULES
from drop7.policies.champion import Champion
from drop7.stats.control_variates import apply_control_variate
from drop7.training.directory import CHECKPOINT_FILE, NETWORK_FILE, lock_directory


def calibrate_network(path: Path, **options: Unpack[RunOptions]) -> float:
    """Store in `path` the scale at which a new game's value is the champion's mean game length.

    `options` are those of `drop7.run`. Returns that length, in moves. The scale changes no move.
    """
    real_path = path.resolve()
    # A training run would overwrite the calibration at its next save.
    is_run_output = real_path.name == NETWORK_FILE and real_path.with_name(CHECKPOINT_FILE).exists()
    with lock_directory(real_path.parent) if is_run_output else nullcontext():
        network = Network.load_file(path)
        champion = Champion(STANDARD_RULES, weights=real_path)
        result = run(champion, **options)
        adjusted_scores = (
            None if result.luck is None else apply_control_variate(result.moves, result.luck)
        )
        mean_length = float((result.moves if adjusted_scores is None else adjusted_scores).mean())
        calibration = (
            network.calibration * (mean_length - 1) / (champion.estimate_initial_value() - 1)
        )

        if Network.load_file(path).digest != network.digest:
            raise Drop7Error(f"{path} was replaced during calibration; calibrate it again")
        replace(network, metadata={**network.metadata, "calibration": calibration}).save_file(path)
    return mean_length
