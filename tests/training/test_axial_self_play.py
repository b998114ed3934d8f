"""The axial trainer's actor, driven by outputs of the test's own, so that it needs no PyTorch."""

import numpy as np
import pytest

from drop7.evaluators.network.axial.outputs import CHAIN_POINTS, POINTS
from drop7.training.axial import self_play

VALUE = 100_000.0


@pytest.fixture(scope="module")
def first_labels():
    """The labels of the first move of 40 games, when every board has the value `VALUE`."""
    actor = self_play.create_actor(40, np.random.default_rng(3))
    actor.outputs[:, POINTS:CHAIN_POINTS] = VALUE
    self_play.encode_boards(actor)
    for move_index in range(self_play.TRACE_LENGTH):
        self_play.propose_columns(actor, move_index)
        self_play.play_moves(actor, move_index)
    self_play.propose_columns(actor, self_play.TRACE_LENGTH)
    return actor.example_labels.astype(np.float64)


def test_targets_are_lambda_returns_of_the_rise_bonuses(first_labels):
    """With a constant value, each TD error is the move's points. Game i rises at move i % 5."""
    rise_points = first_labels[:, self_play.LABEL_POINTS] - VALUE
    rise_points -= first_labels[:, self_play.LABEL_CHAIN_POINTS]
    for index, actual in enumerate(rise_points):
        if index % 4:  # the others may explore, which cuts the trace
            rises = range(index % 5, self_play.TRACE_LENGTH, 5)
            assert actual == pytest.approx(sum(17_000 * 0.7**move for move in rises), abs=0.1)


def test_action_values_add_the_points_of_the_move(first_labels):
    # On the gray row only a 1 or a 2 clears: one disc, for 7 points.
    for index, labels in enumerate(first_labels):
        if index % 5:
            points = 7 * (labels[self_play.LABEL_DISC] <= 2)
            assert labels[self_play.LABEL_ACTION_VALUES :] == pytest.approx([VALUE + points] * 7)
