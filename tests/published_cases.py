"""Expected outputs of the three published methods, from an independent implementation."""

import gzip
import json
from functools import cache
from pathlib import Path

import numpy as np

from drop7 import Position
from drop7.policies.clone.network import stack
from drop7.training.clone.labels import Labels

DATA_DIRECTORY = Path(__file__).parent / "data" / "methods"


def load_cases(name):
    return [
        json.loads(line) for line in (DATA_DIRECTORY / f"{name}.jsonl").read_text().splitlines()
    ]


def to_position(case):
    return Position(case["board"], case["disc"], case["moves_to_rise"])


@cache
def load_published_labels(split):
    lines = gzip.decompress((DATA_DIRECTORY / "clone-labels.jsonl.gz").read_bytes()).splitlines()
    rows = [row for row in map(json.loads, lines) if row["split"] == split]
    return Labels(
        np.array([int(row["seed"], 16) for row in rows]),
        np.array([row["move"] for row in rows]),
        stack(map(to_position, rows)),
        np.array([row["q"] for row in rows], float),
        np.array([row["column"] for row in rows]),
        np.zeros((len(rows), 7), bool),
    )


def sample_positions(count):
    """Return `count` positions from all stages of games, with every second one mirrored."""
    labels = load_published_labels("test")
    positions = labels[:: len(labels) // count].iter_positions()
    return [position.mirrored() if i % 2 else position for i, position in enumerate(positions)][
        :count
    ]
