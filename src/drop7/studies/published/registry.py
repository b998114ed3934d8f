"""The published studies by name."""

from collections.abc import Callable
from typing import NamedTuple

from drop7.errors import make_unknown_name_error
from drop7.studies.context import Lab
from drop7.studies.published import clone, cvar, veto, veto_teachers
from drop7.studies.published.report import Report


class Study(NamedTuple):
    """A published study. `core_minutes` estimates its CPU time with an empty store."""

    question: str
    core_minutes: float
    run_study: Callable[[Report, Lab], None]


STUDIES = {
    "cvar": Study("Does weighing the worst scenarios beat depth 3?", 0.1, cvar.reproduce_screen),
    "veto-pilot": Study(
        "How does the veto do in one game, and at what cost?", 1, veto.reproduce_pilot
    ),
    "veto-compression": Study("How much work can it skip exactly?", 1, veto.reproduce_compression),
    "veto-quality": Study("Does its lead hold over four games?", 1.5, veto.reproduce_quality),
    "veto-teachers": Study(
        "Do cheaper rollouts find its overrides?", 2, veto_teachers.reproduce_teachers
    ),
    "veto-retest": Study("Does it beat depth 4 over 32 games?", 13, veto.reproduce_retest),
    "clone": Study("Can a small network copy depth 4?", 2.5, clone.reproduce_clone),
}


def reproduce(name: str, lab: Lab | None = None) -> Report:
    """Run the published study `name`, and compare its metrics with the published values."""
    if name not in STUDIES:
        raise make_unknown_name_error("study", name, STUDIES)
    report = Report(name)
    STUDIES[name].run_study(report, lab or Lab())
    return report
