from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.output import print_json, print_result
from drop7.cli.progress import show_progress_bar
from drop7.formats.filesystem import expand_user_path
lazy from drop7.training.axial.config import AxialTrainingConfig
lazy from drop7.training.axial.runner import train_axial
lazy from drop7.training.directory import NETWORK_FILE


def run_command(
    directory: Annotated[Path, Argument(metavar="DIRECTORY", help="The output directory.")],
    minutes: Annotated[float, Option(help="Train for this long.")],
    initial_path: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Start from this axial network.")
    ] = None,
    teacher_path: Annotated[
        Path | None, Option("--teacher", metavar="FILE", help="Distill this axial network.")
    ] = None,
    blocks: Annotated[int | None, Option(help="Residual blocks.")] = None,
    cell_width: Annotated[int | None, Option(help="Units for each cell.")] = None,
    hidden_width: Annotated[int | None, Option(help="Hidden units of each block.")] = None,
    head_width: Annotated[int | None, Option(help="Units of the value and policy heads.")] = None,
    rate: Annotated[float | None, Option(help="The peak learning rate.")] = None,
    batch: Annotated[int | None, Option(help="The batch size.")] = None,
    reuse: Annotated[float | None, Option(help="The replay ratio: samples per example.")] = None,
    games: Annotated[int | None, Option(help="Concurrent games on each thread.")] = None,
    seed: Annotated[int | None, Option(help="The random seed of the run.")] = None,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Train an axial network with PyTorch, on a GPU if there is one.

    It learns by self-play, or from --teacher. The same command resumes. Play the result with the
    policy champion:weights=DIRECTORY/network.safetensors
    """
    settings = _remove_unset(
        learning_rate=rate, batch_size=batch, replay_ratio=reuse, game_count=games, seed=seed
    )
    config, directory = AxialTrainingConfig(60 * minutes, **settings), expand_user_path(directory)
    sizes = _remove_unset(
        block_count=blocks, cell_width=cell_width, hidden_width=hidden_width, head_width=head_width
    )
    with show_progress_bar("percent") as update_bar:

        def on_progress(elapsed_seconds: float) -> None:
            percentage = min(100, 100 * elapsed_seconds / config.seconds)
            update_bar(percentage, 100, "", max(0, config.seconds - elapsed_seconds))

        network = train_axial(
            directory,
            config,
            sizes,
            initial_path=initial_path and expand_user_path(initial_path),
            teacher_path=teacher_path and expand_user_path(teacher_path),
            thread_count=threads,
            on_progress=on_progress,
        )

    network_path, curve = directory / NETWORK_FILE, network.metadata["curve"]
    if json:
        print_json({"network": str(network_path), "curve": curve})
        return
    print_result(f"{'minutes':>8} {'moves played':>14} {'mean score':>11} {'mean error':>11}")
    for row in curve:
        score = "" if row["mean_score"] is None else f"{row['mean_score']:,.0f}"
        print_result(
            f"{row['seconds'] / 60:>8.1f} {row['move_count']:>14,} {score:>11} "
            f"{row['mean_error']:>11,.0f}"
        )
    print_result(f"Play it with the policy champion:weights={network_path}")


def _remove_unset(**arguments: object) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}
