"""Except where a test needs another width, it uses the default, to share compiled kernels."""

import signal
from dataclasses import replace

import numpy as np
import pytest
import reference

from drop7 import Drop7Error, Position, Rules, policy
from drop7.evaluators.network.line_nnue.model import QUANTIZATION_SCALES, Network, mirror_layers
from drop7.evaluators.network.loading import load_network
from drop7.game.board import pack
from drop7.training.value.backpropagation import (
    accumulate_gradients,
    allocate_activations,
    compute_logit,
)
from drop7.training.value.calibration import calibrate_network
from drop7.training.value.config import ValueTrainingConfig, initialize_layers
from drop7.training.value.loop import MOVES_PER_ITERATION
from drop7.training.value.replay_buffer import ReplayBuffer
from drop7.training.value.runner import train_value
from drop7.training.value.self_play import STEP_DTYPE, compute_td_targets
from drop7.training.value.sparse_adam import SparseAdam

CONFIG = ValueTrainingConfig(3 * MOVES_PER_ITERATION, disc_count=1, replay_ratio=0.5)
BOARDS = [
    (pack(board), moves_to_rise)
    for board, _, moves_to_rise in reference.generate_positions(6, seed=6)
]


def compute_logits(config, layers):
    weights = SparseAdam(config.architecture, layers, 1).weights
    activations = allocate_activations(config.architecture)
    return [compute_logit(weights, activations, *board) for board in BOARDS]


def raise_sigint(_trainer):
    signal.raise_signal(signal.SIGINT)


def test_value_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    layers = initialize_layers(CONFIG, None)
    layers = {name: layer + rng.normal(0, 0.05, layer.shape) for name, layer in layers.items()}
    optimizer = SparseAdam(CONFIG.architecture, layers, 1)
    activations = allocate_activations(CONFIG.architecture)
    weights, gradients = optimizer.weights, optimizer.gradients[0]
    positions = np.array([[*board, moves_to_rise] for board, moves_to_rise in BOARDS])
    targets = rng.random(len(BOARDS))
    sample_weights = rng.uniform(0.5, 2, len(BOARDS)).astype(np.float32)
    accumulate_gradients(weights, gradients, activations, positions, targets, sample_weights)

    def compute_loss():
        logits = np.array([compute_logit(weights, activations, *board) for board in BOARDS])
        return sample_weights @ (np.log1p(np.exp(logits)) - targets * logits)

    for name in QUANTIZATION_SCALES:
        layer, gradient = weights[name].reshape(-1), gradients[name].reshape(-1)
        relative_errors = []
        for i in np.argsort(-abs(gradient))[:40:4]:
            if gradient[i]:
                layer[i] += 2**-9
                upper_loss = compute_loss()
                layer[i] -= 2**-8
                relative_errors.append(abs((upper_loss - compute_loss()) * 2**8 / gradient[i] - 1))
                layer[i] += 2**-9
        # A finite step may cross the kink of a ReLU, so up to 30% of the entries may differ.
        assert np.quantile(relative_errors, 0.7) < 0.005, name


def test_td_targets_propagate_errors_within_an_episode_only():
    trajectory = np.array(
        [(0.5, 0.6, 0, False), (0.4, 0.2, 0, True), (0.3, 0.35, 0, False)], STEP_DTYPE
    )
    targets = np.zeros(3)
    compute_td_targets(trajectory, 0.5, 0.998, (0.0, 1.0), targets)
    assert targets == pytest.approx([0.6 + 0.5 * 0.998 * -0.2, 0.2, 0.35])


def test_replay_buffer_samples_by_priority_with_equal_total_weights():
    buffer = ReplayBuffer(1000)
    buffer.targets[:] = np.random.default_rng(0).standard_t(3, 1000)
    buffer.update_priorities(slice(0, 1000), np.zeros(1000))
    indices = np.concatenate([buffer.sample_indices(200, 600, 0.5, i) for i in range(200)])
    counts = np.bincount(indices % 1000, minlength=1000)
    total_weights = np.bincount(indices % 1000, buffer.get_batch(indices).weights, 1000)

    window = np.r_[600:1000, 0:200]
    assert not counts[200:600].any()
    assert total_weights[window] == pytest.approx(100, rel=0.08)
    assert np.corrcoef(counts[window], abs(buffer.targets[window]))[0, 1] > 0.95


def test_train_value_improves_play_and_keeps_mirror_symmetry(tmp_path):
    def train_and_play(directory, move_count):
        config = ValueTrainingConfig(move_count, disc_count=1, replay_ratio=0.7, batch_size=256)
        train_value(directory, config, thread_count=2)
        champion = policy(f"champion:depth=1,weights={directory / 'network.safetensors'}")
        return np.mean([game.moves for game in champion.play(range(200))])

    baseline_length = train_and_play(tmp_path / "short", 1)
    assert train_and_play(tmp_path / "long", 8 * MOVES_PER_ITERATION) > 1.25 * baseline_length
    layers = Network.load_file(tmp_path / "long" / "network.safetensors").layers
    assert all(np.array_equal(layers[name], layer) for name, layer in mirror_layers(layers).items())


def test_train_value_resumes_to_bit_identical_state(tmp_path):
    expected = train_value(tmp_path / "expected", CONFIG, thread_count=2)
    with pytest.raises(KeyboardInterrupt):
        train_value(tmp_path / "resumed", CONFIG, thread_count=2, on_iteration=raise_sigint)
    calls = []
    resumed_result = train_value(
        tmp_path / "resumed", CONFIG, thread_count=2, on_iteration=calls.append
    )
    assert len(calls) == 2
    np.testing.assert_equal(resumed_result.learner.get_state(), expected.learner.get_state())
    assert resumed_result.state.episode_count == expected.state.episode_count


def test_train_value_drives_and_checkpoints_a_custom_learner(tmp_path):
    steps = []

    class CountingLearner:
        def __init__(self, architecture, layers, _executor, _thread_count):
            self.architecture, self.layers, self.count = architecture, layers, np.zeros(1, int)

        def train_batch(self, batch, learning_rate, step):
            assert batch.positions.shape == (len(batch.targets), 5) == (len(batch.weights), 5)
            assert 0 < learning_rate <= CONFIG.learning_rate
            self.count += 1
            steps.append((step, int(self.count[0])))
            return 0.25 * len(batch.targets)

        def update_ema(self, fraction):
            assert 0 < fraction <= 1

        def export_network(self, metadata):
            return Network.quantize_weights(self.architecture, self.layers, metadata)

        def get_state(self):
            return {"count": self.count}

        def load_state(self, tensors):
            self.count[:] = tensors["count"]

    config = replace(CONFIG, move_count=2 * MOVES_PER_ITERATION)
    with pytest.raises(KeyboardInterrupt):
        train_value(tmp_path, config, create_learner=CountingLearner, on_iteration=raise_sigint)
    with pytest.raises(Drop7Error, match="do not match this learner"):
        train_value(tmp_path, config)
    trainer = train_value(tmp_path, config, create_learner=CountingLearner)
    assert steps == [(step, step) for step in range(1, trainer.state.step_count + 1)]
    assert [row.error for row in trainer.curve] == [0.5, 0.5]


def test_initialize_layers_widens_network_without_changing_logits():
    narrow_config = ValueTrainingConfig(1, width=32)
    tied_weights = SparseAdam(
        narrow_config.architecture, initialize_layers(narrow_config, None), 1
    ).weights
    network = Network.quantize_weights(narrow_config.architecture, tied_weights, {})
    expected = compute_logits(narrow_config, initialize_layers(narrow_config, network))
    actual = compute_logits(CONFIG, initialize_layers(CONFIG, network))
    assert actual == pytest.approx(expected, abs=1e-5)
    assert len(set(expected)) == len(expected)


def test_train_value_command_starts_from_champion(cli, tmp_path):
    result = cli("train", "value", tmp_path, "--moves", 1, "--from", "champion", "--json").json
    assert result["curve"][0]["adjusted_game_length"] > 80
    assert (tmp_path / "curve.csv").read_text().startswith("moves,")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--moves and --minutes"),
        (("--moves", 1, "--width", 50), "multiple of 32"),
        (("--minutes", -1), "positive"),
        (("--moves", 1, "--rate", "nan"), "rate must be in"),
        (("--moves", 1, "--width", 32, "--from", "champion"), "only grow"),
    ],
)
def test_train_value_command_names_invalid_option(cli, tmp_path, options, message):
    outcome = cli("train", "value", tmp_path, *options)
    assert (outcome.status, message in outcome.err) == (2, True)


def test_calibrate_network_scales_initial_value_to_mean_game_length(tmp_path):
    path = tmp_path / "network"
    load_network().network.save_file(path)
    assert calibrate_network(path, games=2, rules=Rules(cap=6)) == 6
    champion = policy(f"champion:weights={path}")
    openings = [Position("0" * 42 + "8" * 7, disc, 5) for disc in range(1, 8)]
    assert np.mean(
        [max(champion.decide(position).values) for position in openings]
    ) == pytest.approx(6)


def test_calibrate_network_keeps_file_replaced_meanwhile(tmp_path):
    path, network = tmp_path / "network", load_network().network
    network.save_file(path)
    other_network = replace(
        network, layers={name: layer // 2 for name, layer in network.layers.items()}
    )
    with pytest.raises(Drop7Error, match="replaced during calibration"):
        calibrate_network(
            path, games=1, rules=Rules(cap=2), progress=lambda _: other_network.save_file(path)
        )
    np.testing.assert_equal(Network.load_file(path).layers, other_network.layers)
