"""Segmentation losses of logits, whose first channel is the mask and whose other channels are side outputs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

SIDE_WEIGHTS = (1, 0.5, 0.75, 1, 0.75, 0.5)


@dataclass(frozen=True)
class LossOptions:
    fp_weight: float = 0.7
    fn_weight: float = 0.3
    gamma: float = 0.75
    smooth: float = 1.0
    over: str = "batch"  # The extent of the sums in an overlap ratio: "batch", "image", or the mean of "both".


def compute_tversky_index(logits: Tensor, target: Tensor, options: LossOptions) -> Tensor:
    if options.over == "both":
        pooled, by_image = (compute_tversky_index(logits, target, replace(options, over=o)) for o in ("batch", "image"))
        return (pooled + by_image) / 2
    probability, axes = logits[:, :1].sigmoid(), (1, 2, 3) if options.over == "image" else (0, 1, 2, 3)
    true_positives = (probability * target).sum(axes)
    false_positives, false_negatives = probability.sum(axes) - true_positives, target.sum(axes) - true_positives
    errors = options.fp_weight * false_positives + options.fn_weight * false_negatives
    return (true_positives + options.smooth) / (true_positives + errors + options.smooth)


def compute_focal_tversky(logits: Tensor, target: Tensor, options: LossOptions) -> Tensor:
    """Equation 13 of the CrackDiff paper."""
    # An exponent below 1 has an infinite gradient at 0, which a perfect crack-free batch would reach.
    return ((1 - compute_tversky_index(logits, target, options)).clamp_min(1e-6) ** options.gamma).mean()


def compute_bce_dice(logits: Tensor, target: Tensor, options: LossOptions, weight: Tensor | None = None) -> Tensor:
    dice = compute_tversky_index(logits, target, LossOptions(0.5, 0.5, smooth=options.smooth / 2, over=options.over))
    return F.binary_cross_entropy_with_logits(logits[:, :1], target, weight) + 1 - dice.mean()


def compute_focal_sides(logits: Tensor, target: Tensor, options: LossOptions) -> Tensor:
    """DeepCrack's loss: a focal loss on the fused output and on each side output."""
    entropy = F.binary_cross_entropy_with_logits(logits, target.expand_as(logits), reduction="none")
    by_output = ((1 - (-entropy).exp()) ** 2 * entropy).mean(dim=(0, 2, 3))
    return torch.stack([weight * loss for weight, loss in zip(SIDE_WEIGHTS, by_output, strict=False)]).sum()


def compute_balanced_sides(logits: Tensor, target: Tensor, options: LossOptions) -> Tensor:
    """CrackFormer's loss: cross-entropy on every output, each class weighted by the other's fraction of the batch."""
    weight = torch.where(target > 0, 1 - target.mean(), 1.1 * target.mean())
    return F.binary_cross_entropy_with_logits(logits, target.expand_as(logits), weight) * logits.shape[1]


def compute_mask_and_boundary(logits: Tensor, target: Tensor, options: LossOptions) -> Tensor:
    """CT-CrackSeg's loss. The boundary is the background within a city-block distance of 2 from a crack."""
    distances = torch.arange(-2, 3, device=target.device).abs()
    kernel = (distances[:, None] + distances <= 2).to(target)[None, None]
    boundary = (F.conv2d(target, kernel, padding=2) > 0.5).to(target) - target
    losses = [
        weight * compute_bce_dice(output, expected, options, 0.04 + 0.92 * expected)
        for weight, output, expected in zip((0.8, 0.2), logits.split(1, dim=1), (target, boundary), strict=False)
    ]
    return torch.stack(losses).sum()


LOSSES: dict[str, Callable[[Tensor, Tensor, LossOptions], Tensor]] = {
    "bce_dice": compute_bce_dice,
    "focal_tversky": compute_focal_tversky,
    "focal_sides": compute_focal_sides,
    "balanced_sides": compute_balanced_sides,
    "mask_and_boundary": compute_mask_and_boundary,
}
