"""The clone pipeline: label, train, save the weights, and evaluate them on test labels."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drop7.atomic_file import remove_orphaned_files
from drop7.defaults import DEFAULT_WEIGHTS
from drop7.display.tables import Renderable, Table, format_number
from drop7.errors import Drop7Error
from drop7.game.rules import Rules
from drop7.game.seeds import ranges_overlap
from drop7.jit.source_digest import compute_digest
from drop7.policies import Policy, policy
from drop7.policies.clone.network import CloneModel
from drop7.policies.file_references import map_spec_files
from drop7.studies.context import Lab
from drop7.studies.gates import Gate, GateResult
from drop7.training.clone.labels import Labels, format_provenance
from drop7.training.clone.metrics import (
    RankingMetrics,
    compute_metrics,
    compute_mirror_gap,
    compute_policy_scores,
)
from drop7.training.clone.trainer import CloneTrainer, Recipe

CLONE_GATE = Gate(
    "test.top1 >= 0.35",
    "test.top2 >= 0.55",
    "test.pairwise >= 0.65",
    "first_half.pairwise >= 0.62",
    "second_half.pairwise >= 0.62",
    "test.regret <= 0.9 * centre_first.regret",
    "test.regret <= 0.95 * depth_1.regret",
    "mirror_gap <= 1e-12",
)

_BASELINES = {"centre_first": "centre", "depth_1": "fair:depth=1", "depth_2": "fair:depth=2"}
_HORIZON = 30  # moves: the length of the early game, and of the span over which errors compound


@dataclass(frozen=True, repr=False)
class CloneResult(Renderable):
    """`metrics` are of the clone on each set of labels, and of the baselines on the test labels.

    `teacher`, `rules` and `pruned_fraction` describe the training labels.
    """

    path: Path
    loss: float
    metrics: dict[str, RankingMetrics]
    mirror_gap: float
    teacher: str
    rules: Rules
    pruned_fraction: float

    @property
    def compounding(self) -> dict[str, float | None]:
        """The expected error count in 30 independent moves, and the probability of no error."""
        statistics: dict[str, float | None] = {}
        for name in ("top1", "pairwise"):
            accuracy = getattr(self.metrics["test"], name)
            statistics[f"{name}_errors"] = None if accuracy is None else _HORIZON * (1 - accuracy)
            statistics[f"{name}_flawless"] = None if accuracy is None else accuracy**_HORIZON
        return statistics

    @property
    def statistics(self) -> dict[str, float | None]:
        """Every metric, by the name that a gate uses."""
        groups = {name: asdict(metrics) for name, metrics in self.metrics.items()}
        groups["compounding"] = self.compounding
        flat_values = {
            f"{name}.{key}": group[key] for name, group in groups.items() for key in group
        }
        return flat_values | {"mirror_gap": self.mirror_gap}

    @property
    def verdict(self) -> GateResult:
        return CLONE_GATE.check_metrics(self.statistics, "The clone's gate")

    def to_dict(self) -> dict[str, Any]:
        return {
            "weights": str(self.path),
            "teacher": self.teacher,
            "rules": self.rules.to_dict(),
            "pruned_fraction": self.pruned_fraction,
            "loss": self.loss,
            "metrics": {name: asdict(metrics) for name, metrics in self.metrics.items()},
            "compounding": self.compounding,
            "mirror_gap": self.mirror_gap,
            "gate": self.verdict.to_dict(),
        }

    def render_blocks(self) -> Sequence[Table | str]:
        rows = [["", "Labels", "Top-1", "Top-2", "Pairwise", "Regret"]]
        for key, metrics in self.metrics.items():
            name = key.replace("_", " ")
            name = f"{name}, on test" if key in _BASELINES else f"clone, {name}"
            fractions = metrics.top1, metrics.top2, metrics.pairwise, metrics.regret
            rows.append(
                [
                    name,
                    format_number(metrics.labels),
                    *(format_number(fraction, ".5f") for fraction in fractions),
                ]
            )
        compounding = [[f"In {_HORIZON} moves", "Expected errors", "Chance of none"]]
        for name in ("top1", "pairwise"):
            error_count, no_error_probability = (
                self.compounding[f"{name}_{suffix}"] for suffix in ("errors", "flawless")
            )
            compounding.append(
                [
                    name,
                    format_number(error_count, ".2f"),
                    format_number(no_error_probability, ".2e"),
                ]
            )
        provenance = format_provenance(self.teacher, self.rules, self.pruned_fraction)
        summary = f"The training loss is {self.loss:.5f}. Play it as clone:weights={self.path}"
        return [provenance, Table(rows), Table(compounding), *self.verdict.render_blocks(), summary]


@dataclass(frozen=True)
class ClonePlan:
    """A clone that an experiment trains before its first stage, as `train_clone` would."""

    path: Path
    teacher: Policy
    training_seeds: range
    test_seeds: range
    recipe: Recipe

    @property
    def seeds(self) -> dict[str, range]:
        return {"the clone's training": self.training_seeds, "the clone's test": self.test_seeds}

    @property
    def digest(self) -> str:
        return compute_digest(self.teacher.digest, self.teacher.rules, self.seeds, self.recipe)

    def substitute_default_weights(self, spec: str) -> str:
        """Substitute the default weights for `path` in `spec`, to validate it before training."""
        return map_spec_files(
            spec, lambda name: DEFAULT_WEIGHTS if Path(name) == self.path else name
        )

    def execute_plan(self, lab: Lab) -> CloneResult:
        seeds = self.training_seeds, self.test_seeds
        return train_clone(self.path, self.teacher, *seeds, self.recipe, lab)


def train_clone(
    path: Path,
    teacher: Policy,
    training_seeds: range,
    test_seeds: range,
    recipe: Recipe,
    lab: Lab,
    *,
    replace: bool = False,
) -> CloneResult:
    """Train a clone of `teacher`, write it to `path`, and test the weights in that file.

    Without `replace`, an existing file is never written: it is accepted if it already holds the
    trained weights, and otherwise raises `Drop7Error`.
    """
    if ranges_overlap(training_seeds, test_seeds):
        raise Drop7Error(
            f"the test games ({test_seeds}) share seeds with the training games ({training_seeds})"
        )
    if len(test_seeds) < 2:
        raise Drop7Error(f"the test needs at least two games, got {len(test_seeds)}")
    metadata = {"teacher": teacher.spec, "seed": training_seeds.start, "games": len(training_seeds)}
    metadata |= teacher.rules.to_dict() | asdict(recipe)
    if path.is_dir():
        raise Drop7Error(f"{path} is a directory: name a file")
    remove_orphaned_files(path.parent)
    if replace or not path.exists():
        _check_writable(path)
    elif not _has_metadata(path, metadata):
        raise _make_exists_error(path, "was not trained with these options")

    labels = lab.make_labels(teacher, training_seeds)
    trainer = CloneTrainer(labels, recipe)
    for epoch in trainer.run_epochs():
        lab.progress("epochs", epoch, recipe.epochs)
    # Equal options do not imply equal weights: the teacher's code or data may have changed.
    if replace or not path.exists():
        trainer.model.save_file(path, metadata)
    elif not np.array_equal(CloneModel.load_file(path).flat, trainer.model.flat):
        raise _make_exists_error(path, "holds other weights than this teacher now gives")

    model, test_labels = CloneModel.load_file(path), lab.make_labels(teacher, test_seeds)
    is_first_half, is_early = (
        test_labels.seeds < test_seeds[len(test_seeds) // 2],
        test_labels.moves < _HORIZON,
    )
    subsets: dict[str, Labels] = {
        "training": labels,
        "test": test_labels,
        "first_half": test_labels[is_first_half],
        "second_half": test_labels[~is_first_half],
        "early": test_labels[is_early],
        "late": test_labels[~is_early],
    }
    metrics = {
        name: compute_metrics(subset.values, model.scores(subset.states))
        for name, subset in subsets.items()
    }
    for name, spec in _BASELINES.items():
        scores = compute_policy_scores(policy(spec, teacher.rules), test_labels)
        metrics[name] = compute_metrics(test_labels.values, scores)
    loss, mirror_gap = trainer.compute_loss()[0], compute_mirror_gap(model, test_labels)
    return CloneResult(
        path, loss, metrics, mirror_gap, teacher.spec, teacher.rules, labels.pruned_fraction
    )


def _check_writable(path: Path) -> None:
    """Fail before any labelling or training if `path` cannot be created."""
    ancestor = next(parent for parent in path.resolve().parents if os.path.lexists(parent))
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise Drop7Error(f"cannot write {path}: {ancestor} is not a writable directory")


def _has_metadata(path: Path, metadata: dict[str, Any]) -> bool:
    try:
        return CloneModel.read_metadata(path) == metadata
    except Drop7Error:
        return False


def _make_exists_error(path: Path, reason: str) -> Drop7Error:
    return Drop7Error(
        f"{path} already exists and {reason}: name another file, or move it away "
        "(drop7 train clone also has --force)"
    )
