"""Preregistered experiments, and reproductions of the published ones."""

from drop7.studies.config import load_experiment
from drop7.studies.context import Lab
from drop7.studies.experiment import Experiment, conduct
from drop7.studies.gates import Condition, Gate, GateResult
from drop7.studies.published.registry import STUDIES, reproduce
from drop7.studies.published.report import Report
from drop7.studies.results import ExperimentResult
from drop7.studies.stage import Stage

__all__ = [
    "STUDIES",
    "Condition",
    "Experiment",
    "ExperimentResult",
    "Gate",
    "GateResult",
    "Lab",
    "Report",
    "Stage",
    "conduct",
    "load_experiment",
    "reproduce",
]
