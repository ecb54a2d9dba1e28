"""The Lightning Trainer of a run."""

from datetime import timedelta
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy

from crackbench import hardware
from crackbench.config.schema import Config
from crackbench.engine.checkpoints import AtomicCheckpointIO
from crackbench.engine.factory import uses_bfloat16
from crackbench.launcher import get_rank_info
from crackbench.seeds import derive_seed

# A rank may wait hours for a slower one to finish sampling. A dead rank is detected by its process, not by this.
COLLECTIVE_TIMEOUT = timedelta(days=20)


class StepSeeder(Callback):
    """Seeds dropout by step and rank, so that a resumed run draws what an uninterrupted one would."""

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, batch_idx: int) -> None:
        torch.manual_seed(derive_seed(self.seed, trainer.current_epoch, batch_idx, trainer.global_rank))


def create_trainer(config: Config, find_unused_parameters: bool = False, **options: Any) -> Trainer:
    world_size, rank_info = config.devices or 1, get_rank_info()
    devices = rank_info.local_world_size if rank_info else world_size
    options = {"logger": False, "enable_checkpointing": False, **options}
    strategy = DDPStrategy(
        timeout=COLLECTIVE_TIMEOUT, find_unused_parameters=find_unused_parameters, gradient_as_bucket_view=True
    )
    return Trainer(
        accelerator=hardware.get_device_type(),
        devices=devices,
        num_nodes=world_size // devices,
        strategy=strategy if world_size > 1 else "auto",
        precision="bf16-mixed" if uses_bfloat16(config) else "32-true",
        # With its default environment, Lightning would wait for further ranks inside any SLURM allocation.
        plugins=[TorchElasticEnvironment() if rank_info else LightningEnvironment(), AtomicCheckpointIO()],
        use_distributed_sampler=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **options,
    )
