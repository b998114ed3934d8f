from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from drop7.cli import options
from drop7.cli.options import open_lab
from drop7.cli.output import print_json, print_result
from drop7.cli.resume import print_resume_hint_on_interrupt
lazy from drop7.policies.user_code import share_evaluators
lazy from drop7.studies import conduct
lazy from drop7.studies.config import load_experiment

EXIT_TIME_LIMIT = 3


def run_command(
    file: Annotated[Path, Argument(metavar="FILE", help="The experiment, in TOML.")],
    check: Annotated[bool, Option("--check", help="Check the file, and play nothing.")] = False,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    store: options.StorePath = None,
    resume: options.Resume = False,
    json: options.Json = False,
) -> None:
    """Run an experiment that was fixed before play: arms, stages and gates.

    The exit status is 3 if its time limit ended it. Games are stored, and an interrupted
    experiment prints the command that resumes it.
    """

    with share_evaluators():
        experiment = load_experiment(file)
    if check:
        arms, stages = list(experiment.arms), list(map(str, experiment.stages))
        if json:
            print_json({"experiment": experiment.name, "arms": arms, "stages": stages})
        else:
            print_result(f"{'; '.join(arms[:-1])} against {arms[-1]}, in {', then '.join(stages)}.")
        return
    with print_resume_hint_on_interrupt(store) as hint, open_lab(threads, store, scheduler) as lab:
        show_progress = lab.progress

        def report_progress(unit: str, completed_count: int, total: int) -> None:
            hint.needs_resume_option |= unit == "games"
            show_progress(unit, completed_count, total)

        lab.progress = report_progress
        result = conduct(experiment, lab, resume=resume)
    if json:
        print_json(result.to_dict())
    else:
        print_result(result)
    if result.out_of_time:
        hint.print_command()
        raise Exit(EXIT_TIME_LIMIT)
