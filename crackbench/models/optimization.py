"""The default optimizer: AdamW with a linear warm-up and an optional cosine decay."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.plugins import MixedPrecision
from torch import nn

OptimizerFactory = Callable[[Iterable[nn.Parameter]], Any]  # Returns anything that `configure_optimizers` may.


def create_adamw(module: LightningModule, fused: bool = True) -> torch.optim.AdamW:
    hparams: Any = module.hparams
    by_lr: dict[float, list[nn.Parameter]] = {}
    for name, parameter in module.named_parameters():
        fraction = hparams.encoder_lr_fraction if "encoder" in name.split(".")[1:3] else 1
        by_lr.setdefault(fraction * hparams.lr, []).append(parameter)
    groups = [{"params": parameters, "lr": lr} for lr, parameters in by_lr.items()]
    return torch.optim.AdamW(groups, weight_decay=hparams.weight_decay, fused=fused or None, foreach=not fused or None)


def create_default_optimizer(module: LightningModule, trainer: Trainer) -> dict[str, Any]:
    hparams: Any = module.hparams
    # Lightning refuses gradient clipping with a fused optimizer under mixed precision.
    optimizer = create_adamw(
        module, not (trainer.gradient_clip_val and isinstance(trainer.precision_plugin, MixedPrecision))
    )
    step_count = trainer.estimated_stepping_batches
    if not 0 < step_count < math.inf:  # A Trainer with no step or epoch limit gives no length to schedule over.
        return {"optimizer": optimizer}
    factor = partial(_compute_lr_factor, step_count, hparams.warmup_fraction, hparams.lr_schedule == "cosine")
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, factor)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


def _compute_lr_factor(step_count: float, warmup_fraction: float, cosine: bool, step: int) -> float:
    warmup = min(1.0, (step + 1) / max(1.0, warmup_fraction * step_count))
    return warmup * ((1 + math.cos(math.pi * step / step_count)) / 2 if cosine else 1)
