from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.files import open_existing_store, write_file
from drop7.cli.output import print_result
from drop7.formats.filesystem import expand_user_path
lazy from drop7.arena.history import find_runs
lazy from drop7.arena.page import REPORT_PREFIX, page

_IDS_HELP = "Numbers from 'drop7 runs'. [default: the latest]"


def run_command(
    ids: Annotated[list[int] | None, Argument(metavar="[RUN]...", help=_IDS_HELP)] = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write.")] = Path("report.html"),
    force: Annotated[bool, Option("--force", help="Replace FILE even if it is no report.")] = False,
    store: options.StorePath = None,
) -> None:
    """Render stored results as one HTML file. It plays no games."""

    runs, out = find_runs(open_existing_store(store), ids or []), expand_user_path(out)
    with suppress(OSError), out.open("rb") as existing_file:
        force = force or existing_file.read(len(REPORT_PREFIX)) == REPORT_PREFIX.encode()
    write_file(out, page(runs), force)
    print_result(f"Wrote {out}: {'; '.join(run.title for run in runs)}.")
