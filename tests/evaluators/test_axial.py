"""The axial network's features, integer inference and search, against plain NumPy and Python."""

import random

import numpy as np
import pytest
import reference

import drop7
from drop7 import Drop7Error, Game, Position, Rules
from drop7.evaluators.network.axial.features import DROP_EFFECTS, PLANE_COUNT, encode_planes
from drop7.evaluators.network.axial.model import AxialArchitecture, AxialNetwork
from drop7.game.board import pack

ARCHITECTURE = AxialArchitecture(2, 16, 64, 32)
EMPTY_ROW = "0" * 7


def mirror_digits(board):
    return "".join(board[start : start + 7][::-1] for start in range(0, 49, 7))


def encode_board(board, moves_to_rise):
    """Return booleans [plane, row, column] as the network sees them, and the mirror flag."""
    planes = np.zeros(PLANE_COUNT, np.int64)
    is_mirrored = encode_planes(pack(board), moves_to_rise, planes)
    bits = np.unpackbits(planes.view(np.uint8), bitorder="little").reshape(-1, 8, 8)
    assert not bits[:, 7].any()
    assert not bits[:, :, 7].any()
    return bits[:, :7, :7].astype(bool), is_mirrored


def sample_positions(count):
    generator, positions = random.Random(5), []
    while len(positions) < count:
        game = Game(generator.randrange(1000))
        while not game.over:
            positions.append(game.position)
            game.play(generator.choice(game.position.legal_columns))
    return positions[:count]


def compute_reference_value(layers, board, moves_to_rise, rise_bonus):
    layers = {name: layer.astype(np.float64) for name, layer in layers.items()}
    bits = encode_board(board, moves_to_rise)[0].transpose(2, 1, 0).reshape(49, -1)
    lines = np.einsum("cp,cpw->cw", bits, layers["embedding"]).reshape(7, -1)
    for block in range(ARCHITECTURE.block_count):
        hidden = np.maximum(lines @ layers["expand"][block] + layers["expand_bias"][block], 0)
        lines = lines + hidden @ layers["contract"][block]
        lines = lines.reshape(7, 7, -1).swapaxes(0, 1).reshape(7, -1)
    columns = np.maximum(lines @ layers["columns"] + layers["columns_bias"], 0)
    pooled = np.concatenate([columns.mean(0), columns.max(0)])
    hidden = np.maximum(pooled @ layers["pooled"] + layers["pooled_bias"], 0)
    outputs = 1 / (1 + np.exp(-hidden @ layers["output"] - layers["output_bias"]))
    points, chain_points = 1_250_000 * outputs[:7].mean(), 250_000 * outputs[7:14].mean()
    return chain_points + (points - chain_points) * rise_bonus / 17_000


@pytest.fixture(scope="module")
def layers():
    generator = np.random.default_rng(1)
    deviations = {"embedding": 0.25, "policy": 0.7, "output": 0.03}
    return {
        name: generator.normal(0, deviations.get(name, 0.08), shape).astype(np.float16)
        for name, shape in ARCHITECTURE.shapes.items()
    }


@pytest.fixture(scope="module")
def weights_path(layers, tmp_path_factory):
    path = tmp_path_factory.mktemp("axial") / "network.safetensors"
    AxialNetwork(ARCHITECTURE, layers, {}).save_file(path)
    return path


def test_probe_of_a_drop_marks_the_chain_in_its_first_cells():
    # A third disc in the first column clears the 3, which reveals the cracked gray under it.
    bits, is_mirrored = encode_board(EMPTY_ROW * 5 + "3000000" + "9800000", 4)
    assert not is_mirrored
    assert np.argwhere(bits[DROP_EFFECTS]).tolist() == [[5, 0], [6, 0]]
    assert not bits[DROP_EFFECTS + 1].any()
    # A disc that clears on landing in the third column cracks the solid gray beside it.
    assert np.argwhere(bits[DROP_EFFECTS + 21 + 7 + 2]).tolist() == [[6, 1]]


def test_probe_counts_the_discs_that_a_move_without_reveals_clears():
    checked_count = 0
    for position in sample_positions(300):
        bits, is_mirrored = encode_board(position.board, position.moves_to_rise)
        for column in position.legal_columns:
            # A disc numbered 0.5 never matches. One numbered by its height matches on landing.
            for clears_on_landing, disc in enumerate([0.5, position.heights[column] + 1]):
                board, reveals = reference.to_grid(position.board), []
                transition = reference.apply_move(
                    board, disc, 2, column, 0, lambda event, log=reveals: log.append(event) or 1
                )[0]
                if not reveals:
                    disc_count = sum(position.heights) + 1 - clears_on_landing
                    expected = disc_count - np.count_nonzero(transition)
                    index = 21 * clears_on_landing + (6 - column if is_mirrored else column)
                    assert bits[DROP_EFFECTS + index].sum() == expected
                    checked_count += expected > 0
    assert checked_count > 50


def test_mirror_images_have_the_same_planes():
    for position in sample_positions(200):
        expected, _ = encode_board(position.board, position.moves_to_rise)
        actual, _ = encode_board(mirror_digits(position.board), position.moves_to_rise)
        assert (actual == expected).all()


@pytest.mark.parametrize("rise_bonus", [17_000, 7_000])
def test_one_ply_values_match_a_float_forward_pass(layers, weights_path, rise_bonus):
    policy = drop7.policy("champion", Rules(rise_bonus), depth=1, even=True, weights=weights_path)
    for board in EMPTY_ROW * 5 + "0005600" + "8898888", EMPTY_ROW * 6 + "8880088":
        values = policy.decide(Position(board, 7, 3)).values
        for column in 0, 6:  # the 7 lands on the gray and clears nothing
            afterstate = board[: 35 + column] + "7" + board[36 + column :]
            expected = compute_reference_value(layers, afterstate, 2, rise_bonus)
            assert values[column] == pytest.approx(expected, abs=300)


def test_action_value_includes_board_clear_bonus(layers, weights_path):
    policy = drop7.policy("champion", depth=1, even=True, weights=weights_path)
    values = policy.decide(Position(EMPTY_ROW * 6 + "0002000", 2, 3)).values
    expected = 70_014 + compute_reference_value(layers, EMPTY_ROW * 7, 2, 17_000)
    assert values[2:5] == pytest.approx([expected] * 3, abs=300)


def test_decisions_do_not_depend_on_the_cache(weights_path):
    positions, settings = (
        sample_positions(12),
        {"depth": 3, "paths": 3, "prior_margin": 0.3, "weights": weights_path},
    )
    forward = list(map(drop7.policy("champion", **settings).decide, positions))
    backward = list(map(drop7.policy("champion", **settings).decide, positions[::-1]))
    assert forward == backward[::-1]


def test_columns_that_the_prior_skips_are_valued_and_marked(weights_path):
    narrow_policy = drop7.policy("champion", depth=1, prior_margin=0, weights=weights_path)
    wide_policy = drop7.policy("champion", depth=1, prior_margin=1000, weights=weights_path)
    full_width_policy = drop7.policy("champion", depth=1, even=True, weights=weights_path)
    for position in sample_positions(20):
        assert wide_policy.decide(position) == full_width_policy.decide(position)
        decision = narrow_policy.decide(position)
        values = [decision.values[column] for column in position.legal_columns]
        assert decision.values[decision.column] == max(values)
        assert set(decision.pruned) | {decision.column} == set(position.legal_columns)


def test_search_over_sampled_discs_is_unbiased(weights_path):
    """One disc with its control variate estimates the value over all seven."""
    settings = {"depth": 2, "even": True, "prior_margin": 1000, "weights": weights_path}
    sampled_policy, exact_policy = (
        drop7.policy("champion", paths=paths, **settings) for paths in (1, 14)
    )
    errors = [
        sampled_policy.decide(position).values[3] - exact_policy.decide(position).values[3]
        for position in sample_positions(40)
        if 3 in position.legal_columns
    ]
    assert abs(np.mean(errors)) < 4 * np.std(errors) / np.sqrt(len(errors))


def test_invalid_files_and_sizes_are_rejected(layers, tmp_path):
    path = tmp_path / "network.safetensors"
    AxialNetwork(ARCHITECTURE, layers | {"output": layers["output"] * np.nan}, {}).save_file(path)
    with pytest.raises(Drop7Error, match="not finite"):
        drop7.policy("champion", weights=path)
    AxialNetwork(AxialArchitecture(), layers, {}).save_file(path)
    with pytest.raises(Drop7Error, match="do not fit"):
        drop7.policy("champion", weights=path)
    with pytest.raises(Drop7Error, match="block_count must be a multiple of 2, got 3"):
        AxialArchitecture(block_count=3)
