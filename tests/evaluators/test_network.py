import math

import numpy as np
import pytest
import reference

from drop7 import Drop7Error, Rules, policy
from drop7.evaluators.network.line_nnue.factory import LineNnueFactory
from drop7.evaluators.network.line_nnue.features import FEATURE_COUNT, mirror_features
from drop7.evaluators.network.line_nnue.model import QUANTIZATION_SCALES, Network
from drop7.evaluators.network.loading import load_network
from drop7.game.board import pack
from drop7.game.modes import RiseClock
from drop7.jit import kernel
from drop7.training.value.backpropagation import allocate_activations, compute_logit
from drop7.training.value.sparse_adam import SparseAdam

NETWORK = load_network().network


@kernel
def evaluate_boards(evaluator, boards, moves_to_rise, values):
    evaluator.evaluate_boards(boards, RiseClock(moves_to_rise, 1), values)


def compute_values(boards, clock, evaluator=None):
    results = np.zeros(len(boards))
    evaluator = evaluator or load_network().create_kernel(Rules())
    evaluate_boards(evaluator, np.array([pack(board) for board in boards]), clock, results)
    return results.tolist()


@pytest.fixture(scope="module")
def boards():
    """Sibling boards from real games, which share most lines and so exercise the cache."""
    child_boards = []
    for case in reference.load_cases("leaf")[::3]:
        board, disc = reference.to_grid(case["board"]), case["disc"]
        for column in (column for column in range(7) if not board[0][column]):
            child_boards.append(
                reference.to_digits(reference.apply_move(board, disc, 5, column, 0, lambda j: 3)[0])
            )
    return child_boards


def test_value_is_independent_of_cache_state(boards):
    boards = boards + [board for board, _, _ in reference.generate_positions(100, seed=5)]
    warm_kernel = load_network().create_kernel(Rules())
    for moves_to_rise in (1, 2, 1):
        expected = compute_values(boards, moves_to_rise)
        assert [compute_values([board], moves_to_rise)[0] for board in boards[::20]] == expected[
            ::20
        ]
        assert compute_values(boards[::-1], moves_to_rise, warm_kernel) == expected[::-1]
        assert compute_values(boards, moves_to_rise, warm_kernel) == expected


def test_mirrored_boards_have_equal_values(boards):
    mirrored_boards = [
        reference.to_digits(reference.mirror_board(reference.to_grid(board))) for board in boards
    ]
    assert compute_values(boards, 3) == compute_values(mirrored_boards, 3)
    assert np.array_equal(mirror_features()[mirror_features()], np.arange(FEATURE_COUNT))


def test_quantized_inference_matches_float_forward_pass(boards):
    floats = {name: layer / QUANTIZATION_SCALES[name] for name, layer in NETWORK.layers.items()}
    weights = SparseAdam(NETWORK.architecture, floats, 1).weights
    activations = allocate_activations(NETWORK.architecture)
    for moves_to_rise in range(1, 6):
        expected = [
            1 / (1 + math.exp(-compute_logit(weights, activations, pack(board), moves_to_rise)))
            for board in boards
        ]
        assert compute_values(boards, moves_to_rise) == pytest.approx(expected, rel=2e-3)


def test_saved_network_preserves_values_and_metadata(boards, tmp_path):
    NETWORK.save_file(tmp_path / "copy")
    copy = Network.load_file(tmp_path / "copy")
    assert (copy.digest, copy.metadata) == (NETWORK.digest, NETWORK.metadata)
    assert compute_values(
        boards, 4, LineNnueFactory(copy).create_kernel(Rules())
    ) == compute_values(boards, 4)


def test_load_rejects_layer_shape_mismatch(tmp_path):
    layers = NETWORK.layers | {"tables": NETWORK.layers["tables"][:10]}
    Network(NETWORK.architecture, layers, {}).save_file(tmp_path / "short")
    with pytest.raises(Drop7Error, match="do not fit"):
        policy(f"champion:weights={tmp_path / 'short'}")
