"""Fit a run's module, from its checkpoint if it has one."""

from copy import deepcopy

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from torch.utils.data import default_collate

from crackbench.config.schema import Config
from crackbench.data.module import CrackDataModule
from crackbench.data.sampler import plan_schedule
from crackbench.engine.checkpoints import ResumeCheckpoint, read_global_step
from crackbench.engine.curves import CurveRecorder, ResumableEarlyStopping
from crackbench.engine.progress import ProgressFile
from crackbench.engine.trainers import StepSeeder, create_trainer
from crackbench.models import BaseCrackModule
from crackbench.storage.run_directory import RunDirectory

LOG_INTERVAL_STEPS = 25


class StopAfterEpoch(Callback):
    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = True


def fit_module(
    module: BaseCrackModule,
    data: CrackDataModule,
    run: RunDirectory,
    tracker: Logger | None,
    single_epoch: bool = False,
) -> CurveRecorder:
    """Leaves the best weights in `run.weights`, and the last ones in `module`."""
    config = data.config
    dataset = data.get_dataset("train", module.training_task)
    schedule = plan_schedule(config.train, len(dataset), config.devices or 1)
    recorder = CurveRecorder(run, schedule)
    callbacks = [
        StepSeeder(config.seed),
        recorder,
        ProgressFile(run),
        *([ResumableEarlyStopping(recorder, config.train.patience)] if config.train.patience else []),
        *([StopAfterEpoch()] if single_epoch else []),
        ResumeCheckpoint(run.checkpoint, config.train.checkpoint_seconds, schedule, recorder),
    ]
    trainer = create_trainer(
        config,
        _may_leave_parameters_unused(module, data, config),
        callbacks=callbacks,
        logger=tracker or False,
        enable_checkpointing=True,
        benchmark=config.data.size is not None,  # cuDNN tunes each new input shape, so the shapes must be few.
        max_epochs=schedule.epoch_count,
        accumulate_grad_batches=schedule.accumulation,
        gradient_clip_val=config.train.clip,
        log_every_n_steps=min(LOG_INTERVAL_STEPS, schedule.steps_per_epoch),
    )
    completed_steps = read_global_step(run.checkpoint)
    data.batch_size, data.epoch_size = schedule.device_batch_size, schedule.steps_per_epoch * schedule.batch_size
    data.resume_position = completed_steps * schedule.batch_size
    trainer.fit(module, datamodule=data, ckpt_path=run.checkpoint if completed_steps else None, weights_only=True)
    return recorder


def _may_leave_parameters_unused(module: BaseCrackModule, data: CrackDataModule, config: Config) -> bool:
    """Some library encoders have layers that their decoder never reads. DDP's search for them slows every step."""
    if (config.devices or 1) == 1:
        return False
    if config.source_hash:  # A user's network may branch on its input.
        return True
    dataset = data.get_dataset("train", module.training_task)
    images, targets = default_collate([dataset[0], dataset[0]])
    if targets.ndim > 1:
        images, targets = images[..., :64, :64], targets[..., :64, :64]
    with torch.random.fork_rng([]):
        (trial := deepcopy(module)).compute_loss(images, targets).backward()
    return any(parameter.grad is None for parameter in trial.parameters() if parameter.requires_grad)
