from typing import Annotated

from typer import Argument, Exit

from drop7.cli import options
from drop7.cli.options import open_lab
from drop7.cli.output import print_json, print_result
from drop7.cli.resume import print_resume_hint_on_interrupt
from drop7.errors import make_unknown_name_error
lazy from drop7.arena import Store
lazy from drop7.display.tables import Table
lazy from drop7.studies import STUDIES, reproduce

EXIT_MISMATCH = 1


def run_command(
    study: Annotated[
        str | None, Argument(metavar="[STUDY]", help="A study, or all. [default: list them]")
    ] = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    store: options.StorePath = None,
    json: options.Json = False,
) -> None:
    """Rerun a published experiment, and compare its figures with the published ones.

    The exit status is 1 if a figure differs. Games and labels are stored, so the same command
    resumes an interrupted run.
    """

    if study is None:
        _list_studies(json)
        return
    study = study.strip().lower().replace("_", "-")
    if study not in (known_names := [*STUDIES, "all"]):
        raise make_unknown_name_error("study", study, known_names)

    shared_store, reports = Store(store), []
    for name in STUDIES if study == "all" else [study]:
        with (
            print_resume_hint_on_interrupt(store),
            open_lab(threads, shared_store, scheduler, name) as lab,
        ):
            reports.append(reproduce(name, lab))
        if not json:
            print_result(f"{reports[-1]}\n" if study == "all" else reports[-1])

    mismatched_studies = [report.study for report in reports if not report.matches]
    if json:
        report_dicts = [report.to_dict() for report in reports]
        merged_lists = {
            key: [x for report_dict in report_dicts for x in report_dict[key]]
            for key in ("figures", "gates", "unplayed")
        }
        print_json({"study": study, "matches": not mismatched_studies} | merged_lists)
    elif study == "all":
        print_result(
            f"Figures differ in {', '.join(mismatched_studies)}."
            if mismatched_studies
            else "Every figure matches."
        )
    if mismatched_studies:
        raise Exit(EXIT_MISMATCH)


def _list_studies(json: bool) -> None:

    rows = [(name, study.question, study.core_minutes) for name, study in STUDIES.items()]
    if json:
        keys = ("study", "question", "core_minutes")
        print_json({"studies": [dict(zip(keys, row, strict=True)) for row in rows]})
        return
    rows.append(("all", "Every study; they share some games.", sum(row[2] for row in rows)))
    cells = [[name, question, f"{minutes:.2g}"] for name, question, minutes in rows]
    print_result(Table([["Study", "Question", "Core-minutes, about"], *cells], 2))
