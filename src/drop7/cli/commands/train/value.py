from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_progress_bar
from drop7.formats.filesystem import expand_user_path
lazy from drop7.training.directory import NETWORK_FILE
lazy from drop7.training.value.config import ValueTrainingConfig
lazy from drop7.training.value.loop import ValueTrainer
lazy from drop7.training.value.runner import train_value


def run_command(
    directory: Annotated[Path, Argument(metavar="DIRECTORY", help="The output directory.")],
    minutes: Annotated[float | None, Option(help="Train for this long,")] = None,
    moves: Annotated[int | None, Option(help="or for this many moves of self-play.")] = None,
    initial_weights: Annotated[
        str | None, Option("--from", metavar="FILE", help="Start from this network, or 'champion'.")
    ] = None,
    width: Annotated[int | None, Option(help="Units for each line of the board.")] = None,
    mix_width: Annotated[int | None, Option(help="Units that mix neighbouring lines.")] = None,
    head_width: Annotated[int | None, Option(help="Units that see the whole board.")] = None,
    discs: Annotated[int | None, Option(help="Next discs averaged in each target.")] = None,
    trace: Annotated[float | None, Option(help="The lambda of TD(lambda).")] = None,
    rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    batch: Annotated[int | None, Option(help="The batch size.")] = None,
    reuse: Annotated[float | None, Option(help="The replay ratio: samples per move.")] = None,
    seed: Annotated[int | None, Option(help="The random seed of the run.")] = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Train the champion's value network by self-play.

    The same command resumes from the checkpoint. Play the result with the policy
    champion:weights=DIRECTORY/network.safetensors
    """

    arguments: dict[str, Any] = {
        "move_count": moves,
        "seconds": None if minutes is None else 60 * minutes,
        "width": width,
        "mix_width": mix_width,
        "head_width": head_width,
        "disc_count": discs,
        "td_lambda": trace,
        "learning_rate": rate,
        "batch_size": batch,
        "replay_ratio": reuse,
        "seed": seed,
    }
    config = ValueTrainingConfig(
        **{key: value for key, value in arguments.items() if value is not None}
    )
    directory, iteration_count = expand_user_path(directory), 0

    with show_progress_bar("percent") as update_bar:

        def on_iteration(trainer: ValueTrainer) -> None:
            nonlocal iteration_count
            iteration_count += 1
            status = f"{trainer.state.move_count:,} moves played"
            if trainer.curve:
                status += f", games last {trainer.curve[-1].adjusted_game_length:.1f}"
            remaining_seconds = trainer.state.seconds * max(0, 1 / trainer.progress - 1)
            update_bar(min(100, 100 * trainer.progress), 100, status, remaining_seconds)

        trainer = train_value(
            directory,
            config,
            initial_weights=initial_weights,
            thread_count=threads,
            on_iteration=on_iteration,
        )

    network_path = directory / NETWORK_FILE
    if json:
        print_json(
            {"network": str(network_path), "curve": [row._asdict() for row in trainer.curve]}
        )
        return
    if not iteration_count:
        print_result(f"The run in {directory} was already complete, so nothing was trained.")
    if trainer.history and initial_weights is None:
        print_result("This run started from a trained network.")
    print_result(
        f"{'moves played':>15} {'core-minutes':>13} {'game length':>12} {'luck-adjusted':>14}"
    )
    stride = max(1, len(trainer.curve) // 10)
    for row in reversed(trainer.curve[::-stride]):
        print_result(
            f"{row.moves:>15,} {row.core_seconds / 60:>13.1f} {row.game_length:>12.1f} "
            f"{row.adjusted_game_length:>14.1f}"
        )
    print_result(f"Play it with the policy champion:weights={network_path}")
