"""Train the clone to rank columns as its teacher does, with a listwise and a pairwise loss.

The initialization, shuffling and order of operations follow the published run.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drop7 import defaults
from drop7.errors import Drop7Error, check_int_range
from drop7.game.board import SIZE, code_at, mirrored
from drop7.game.modes import MOVES_PER_RISE
from drop7.game.move import State, replace_board
from drop7.game.random import HASH_MULTIPLIER_A, hash_uint32
from drop7.jit import Struct, allocate_struct, jit, kernel
from drop7.jit.simd import Vector, load_row, store_row
from drop7.policies.clone.network import (
    CODE_COUNT,
    DISC_INPUT_OFFSET,
    MAX_WIDTH,
    RISE_INPUT_OFFSET,
    CloneModel,
    CloneNetwork,
    read_state,
    refresh_tables,
)
from drop7.training.clone.labels import Labels

type _Floats = NDArray[np.float64]
type _Integers = NDArray[np.int64]

MAX_EPOCHS = 1_000_000

_TEMPERATURE = 0.18  # of the softmax over the teacher's values, normalized to [0, 1]
_PAIRWISE_LOSS_WEIGHT = 0.35
_MIN_VALUE_GAP = 1e-9
_INITIALIZATION_SEED, _SHUFFLE_SEED = 0x51434C4E, 0xADA40000
_INITIALIZATION_RANGES = {"w1": 0.025, "w2": 0.04}  # uniform and centred on 0; biases start at 0
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


@dataclass(frozen=True, slots=True)
class Recipe:
    """The clone's hyperparameters, with the published values as defaults.

    `batch` is the batch size, `rate` Adam's learning rate, and `decay` the L2 weight decay that is
    added to the gradient.
    """

    width: int = defaults.CLONE_WIDTH
    epochs: int = defaults.CLONE_EPOCHS
    batch: int = 64
    rate: float = 0.0025
    decay: float = 0.00015

    def __post_init__(self) -> None:
        check_int_range("width", self.width, 1, MAX_WIDTH)
        check_int_range("epochs", self.epochs, 0, MAX_EPOCHS)
        check_int_range("batch", self.batch, 1, 10**9)
        if not 0 < self.rate <= 1:
            raise Drop7Error(f"rate must be in (0, 1], got {self.rate}")
        if not 0 <= self.decay <= 1:
            raise Drop7Error(f"decay must be in [0, 1], got {self.decay}")


class _TrainingContext(NamedTuple):
    """`targets` are the teacher's values normalized to [0, 1], with NaN for a full column."""

    network: CloneNetwork
    states: _Integers
    targets: _Floats
    gradients: Struct
    scratch: Struct


class _AdamState(NamedTuple):
    """All arrays are flat, in the layout of `CloneModel.flat`."""

    weights: _Floats
    gradients: _Floats
    weight_decay: _Floats
    first_moments: _Floats
    second_moments: _Floats
    learning_rate: float


class CloneTrainer:
    """Trains `model`. Equal `labels` and `recipe` give bit-identical weights."""

    def __init__(self, labels: Labels, recipe: Recipe) -> None:
        _validate_labels(labels)
        self.recipe, self.model, self.epoch = recipe, CloneModel(recipe.width), 0
        self.permutation = np.arange(len(labels.states))
        self._gradients, weight_decay = CloneModel(recipe.width), CloneModel(recipe.width)
        rng_state = _INITIALIZATION_SEED
        for name, value_range in _INITIALIZATION_RANGES.items():
            samples = np.empty(self.model.tensors[name].shape)
            rng_state = _fill_uniform(rng_state, samples.reshape(-1))
            self.model.tensors[name][...] = (samples - 0.5) * value_range
            weight_decay.tensors[name][...] = recipe.decay

        scratch = allocate_struct(
            scores=(np.float64, (SIZE,)),
            target_exponentials=(np.float64, (SIZE,)),
            score_gradients=(np.float64, (SIZE,)),
            output_gradients=(np.float64, self.model.weights["b2"].shape),
            hidden_gradients=(np.float64, (1, self.model.units)),
        )
        self._context = _TrainingContext(
            self.model.create_network(),
            np.ascontiguousarray(labels.states),
            _normalize_values(labels.values),
            self._gradients.weights,
            scratch,
        )
        self._adam = _AdamState(
            self.model.flat,
            self._gradients.flat,
            weight_decay.flat,
            np.zeros_like(self.model.flat),
            np.zeros_like(self.model.flat),
            float(recipe.rate),
        )

    def run_epochs(self) -> Iterator[int]:
        """Train the remaining epochs, yielding the count of completed epochs after each."""
        batch_size = self.recipe.batch
        while self.epoch < self.recipe.epochs:
            _shuffle_indices(self.permutation, _SHUFFLE_SEED + self.epoch)
            step_count = self.epoch * math.ceil(len(self.permutation) / batch_size)
            _train_epoch(self._context, self._adam, self.permutation, batch_size, step_count)
            self.epoch += 1
            yield self.epoch

    def compute_loss(self) -> tuple[float, dict[str, _Floats]]:
        """Return the mean loss over all labels, without weight decay, and its gradients."""
        refresh_tables(self._context.network)
        self._gradients.flat[:] = 0
        label_count = len(self.permutation)
        loss_sum = _accumulate_gradients(self._context, np.arange(label_count))
        gradients = {name: tensor / label_count for name, tensor in self._gradients.tensors.items()}
        return loss_sum / label_count, gradients


def _validate_labels(labels: Labels) -> None:
    if not len(labels.states) or labels.values.shape != (len(labels.states), SIZE):
        raise Drop7Error(
            f"training needs at least one label and {SIZE} values per position, got "
            f"{len(labels.states)} positions and values of shape {labels.values.shape}"
        )
    if np.isinf(labels.values).any() or np.isnan(labels.values).all(axis=1).any():
        raise Drop7Error("each label needs at least one value, and its values must be finite")
    if next(labels.iter_positions()).level is not None:
        raise Drop7Error("the clone supports only mode 'hardcore', but the labels have a level")
    _, twos, fours, grays, discs, moves_to_rise = labels.states.T
    is_invalid = (discs < 1) | (discs > SIZE) | (moves_to_rise < 1)
    is_invalid |= (moves_to_rise > MOVES_PER_RISE) | (grays & (twos | fours) != 0)
    if is_invalid.any():
        raise Drop7Error(f"label {is_invalid.argmax()} does not encode a valid position")


def _normalize_values(values: _Floats) -> _Floats:
    minimum, maximum = np.nanmin(values, 1, keepdims=True), np.nanmax(values, 1, keepdims=True)
    return np.asarray((values - minimum) / np.maximum(maximum - minimum, _MIN_VALUE_GAP))


@kernel
def _fill_uniform(rng_state: int, samples: _Floats) -> int:
    """Fill `samples` from the uniform distribution on [0, 1). Returns the next `rng_state`."""
    for i in range(len(samples)):
        rng_state = hash_uint32(rng_state + HASH_MULTIPLIER_A)
        samples[i] = rng_state / 2**32
    return rng_state


@kernel
def _shuffle_indices(indices: _Integers, rng_state: int) -> None:
    for remaining_count in range(len(indices), 1, -1):
        rng_state = hash_uint32(rng_state + remaining_count)
        i, j = remaining_count - 1, rng_state % remaining_count
        indices[i], indices[j] = indices[j], indices[i]


@kernel
def _train_epoch(
    context: _TrainingContext, adam: _AdamState, indices: _Integers, batch_size: int, step: int
) -> None:
    for offset in range(0, len(indices), batch_size):
        rows = indices[offset : offset + batch_size]
        adam.gradients[:] = 0
        _accumulate_gradients(context, rows)
        step += 1
        first_correction, second_correction = 1 - _BETA1 ** float(step), 1 - _BETA2 ** float(step)
        for i in range(len(adam.weights)):
            gradient = adam.gradients[i] / len(rows) + adam.weight_decay[i] * adam.weights[i]
            first_moment = _BETA1 * adam.first_moments[i] + (1 - _BETA1) * gradient
            second_moment = _BETA2 * adam.second_moments[i] + (1 - _BETA2) * gradient * gradient
            adam.first_moments[i], adam.second_moments[i] = first_moment, second_moment
            denominator = math.sqrt(second_moment / second_correction) + _EPSILON
            adam.weights[i] -= adam.learning_rate * (first_moment / first_correction / denominator)
        refresh_tables(context.network)


@kernel
def _accumulate_gradients(context: _TrainingContext, rows: _Integers) -> float:
    """Add the loss gradient of each of `rows` to `context.gradients`. Returns the summed loss."""
    loss = 0.0
    for row in rows:
        state = read_state(context.states, row)
        context.network.score_columns(state, context.scratch.scores)
        loss += _compute_listwise_loss(context.scratch, context.targets[row])
        loss += _compute_pairwise_loss(context.scratch, context.targets[row])
        _backpropagate_side(context, 0, state)
        _backpropagate_side(context, 1, replace_board(state, mirrored(state.board)))
    return loss


@jit
def _compute_listwise_loss(scratch: Struct, targets: _Floats) -> float:
    """Return the cross-entropy of the two softmaxes, and set `scratch.score_gradients`."""
    max_score = -math.inf
    for column in range(SIZE):
        if targets[column] >= 0:
            max_score = max(max_score, scratch.scores[column])
    predicted_sum = target_sum = loss = 0.0
    for column in range(SIZE):
        is_legal = targets[column] >= 0
        scratch.score_gradients[column] = (
            math.exp(scratch.scores[column] - max_score) if is_legal else 0.0
        )
        scratch.target_exponentials[column] = (
            math.exp(targets[column] / _TEMPERATURE) if is_legal else 0.0
        )
        predicted_sum += scratch.score_gradients[column]
        target_sum += scratch.target_exponentials[column]
    for column in range(SIZE):
        predicted_probability = scratch.score_gradients[column] / predicted_sum
        target = scratch.target_exponentials[column] / target_sum
        loss -= target * math.log(max(predicted_probability, 1e-15))
        scratch.score_gradients[column] = predicted_probability - target
    return loss


@jit
def _compute_pairwise_loss(scratch: Struct, targets: _Floats) -> float:
    """Return the weighted logistic loss of ordered pairs, and add to `scratch.score_gradients`."""
    weight_sum = loss = 0.0
    for column in range(SIZE):
        for other_column in range(SIZE):
            weight_sum += _get_pair_weight(targets[column] - targets[other_column])
    for column in range(SIZE):
        for other_column in range(SIZE):
            pair_weight = _get_pair_weight(targets[column] - targets[other_column])
            if pair_weight:
                weight = _PAIRWISE_LOSS_WEIGHT * pair_weight / weight_sum
                score_gap = scratch.scores[column] - scratch.scores[other_column]
                odds = math.exp(-abs(score_gap))  # at most 1, so it cannot overflow
                loss += weight * (math.log1p(odds) + max(-score_gap, 0.0))
                error_probability = (odds if score_gap > 0 else 1.0) / (1 + odds)
                scratch.score_gradients[column] -= weight * error_probability
                scratch.score_gradients[other_column] += weight * error_probability
    return loss


@jit
def _get_pair_weight(value_gap: float) -> float:
    return 0.25 + 0.75 * value_gap if value_gap > _MIN_VALUE_GAP else 0.0


@jit
def _backpropagate_side(context: _TrainingContext, side: int, state: State) -> None:
    """Backpropagate `score_gradients` through the pass over the board (0) or its mirror (1)."""
    weights, gradients, scratch = context.network.weights, context.gradients, context.scratch
    for column in range(SIZE):
        output = SIZE - 1 - column if side else column
        scratch.output_gradients[0, output] = 0.5 * scratch.score_gradients[column]
    output_gradients = load_row(scratch.output_gradients, 0)
    _add_row(gradients.b2, 0, output_gradients)
    for unit in range(len(weights.w2)):
        activation, gradient = context.network.get_hidden_activation(side, unit), 0.0
        _add_row(gradients.w2, unit, activation * output_gradients)
        for column in range(SIZE):
            gradient += weights.w2[unit, column] * scratch.output_gradients[0, column]
        scratch.hidden_gradients[0, unit] = gradient if activation > 0 else 0.0

    _add_row(gradients.b1, 0, load_row(scratch.hidden_gradients, 0))
    _add_row(
        gradients.w1, DISC_INPUT_OFFSET + state.disc - 1, load_row(scratch.hidden_gradients, 0)
    )
    _add_row(
        gradients.w1,
        RISE_INPUT_OFFSET + state.moves_to_rise - 1,
        load_row(scratch.hidden_gradients, 0),
    )
    for index in range(SIZE * SIZE):
        code = code_at(state.board, index + index // SIZE)
        _add_row(gradients.w1, CODE_COUNT * index + code, load_row(scratch.hidden_gradients, 0))


@jit
def _add_row(array: _Floats, index: int, row: Vector) -> None:
    store_row(array, index, load_row(array, index) + row)
