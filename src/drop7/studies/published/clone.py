"""The clone of the fair search at depth 4, as drop7-bench trained and tested it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from drop7 import defaults
from drop7.game import Rules
from drop7.policies import policy
from drop7.policies.clone.policy import Clone
from drop7.studies.cloning import train_clone
from drop7.studies.context import Lab
from drop7.studies.experiment import Experiment, conduct
from drop7.studies.gates import Gate
from drop7.studies.published.report import PublishedMetric, Report
from drop7.studies.stage import Stage
from drop7.training.clone.labels import make_label_seeds
from drop7.training.clone.trainer import Recipe

LABEL_RULES = Rules(defaults.CLONE_RISE_BONUS, defaults.CLONE_MAX_MOVES)
TRAINING_SEEDS = make_label_seeds(defaults.CLONE_SEED, defaults.CLONE_GAME_COUNT)
TEST_SEEDS = make_label_seeds(defaults.CLONE_TEST_SEED, defaults.CLONE_TEST_GAME_COUNT)
GAMES_STAGE = Stage("games against depth 4", 0x3DE30000, 32, Gate())

_PUBLISHED = {
    "training.labels": "1,508",
    "training.top1": "0.76459",
    "training.top2": "0.89721",
    "training.pairwise": "0.75467",
    "test.labels": "465",
    "test.top1": "0.24731",
    "test.top2": "0.45806",
    "test.pairwise": "0.57350",
    "test.regret": "0.42125",
    "first_half.pairwise": "0.57430",
    "second_half.pairwise": "0.57248",
    "early.top1": "0.20417",
    "early.pairwise": "0.59128",
    "late.top1": "0.29333",
    "late.pairwise": "0.55161",
    "centre_first.regret": "0.53023",
    "depth_1.top1": "0.4860",
    "depth_1.regret": "0.21257",
    "depth_2.top1": "0.5677",
    "depth_2.regret": "0.14103",
    "compounding.top1_errors": "22.58",
    "compounding.top1_flawless": "6.27e-19",
    "compounding.pairwise_errors": "12.79",
    "compounding.pairwise_flawless": "5.70e-08",
}


def reproduce_clone(report: Report, lab: Lab) -> None:
    with TemporaryDirectory() as directory:
        path, teacher = Path(directory, "clone.safetensors"), policy("fair", LABEL_RULES)
        cloning = train_clone(path, teacher, TRAINING_SEEDS, TEST_SEEDS, Recipe(), lab)
        report.verdicts.append(cloning.verdict)
        if cloning.verdict.passed:
            arms = {"clone": Clone(weights=path), "depth 4": teacher}
            report.add_experiment(
                conduct(Experiment(arms, [GAMES_STAGE], Rules(7_000, 1_000), name="clone"), lab)
            )
        else:
            report.unplayed.append(GAMES_STAGE)
    report.figures += [
        *(
            PublishedMetric(
                key.replace(".", ": ").replace("_", " "), cloning.statistics[key], value
            )
            for key, value in _PUBLISHED.items()
        ),
        PublishedMetric("gate: conditions met", cloning.verdict.met, "2"),
    ]
