"""Options shared by several commands. Their defaults are in `drop7.defaults`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
lazy from concurrent.futures import Executor

from typer import BadParameter, Option

from drop7.cli.progress import show_task_progress
lazy from drop7.arena import Store
lazy from drop7.arena.cluster import Cluster
lazy from drop7.studies import Lab


def parse_seed(text: str | int) -> int:
    """Read a seed in decimal, or in hexadecimal after 0x."""
    normalized_text = str(text).strip().lower()
    try:
        return int(normalized_text, 16 if normalized_text.startswith("0x") else 10)
    except ValueError:
        raise BadParameter(f"{text!r} is not a whole number, such as 7 or 0xa51e0000") from None


POLICY_HELP = "NAME or NAME:key=value,key=value. 'drop7 policies' lists them. Or your FILE.py."

PolicySpec = Annotated[str, Option("--policy", metavar="POLICY", help=POLICY_HELP)]
Games = Annotated[int, Option("--games", metavar="N", help="How many games to play.")]
Seed = Annotated[
    int,
    Option(
        "--seed", metavar="S", parser=parse_seed, help="The first game's seed, decimal or 0x..."
    ),
]
RiseBonus = Annotated[
    int, Option("--rise-bonus", metavar="POINTS", help="What each rise is worth.")
]
ModeRiseBonus = Annotated[
    int | None,
    Option(
        "--rise-bonus",
        metavar="POINTS",
        help="What each rise is worth. [default: 17000 in Hardcore, otherwise 7000]",
    ),
]
Mode = Annotated[
    str,
    Option("--mode", metavar="MODE", help="hardcore (or blitz), classic (or normal), or sequence."),
]
GrayShare = Annotated[
    float | None,
    Option(
        "--gray-share",
        metavar="P",
        help="In Classic, the probability that a dealt disc is gray. [default: 0.125]",
    ),
]
MinLevelLength = Annotated[
    int | None,
    Option(
        "--min-level-length",
        metavar="MOVES",
        help="In Classic, the length of the shortest level. [default: 5]",
    ),
]
Opening = Annotated[
    str, Option("--opening", metavar="row|scatter", help="A row of grays, or random discs.")
]
PaidLastRise = Annotated[
    bool, Option("--paid-last-rise", help="Pay the rise bonus for the rise that ends a game.")
]
Cap = Annotated[int, Option("--cap", metavar="MOVES", help="End a game after this many moves.")]
Threads = Annotated[
    int | None, Option("--threads", metavar="N", help="How many threads. [default: one per core]")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Play on the workers of this Dask scheduler."),
]
StorePath = Annotated[
    Path | None,
    Option(
        "--store",
        metavar="PATH",
        help="The file that keeps finished games, or :memory: to keep none. "
        "[default: $DROP7_STORE, or a file in your data directory]",
    ),
]
Resume = Annotated[
    bool,
    Option(
        "--resume",
        help="Reuse the games of the latest run of your own policy, evaluator or program. "
        "This asserts that it has not changed.",
    ),
]
NoLuck = Annotated[bool, Option("--no-luck", help="Do not measure luck or adjust for it.")]
Json = Annotated[bool, Option("--json", help="Print JSON, in which columns count from 0.")]
Next = Annotated[
    int | None,
    Option(
        "--next", metavar="DISC", help="The next disc (8 is a gray), where a board leaves it out."
    ),
]
Rise = Annotated[
    int | None,
    Option("--rise", metavar="MOVES", help="The moves to the rise, where a board leaves them out."),
]
Level = Annotated[
    int | None,
    Option(
        "--level", metavar="N", help="Outside Hardcore, the level, where a board leaves it out."
    ),
]


@contextmanager
def open_executor(scheduler: str | None) -> Iterator[Executor | None]:
    """The cluster that `--scheduler` names, or None for this machine's threads."""
    if scheduler is None:
        yield None
        return

    with Cluster(scheduler) as cluster:
        yield cluster


@contextmanager
def open_lab(
    threads: int | None, store: Store | Path | None, scheduler: str | None, note: str = ""
) -> Iterator[Lab]:
    """Yield a `Lab` for the options, with progress bars that are labelled with `note`."""

    lab = Lab(threads=threads, store=store)  # validate the options before connecting
    with open_executor(scheduler) as executor, show_task_progress(note) as progress:
        lab.executor, lab.progress = executor, progress
        yield lab
