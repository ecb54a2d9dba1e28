import numpy as np
import pytest
import torch

from crackbench.config.schema import LOSS_NAMES
from crackbench.losses import LOSSES, LossOptions


def compute_loss(name, logits, target):
    return LOSSES[name](logits, target, LossOptions()).item()


def test_config_lists_every_registered_loss():
    assert tuple(LOSSES) == LOSS_NAMES


def test_focal_tversky_matches_the_papers_equation():
    target, predicted = torch.tensor([[1, 1, 1, 0, 0, 0], [1, 1, 0, 1, 1, 0]]).float().reshape(2, 1, 1, 1, 6)
    expected = (1 - (2 + 1) / (2 + 0.7 * 2 + 0.3 * 1 + 1)) ** 0.75
    assert compute_loss("focal_tversky", 100 * predicted - 50, target) == pytest.approx(expected)


def test_side_output_losses_match_their_definitions():
    target = torch.zeros(1, 1, 9, 9)
    target[..., 4, 4] = 1
    zero_logits, entropy = torch.zeros(1, 6, 9, 9), np.log(2)
    assert compute_loss("focal_sides", zero_logits, target) == pytest.approx(4.5 * 0.25 * entropy)
    assert compute_loss("balanced_sides", zero_logits, target) == pytest.approx(6 * 2.1 * 80 / 81**2 * entropy)
    distances = (torch.arange(9) - 4).abs()
    boundary = (distances[:, None] + distances <= 2).float() - target
    assert compute_loss("mask_and_boundary", 100 * torch.cat([target, boundary], 1) - 50, target) < 1e-6
    without_boundary = compute_loss("mask_and_boundary", 100 * torch.cat([target, 0 * boundary], 1) - 50, target)
    assert without_boundary == pytest.approx(0.2 * (0.96 * 50 * 12 / 81 + 1 - 1 / 13))
