"""The losses of self-play and of distillation, each summed over a batch.

A board's regret grows with the network's error there, not with its square. So a board's value
loss is divided by its predicted error, which keeps dangerous boards from drowning out the others.
"""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from drop7.evaluators.network.axial.outputs import (
    CHAIN_POINTS,
    ERROR_SCALE,
    OUTPUT_RANGES,
    POINTS,
    POLICY,
    POLICY_TEMPERATURE,
)
from drop7.game.board import SIZE
from drop7.training.axial.self_play import (
    LABEL_ACTION_VALUES,
    LABEL_CHAIN_POINTS,
    LABEL_DISC,
    LABEL_POINTS,
)

_MIN_ERROR_SCALE = 1_500.0  # points
_ERROR_SCALE_WEIGHT = 0.02
_POLICY_WEIGHT, _DISTILLATION_POLICY_WEIGHT = 0.02, 0.1
_DISTILLATION_TEMPERATURE = 2.0  # so that the order of the worse columns is learned too
_MASKED_LOGIT = -1e4


def compute_self_play_loss(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The loss against self-play's labels, and each board's error in points."""
    discs = labels[:, LABEL_DISC, None].long() - 1
    error_scale = _get_error_scale(logits[:, ERROR_SCALE].sigmoid() * OUTPUT_RANGES[ERROR_SCALE])
    weight = OUTPUT_RANGES[POINTS] / error_scale.detach()
    points_logits = logits.gather(1, POINTS + discs)[:, 0]
    errors = points_logits.detach().sigmoid() * OUTPUT_RANGES[POINTS] - labels[:, LABEL_POINTS]
    loss = _compute_value_loss(points_logits, labels[:, LABEL_POINTS], POINTS, weight)
    chain_logits = logits.gather(1, CHAIN_POINTS + discs)[:, 0]
    loss += _compute_value_loss(chain_logits, labels[:, LABEL_CHAIN_POINTS], CHAIN_POINTS, weight)
    # The Gaussian negative log-likelihood.
    likelihood_loss = error_scale.log() + (errors / error_scale).square().clamp(max=100) / 2

    action_values = labels[:, LABEL_ACTION_VALUES:]
    policy = logits.gather(1, POLICY + discs + SIZE * torch.arange(SIZE, device=logits.device))
    log_prior = policy.masked_fill(action_values == -torch.inf, _MASKED_LOGIT).log_softmax(1)
    policy_loss = -((action_values / POLICY_TEMPERATURE).softmax(1) * log_prior).sum()
    return loss + _ERROR_SCALE_WEIGHT * likelihood_loss.sum() + _POLICY_WEIGHT * policy_loss, errors


def compute_distillation_loss(logits: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The loss against a teacher's outputs, and each board's error in points."""
    weight = OUTPUT_RANGES[POINTS] / _get_error_scale(outputs[:, ERROR_SCALE, None])
    points, chain_points = slice(POINTS, POINTS + SIZE), slice(CHAIN_POINTS, CHAIN_POINTS + SIZE)
    errors = logits[:, points].detach().sigmoid() * OUTPUT_RANGES[POINTS] - outputs[:, points]
    loss = (
        _compute_value_loss(logits[:, points], outputs[:, points], POINTS, weight)
        + _compute_value_loss(
            logits[:, chain_points], outputs[:, chain_points], CHAIN_POINTS, weight
        )
    ) / SIZE
    loss += _compute_value_loss(logits[:, ERROR_SCALE], outputs[:, ERROR_SCALE], ERROR_SCALE, None)
    policy = logits[:, POLICY:].unflatten(1, (SIZE, SIZE))
    log_prior = (policy / _DISTILLATION_TEMPERATURE).log_softmax(1)
    teacher_logits = outputs[:, POLICY:].unflatten(1, (SIZE, SIZE))
    policy_loss = -((teacher_logits / _DISTILLATION_TEMPERATURE).softmax(1) * log_prior).sum()
    return loss + _DISTILLATION_POLICY_WEIGHT * policy_loss / SIZE, errors.mean(1)


def _get_error_scale(predicted_values: Tensor) -> Tensor:
    return predicted_values + _MIN_ERROR_SCALE


def _compute_value_loss(
    logits: Tensor, targets: Tensor, output_index: int, weight: Tensor | None
) -> Tensor:
    fractions = targets / OUTPUT_RANGES[output_index]
    return binary_cross_entropy_with_logits(logits, fractions.clamp(0, 1), weight, reduction="sum")
