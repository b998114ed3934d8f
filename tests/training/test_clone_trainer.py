from dataclasses import asdict, replace

import numpy as np
import pytest
from published_cases import load_cases, load_published_labels

from drop7 import Drop7Error, Rules, policy
from drop7.training.clone.metrics import compute_metrics, compute_mirror_gap, compute_policy_scores
from drop7.training.clone.trainer import CloneTrainer, Recipe

NAN = np.nan


def load_reference(category, key):
    return {case[key]: case for case in load_cases("clone") if case["kind"] == category}


def test_clone_trainer_matches_reference_weights_and_published_metrics():
    labels, test = load_published_labels("training"), load_published_labels("test")
    trainer, states = CloneTrainer(labels, Recipe()), load_reference("training", "epochs")
    model, epochs = trainer.model, trainer.run_epochs()
    for epoch, state in states.items():
        while trainer.epoch < epoch:
            next(epochs)
        tolerance = {"abs": 1e-5 if epoch > 10 else 1e-9, "rel": 0}
        assert trainer.compute_loss()[0] == pytest.approx(state["training_loss"], **tolerance)
        assert model.scores(labels.states)[10] == pytest.approx(
            state["scores_label_10"], **tolerance
        )
        assert model.tensors["w1"][0, :3] == pytest.approx(state["first_w1"], **tolerance)
        assert model.tensors["w2"][0, :3] == pytest.approx(state["first_w2"], **tolerance)
        assert model.tensors["b2"] == pytest.approx(state["b2"], **tolerance)
        assert trainer.permutation[:8].tolist() == state.get("order_head", list(range(8)))

    first_games_mask, early_move_mask = test.seeds < test.seeds[0] + 4, test.moves < 30
    subsets = {
        "training": labels,
        "test": test,
        "test_early": test[early_move_mask],
        "test_late": test[~early_move_mask],
    }
    subsets |= {
        "test_first_half": test[first_games_mask],
        "test_second_half": test[~first_games_mask],
    }
    for name, expected in load_reference("metrics", "subset").items():
        actual = asdict(compute_metrics(subsets[name].values, model.scores(subsets[name].states)))
        assert actual == pytest.approx({key: expected[key] for key in actual}, abs=1e-5)
    assert compute_mirror_gap(model, test) == 0


@pytest.mark.parametrize(
    ("name", "spec"),
    [("centre_first", "centre"), ("fair1", "fair:depth=1"), ("fair2", "fair:depth=2")],
)
def test_baseline_metrics_match_reference(name, spec):
    test, expected = load_published_labels("test"), load_reference("baseline", "policy")[name]
    actual = compute_metrics(test.values, compute_policy_scores(policy(spec, Rules(7_000)), test))
    assert (actual.top1, actual.regret) == pytest.approx((expected["top1"], expected["regret"]))


def test_clone_gradient_matches_finite_differences():
    labels = load_published_labels("test")[::12]
    assert np.isnan(labels.values).any()
    trainer, rng = CloneTrainer(labels, Recipe(width=5)), np.random.default_rng(1)
    for tensor in trainer.model.tensors.values():
        tensor[...] = rng.normal(0, 0.3, tensor.shape)
    gradient = trainer.compute_loss()[1]

    for name, tensor in trainer.model.tensors.items():
        assert abs(gradient[name]).max() > 1e-3
        for flat_index in rng.permutation(tensor.size)[:300]:
            index, losses = np.unravel_index(flat_index, tensor.shape), []
            original_value = tensor[index]
            for step in (1e-6, -1e-6):
                tensor[index] = original_value + step
                losses.append(trainer.compute_loss()[0])
            tensor[index] = original_value
            assert gradient[name][index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-7)


def test_clone_trainer_is_deterministic_and_keeps_padding_zero():
    runs = [
        CloneTrainer(load_published_labels("test"), Recipe(width=5, epochs=3)) for _ in range(2)
    ]
    assert [list(run.run_epochs()) for run in runs] == [[1, 2, 3]] * 2
    assert runs[0].model.flat.tobytes() == runs[1].model.flat.tobytes()
    assert np.count_nonzero(runs[0].model.flat) <= 503 * 5 + 6 * 7


def test_compute_metrics_matches_worked_example():
    values = np.array([[NAN, 1, 2, 3, 3, NAN, NAN], [NAN, NAN, NAN, NAN, NAN, NAN, 8]])
    scores = np.array([[9.0, 0, 5, 1, 5, 9, 9], [7, 6, 5, 4, 3, 2, 1]])
    # Column 2 outranks column 4 on equal scores. Of five untied pairs, three are ordered
    # correctly and one has equal scores.
    assert asdict(compute_metrics(values, scores)) == {
        "labels": 2,
        "pairs": 5,
        "top1": 0.5,
        "top2": 1,
        "pairwise": 3.5 / 5,
        "regret": 0.25,
    }
    assert compute_metrics(values[:0], scores[:0]).top1 is None


def test_clone_trainer_rejects_invalid_labels():
    labels = load_published_labels("test")[:3]
    for invalid_value in (
        labels[:0],
        replace(labels, states=labels.states | [0, 0, 0, 0, 64, 0]),
        replace(labels, states=labels.states | [0, 1, 0, 1, 0, 0]),
        replace(labels, values=labels.values[:2]),
        replace(labels, values=labels.values * NAN),
    ):
        with pytest.raises(Drop7Error, match="label"):
            CloneTrainer(invalid_value, Recipe())
