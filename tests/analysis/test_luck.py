from dataclasses import replace

import numpy as np
import pytest

from drop7 import Drop7Error, policy
from drop7.analysis.luck import measure_luck


@pytest.mark.parametrize(
    ("spec", "min_correlation"), [("champion:depth=1", 0.85), ("fair:depth=1", 0.6)]
)
def test_luck_has_zero_mean_and_correlates_with_score(spec, min_correlation):
    games = policy(spec).play(range(150))
    luck = np.array(measure_luck(games))
    assert abs(luck.mean()) < 3 * luck.std() / len(luck) ** 0.5
    assert np.corrcoef(luck, [game.score for game in games])[0, 1] > min_correlation
    assert measure_luck(games[7:8]) == [luck[7]]


@pytest.mark.parametrize("columns", ["3" * 100, "7", "-", "é"])
def test_measure_luck_rejects_illegal_columns(columns):
    [game] = policy("centre").play([1])
    with pytest.raises(Drop7Error, match="cannot be played"):
        measure_luck([replace(game, columns=columns)])
