import numpy as np
import pytest
from published_cases import load_cases, load_published_labels, sample_positions

from drop7 import Drop7Error, Game, Position, policy
from drop7.formats.weights import save_weights
from drop7.policies.clone.network import FILE_KIND, CloneModel, stack

CENTRE_OUT = (3, 2, 4, 1, 5, 0, 6)
SYMMETRIC = [Position("0" * 49, 3, 5), Position.parse(".6...6./.5.4.5./8898988 4 3")]


def create_random_model(width):
    model, rng = CloneModel(width), np.random.default_rng(width)
    for tensor in model.tensors.values():
        tensor[...] = rng.normal(size=tensor.shape)
    return model


def compute_reference_scores(model, position):
    w1, b1, w2, b2 = model.tensors.values()

    def compute_outputs(state):
        inputs = [10 * cell + int(code) for cell, code in enumerate(state.board)]
        inputs += [489 + state.disc, 496 + state.moves_to_rise]
        return b2 + np.maximum(0, b1 + w1[inputs].sum(axis=0)) @ w2

    return (compute_outputs(position) + compute_outputs(position.mirrored())[::-1]) / 2


@pytest.mark.parametrize("width", [5, 24])
def test_scores_match_reference_and_are_mirror_symmetric(width):
    model, positions = create_random_model(width), SYMMETRIC + sample_positions(200)
    scores = model.scores(stack(positions))
    assert scores == pytest.approx(
        np.array([compute_reference_scores(model, state) for state in positions])
    )
    assert (scores == model.scores(stack(state.mirrored() for state in positions))[:, ::-1]).all()


def test_default_weights_match_published_training():
    [final_case] = [case for case in load_cases("clone") if case.get("epochs") == 260]
    [position] = load_published_labels("training")[10:11].iter_positions()
    values = policy("clone").decide(position).values
    assert values == pytest.approx(final_case["scores_label_10"], abs=1e-5)


def test_clone_selects_best_legal_column_with_centre_out_ties():
    clone = policy("clone")
    for position in SYMMETRIC + sample_positions(100):
        scores = clone.model.scores(stack([position]))[0]
        legal_columns = [column for column in CENTRE_OUT if column in position.legal_columns]
        assert clone.decide(position).column == max(legal_columns, key=scores.__getitem__)

    game = Game(5)
    while not game.over:
        game.play(clone.decide(game.position).column)
    assert game.columns == clone.play([5])[0].columns


def test_weights_file_round_trips_and_changes_digest(tmp_path):
    model, path = create_random_model(5), tmp_path / "five.safetensors"
    model.save_file(path, {"why": "a test"})
    assert (CloneModel.load_file(path).flat == model.flat).all()
    assert CloneModel.read_metadata(path) == {"why": "a test"}

    digests = [policy(f"{name}:weights={path}").digest for name in ("clone", "guided")]
    model.tensors["b2"][0] += 1
    model.save_file(path, {})
    assert not {policy(f"{name}:weights={path}").digest for name in ("clone", "guided")} & {
        *digests
    }


def test_invalid_weights_raise_error_naming_the_cause(tmp_path):
    path, tensors = tmp_path / "weights", CloneModel(5).tensors
    with pytest.raises(Drop7Error, match="no file"):
        policy(f"clone:weights={path}")
    for changes, message in [
        ({"w1": np.zeros((3, 5))}, "w1"),
        ({"b1": np.full(5, np.nan)}, "finite"),
    ]:
        save_weights(path, FILE_KIND, 1, tensors | changes, {})
        with pytest.raises(Drop7Error, match=message):
            policy(f"clone:weights={path}")


def test_guided_gives_fair_values_for_top_k_columns():
    guided_policy, fair, clone = (
        policy("guided:depth=2,keep=3"),
        policy("fair:depth=2"),
        policy("clone"),
    )
    for position in sample_positions(30):
        scores, values = clone.decide(position).values, fair.decide(position).values
        third_best_score = sorted(scores[column] for column in position.legal_columns)[-3:][0]
        decision = guided_policy.decide(position)
        searched_columns = [
            column for column, value in enumerate(decision.values) if value is not None
        ]
        assert len(searched_columns) == min(3, len(position.legal_columns))
        assert all(
            scores[column] >= third_best_score and decision.values[column] == values[column]
            for column in searched_columns
        )
        assert values[decision.column] == max(values[column] for column in searched_columns)


def test_guided_equals_fair_unpruned_and_never_exceeds_it_pruned():
    loss_count = 0
    for position in sample_positions(10):
        fair = policy("fair:depth=3").decide(position)
        unpruned_decision = policy("guided:depth=3,keep=7,plies=3").decide(position)
        assert (unpruned_decision.column, unpruned_decision.values) == (fair.column, fair.values)
        pruned_decision = policy("guided:depth=3,keep=2,plies=3").decide(position)
        assert pruned_decision.values[pruned_decision.column] <= fair.values[pruned_decision.column]
        loss_count += (
            pruned_decision.values[pruned_decision.column] < fair.values[pruned_decision.column]
        )
    assert loss_count


def test_guided_decision_is_independent_of_thread_count():
    guided_policy, [position] = policy("guided:keep=4,plies=2"), sample_positions(1)
    assert guided_policy.decide(position, threads=3) == guided_policy.decide(position)
