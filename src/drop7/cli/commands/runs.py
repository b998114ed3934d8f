from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any
lazy import csv

from typer import Argument, Option

from drop7.cli import options
from drop7.cli.files import open_existing_store
from drop7.cli.output import get_result_stream, print_json, print_result
from drop7.display.text import escape_text
from drop7.errors import Drop7Error
lazy from drop7.arena.history import StoredRun, find_runs, stored_runs
lazy from drop7.arena.luck_key import get_luck_network
lazy from drop7.display.tables import Table

_IDS_HELP = "The runs to show or export. [default: list them all]"
_GAME_FIELDS = (
    *("seed", "score", "moves", "clears", "reveals"),
    *("rises", "board_clears", "longest_chain", "end"),
)


def run_command(
    ids: Annotated[list[int] | None, Argument(metavar="[RUN]...", help=_IDS_HELP)] = None,
    as_csv: Annotated[
        bool, Option("--csv", help="Print CSV: of a run, a row for each game.")
    ] = False,
    store: options.StorePath = None,
    json: options.Json = False,
) -> None:
    """List the stored runs, or show or export some."""

    if as_csv and json:
        raise Drop7Error("give --csv or --json, not both")
    if not ids:
        _list_runs(
            [run.get_summary() for run in stored_runs(open_existing_store(store))], as_csv, json
        )
        return
    runs = find_runs(open_existing_store(store), ids)
    if as_csv:
        luck_columns = "luck", "adjusted_score", "luck_network"
        _print_csv(
            ["run", "stage", "policy", *_GAME_FIELDS, *luck_columns, "rules"], _iter_game_rows(runs)
        )
        return
    for run in runs:
        if json:
            results = [
                {"stage": section.title} | section.result.to_dict(lazy=True)
                for section in run.load_sections()
            ]
            print_json(run.get_summary() | {"results": results})
        else:
            print_result(f"{run}\n")


def _list_runs(entries: list[dict[str, Any]], as_csv: bool, json: bool) -> None:

    if json:
        print_json({"runs": entries})
    elif as_csv:
        _print_csv(
            ["id", "finished", "title", "games", "seed", "luck_network"],
            (entry.values() for entry in entries),
        )
    elif entries:
        rows = [
            [
                str(entry["id"]),
                entry["finished"][:16].replace("T", " "),
                entry["title"],
                f"{entry['games']:,}",
                entry["luck_network"] or "-",
            ]
            for entry in entries
        ]
        print_result(Table([["Run", "Finished", "What", "Games", "Luck network"], *rows], 3))
    else:
        print_result("No run has finished in this store.")


def _iter_game_rows(stored_runs: Sequence[StoredRun]) -> Iterator[list[object]]:

    for entry in stored_runs:
        for section in entry.load_sections():
            for run in section.runs:
                network = get_luck_network(run.luck_digest)
                for i, game in enumerate(run.iter_games()):
                    luck = [
                        None if array is None else float(array[i])
                        for array in (run.luck, run.adjusted_scores)
                    ]
                    values = [getattr(game, name) for name in _GAME_FIELDS]
                    yield [
                        entry.id,
                        section.title,
                        run.policy,
                        *values,
                        *luck,
                        network,
                        repr(run.rules),
                    ]


def _print_csv(header: list[str], rows: Iterable[Iterable[object]]) -> None:

    def escape_cell(cell: object) -> object:
        """Quote a string that a spreadsheet would interpret as a formula."""
        if not isinstance(cell, str):
            return cell
        is_formula = cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return escape_text(f"'{cell}" if is_formula else cell)

    writer = csv.writer(get_result_stream(), lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(escape_cell, row) for row in rows)
