from pathlib import Path
from typing import Annotated

from typer import Argument

from drop7 import defaults
from drop7.cli import options
from drop7.cli.output import print_result
from drop7.cli.progress import show_game_progress
from drop7.formats.filesystem import expand_user_path
lazy from drop7.training.value.calibration import calibrate_network


def run_command(
    file: Annotated[Path, Argument(metavar="FILE", help="A network from 'drop7 train value'.")],
    games: options.Games = defaults.GAME_COUNT,
    seed: options.Seed = defaults.SEED,
    threads: options.Threads = None,
    store: options.StorePath = None,
) -> None:
    """Scale a network's values to the champion's expected remaining moves.

    It plays the champion with that network, and stores the scale in the file.
    """

    with show_game_progress(store) as progress:
        mean_length = calibrate_network(
            expand_user_path(file),
            games=games,
            seed=seed,
            threads=threads,
            store=store,
            progress=progress,
        )
    print_result(f"A new game is now worth {mean_length:.1f} moves.")
