import numpy as np
import reference

from drop7 import Rules
from drop7.evaluators.fair import PUBLISHED_WEIGHTS, FairEvaluatorFactory
from drop7.game.board import pack, read_board
from drop7.game.modes import RiseClock
from drop7.jit import kernel


@kernel
def evaluate_batch(evaluator, boards, discs, moves_to_rise, values):
    evaluator.evaluate_boards(boards, RiseClock(moves_to_rise, 1), values)
    for i in range(len(boards)):
        values[i] = evaluator.condition_on_disc(values[i], read_board(boards, i), discs[i])


def evaluate_positions(factory, positions):
    """Evaluate `positions` in one batch per clock, so that dissimilar boards share SIMD lanes."""
    values = np.zeros(len(positions))
    boards = np.array([pack(board) for board, _, _ in positions])
    discs, moves_to_rise_values = np.array([position[1:] for position in positions]).T
    for moves_to_rise in range(1, 6):
        batch = moves_to_rise_values == moves_to_rise
        batch_values = values[batch]
        evaluate_batch(
            factory.create_kernel(Rules()), boards[batch], discs[batch], moves_to_rise, batch_values
        )
        values[batch] = batch_values
    return values.tolist()


CASES = reference.load_cases("leaf")
POSITIONS = [(case["board"], case["disc"], case["moves_to_rise"]) for case in CASES]


def test_evaluator_matches_recorded_values_exactly():
    assert evaluate_positions(FairEvaluatorFactory(), POSITIONS) == [
        case["value"] for case in CASES
    ]


def test_single_weight_selects_its_term():
    for i, term in enumerate(PUBLISHED_WEIGHTS):
        factory = FairEvaluatorFactory(dict.fromkeys(PUBLISHED_WEIGHTS, 0.0) | {term: 1.0})
        assert evaluate_positions(factory, POSITIONS) == [case["features"][i] for case in CASES], (
            term
        )


def test_evaluator_matches_reference_on_random_boards():
    positions = list(reference.generate_positions(1500, seed=4))
    expected = [
        reference.evaluate_fair(reference.to_grid(board), *other_fields)
        for board, *other_fields in positions
    ]
    assert evaluate_positions(FairEvaluatorFactory(), positions) == expected
