"""Ranking metrics of column scores against a teacher's values."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from drop7.game.board import CENTRE_OUT, SIZE
from drop7.policies import Policy
from drop7.policies.clone.network import CloneModel, stack
from drop7.training.clone.labels import Labels

type _Floats = NDArray[np.float64]

_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True, slots=True)
class RankingMetrics:
    """The counts of labels and of untied column pairs, and four fractions, or None for 0/0.

    `top1` and `top2` are the top-k accuracies: one of the teacher's best columns is ranked in the
    first k. `pairwise` is the fraction of untied pairs in the right order. `regret` is the value
    lost by the first choice, as a fraction of the range of the values.
    """

    labels: int
    pairs: int
    top1: float | None
    top2: float | None
    pairwise: float | None
    regret: float | None


def compute_metrics(values: _Floats, scores: _Floats) -> RankingMetrics:
    """Compare `[row_count, 7]` `scores` with the teacher's `values`, NaN for a full column."""
    if not len(values):
        return RankingMetrics(0, 0, None, None, None, None)
    # Equal scores rank from the centre out.
    values, scores = values[:, CENTRE_OUT], scores[:, CENTRE_OUT]
    ranking = np.argsort(np.where(np.isnan(values), np.inf, -scores), axis=1, kind="stable")
    best_values, second_best_values = np.take_along_axis(values, ranking[:, :2], axis=1).T
    max_values, min_values = np.nanmax(values, axis=1), np.nanmin(values, axis=1)
    regret = np.divide(
        max_values - best_values,
        max_values - min_values,
        out=np.zeros(len(max_values)),
        where=max_values - min_values > _TIE_TOLERANCE,
    )

    pair_count, correct_count = 0, 0.0
    for column, other_column in combinations(range(SIZE), 2):
        value_gap, score_gap = (
            values[:, column] - values[:, other_column],
            scores[:, column] - scores[:, other_column],
        )
        is_untied = ~np.isnan(value_gap) & ~_is_tied(values[:, column], values[:, other_column])
        pair_accuracy = np.where(abs(score_gap) <= _TIE_TOLERANCE, 0.5, value_gap * score_gap > 0)
        pair_count += int(is_untied.sum())
        correct_count += float(pair_accuracy[is_untied].sum())

    top1 = _is_tied(best_values, max_values)
    top2 = top1 | _is_tied(second_best_values, max_values)
    pairwise = correct_count / pair_count if pair_count else None
    fractions = float(top1.mean()), float(top2.mean()), pairwise, float(regret.mean())
    return RankingMetrics(len(values), pair_count, *fractions)


def _is_tied(a: _Floats, b: _Floats) -> NDArray[np.bool_]:
    return np.asarray(abs(a - b) <= _TIE_TOLERANCE * (1 + np.maximum(abs(a), abs(b))))


def compute_policy_scores(policy: Policy, labels: Labels) -> _Floats:
    """Return the column values that a baseline `policy` gives the positions of `labels`."""
    values = [policy.decide(position).values for position in labels.iter_positions()]
    return np.array(values, np.float64)


def compute_mirror_gap(model: CloneModel, labels: Labels) -> float:
    """Return the maximum change of a column's score when its position is mirrored."""
    mirrors = stack(position.mirrored() for position in labels.iter_positions())
    return float(abs(model.scores(labels.states) - model.scores(mirrors)[:, ::-1]).max())
