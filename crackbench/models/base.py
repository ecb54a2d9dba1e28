"""What every module shares: hyperparameters, the Lightning steps, scoring and checkpoint state."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn
from torchmetrics import CatMetric

from crackbench import networks
from crackbench.config import catalog
from crackbench.config.hyperparameters import extract_hyperparameters
from crackbench.config.resolve import build_method_config
from crackbench.config.schema import Task
from crackbench.data.datasets import select_evenly_spaced_indices
from crackbench.data.module import CrackDataModule
from crackbench.errors import UserError, make_divergence_error, make_unknown_name_error
from crackbench.inference.predictor import Predictor
from crackbench.inference.tiling import Backend, TileKey
from crackbench.inference.torch_backend import TorchBackend, convert_to_photo
from crackbench.models import optimization
from crackbench.models.compilation import CompileDispatcher, NetworkFunction
from crackbench.models.flops import count_flops
from crackbench.scoring.metrics import METRIC_CLASSES, EvaluationResult, RowMetric
from crackbench.scoring.sets import summarize_by_set
from crackbench.seeds import get_global_seed

Network = str | nn.Module | None
Loss = str | Callable[[Tensor, Tensor], Tensor] | None
Batch = Sequence[Tensor]

PASSES_PER_TRAINING_STEP = 3  # The backward pass costs about two forward passes.
INFERENCE_DEFAULTS = {"tile_size": 768}  # A preset's tiles suit its own crops, which a user's need not match.
CALIBRATED_HYPERPARAMETERS = ("threshold", "scale", "input_size")


@dataclass(frozen=True)
class CalibrationPlan:
    image_count: int
    batch_size: int = 1


def _expose_hyperparameter(name: str) -> Any:
    """Return a property for `hparams[name]`, so that an assigned value is used and saved in checkpoints."""
    return property(lambda self: self.hparams[name], lambda self, value: self.hparams.update({name: float(value)}))


class BaseCrackModule(LightningModule):
    """An argument left at None takes the value that the named method has in `preset`. `docs/api.md` lists them."""

    family: ClassVar[str]
    default_method: ClassVar[str]
    task: ClassVar[Task] = "segmentation"
    training_task: ClassVar[Task | None] = "segmentation"  # None if gradient descent has nothing to train.
    stochastic: ClassVar[bool] = False
    constructor_settings: ClassVar[tuple[str, ...]] = ()  # The arguments that cannot change after construction.
    lr, threshold, scale = map(_expose_hyperparameter, ("lr", "threshold", "scale"))
    hparams: Any
    evaluation_result: EvaluationResult  # Of the latest validation or test epoch.

    def __init__(
        self,
        network: Network,
        subclass_arguments: Mapping[str, Any],
        *,
        model_size: str = "full",
        preset: str = "standard",
        network_options: Mapping[str, Any] | None = None,
        optimizer: optimization.OptimizerFactory | None = None,
        lr: float | None = None,
        weight_decay: float | None = None,
        encoder_lr_fraction: float | None = None,
        lr_schedule: str | None = None,
        warmup_fraction: float | None = None,
        threshold: float = 0.5,
        tune_threshold: bool = True,
        scale: float = 1.0,
        input_size: int | None = None,
        tile_size: int | None = None,
        tile_overlap: float | None = None,
        flips: bool | None = None,
        scales: Sequence[float] | None = None,
        scale_search: bool | None = None,
        compile_mode: str | None = None,
        seed: int | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        arguments |= arguments.pop("subclass_arguments")
        super().__init__()
        method = network if isinstance(network, str) else self.default_method
        catalog.get_method(method)  # A checkpoint may supply `network`, so it must not be able to name a file.
        defaults = build_method_config(method, preset, {"model_size": model_size})
        if defaults.family != self.family:
            raise UserError(
                f"network='{method}' is of the {defaults.family} family, which {type(self).__name__} is not."
            )
        # Objects are not data, so a checkpoint records only which of them must be passed again.
        self.user_objects = [name for name, value in arguments.items() if callable(value)]
        self.loss_function: Any = arguments["loss"] if "loss" in self.user_objects else None
        self.optimizer_factory = optimizer
        values = {name: value for name, value in arguments.items() if name not in ("network", *self.user_objects)}
        defaulted = [name for name, value in values.items() if value is None]
        default_values = extract_hyperparameters(defaults) | INFERENCE_DEFAULTS | {"seed": get_global_seed()}
        values = {name: _fill_default(name, value, default_values.get(name)) for name, value in values.items()}
        if not isinstance(network, nn.Module):
            options = dict(network_options or {})
            is_complete = "name" in options  # As in a checkpoint or a run's config.
            values["network_options"] = options if is_complete else _fill_default("network", options, defaults.network)
            network = networks.build_network(**values["network_options"]).to(memory_format=torch.channels_last)
        self.save_hyperparameters(values)
        self.method_name, self.given_arguments = method, [name for name in values if name not in defaulted]
        self.network: Any = network
        self.dispatcher = CompileDispatcher()
        self.metrics = nn.ModuleDict({task: metric_class() for task, metric_class in METRIC_CLASSES.items()})
        self.set_indices = CatMetric()  # Of the validation images, where each dataset counts equally.
        self.learned_signatures: list[str] = []  # Of all photos that these weights were trained or validated on.
        self.expected_image_count = 1  # In the current evaluation; it decides whether compilation pays off.

    @property
    def is_fitting(self) -> bool:
        return self._trainer is not None and self.trainer.state.fn == "fit" and self.trainer.state.status == "running"

    @property
    def current_task(self) -> Task:
        """The task whose batches the module expects now."""
        return self.training_task or self.task if self.is_fitting else self.task

    def compute_loss(self, images: Tensor, targets: Tensor) -> Tensor:
        raise UserError(f"{type(self).__name__} has no weights to train. Call `calibrate` instead of `fit`.")

    def predict_tiles(self, tiles: Tensor, keys: Sequence[TileKey]) -> Tensor:
        """Return (batch, height, width) probabilities for tiles at the network's resolution."""
        raise NotImplementedError

    def create_backend(self, bfloat16: bool = False) -> Backend:
        return TorchBackend(self.predict_tiles, self.device, self.dtype, bfloat16)  # type: ignore[arg-type]

    def create_predictor(self, bfloat16: bool = False) -> Predictor:
        names = (*CALIBRATED_HYPERPARAMETERS, "tile_size", "tile_overlap", "flips", "scales", "scale_search")
        options = {name: self.hparams[name] for name in names}
        return Predictor(self.create_backend(bfloat16), stochastic=self.stochastic, **options)

    def predict_batch(self, images: Tensor, targets: Tensor | None = None) -> np.ndarray:
        """Return each image's probabilities, at the resolution of `targets` if given."""
        predictor, shape = self.create_predictor(), None if targets is None else (targets.shape[-2], targets.shape[-1])
        return np.stack([predictor.predict_probability(convert_to_photo(image), shape)[None] for image in images])

    def create_export_network(self) -> nn.Module:
        """Return the network whose single forward pass gives this module's prediction."""
        return self.network

    def get_details(self) -> dict[str, Any]:
        """Return the fields that this module adds to a run's result."""
        return {}

    def count_flops(self, image: Tensor) -> int:
        """Count one whole prediction of `image`, with all of its tiles, windows, steps and runs."""
        with self.dispatcher.expect_pixels(0, fixed=True):
            return count_flops(lambda: self.predict_batch(image[None]))

    def call_network(self, function: NetworkFunction, *arguments: Any, cuda_graph: bool = False) -> Any:
        return self.dispatcher.call(function, self.network, arguments, self.hparams.compile_mode, cuda_graph)

    def plan_calibration(self) -> CalibrationPlan | None:
        """Return None unless validation data must choose settings other than the threshold."""
        return None

    def count_calibration_scores(self, examples: Sequence[Batch]) -> np.ndarray:
        """Return, for each (image, mask), the numerator and denominator of F1 for every candidate setting."""
        raise NotImplementedError

    def apply_calibration(self, f1_scores: np.ndarray) -> None:
        raise NotImplementedError

    def finish_calibration(self, counts: np.ndarray) -> None:
        numerator, denominator = counts.sum(axis=0)
        self.apply_calibration(numerator / np.maximum(denominator, 1))

    def calibrate(self, batches: Iterable[Batch]) -> None:
        """Choose the threshold, and any sampler or level-set settings left open, on validation `batches`."""
        training, batches = self.training, list(batches)
        self.eval()
        if plan := self.plan_calibration():
            examples = [example for images, targets in batches for example in zip(images, targets, strict=True)]
            indices = select_evenly_spaced_indices(len(examples), plan.image_count)
            self.finish_calibration(self.count_calibration_scores([examples[index] for index in indices]))
        metric = self.get_metric()
        rows = [metric.compute_rows(self.predict_batch(*batch), batch[1]) for batch in batches]
        self.threshold = metric.summarize(np.concatenate(rows)).best_threshold
        self.train(training)

    def setup(self, stage: str) -> None:
        data: Any = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, CrackDataModule):
            return
        signatures, resolution = data.manifest.list_learned_signatures(), data.config.data
        adopted: dict[str, Any] = {"scale": resolution.scale, "input_size": resolution.size}
        if stage == "fit":
            adopted["window_size"] = data.config.window.size
            self.learned_signatures = sorted({*self.learned_signatures, *signatures})
        self.hparams.update({name: value for name, value in adopted.items() if value and name in self.hparams})

    def training_step(self, batch: Batch, batch_idx: int = 0) -> Tensor:
        images, targets = batch[0], batch[1]
        if not (trainer := self._trainer):
            return self.compute_loss(images, targets)
        batch_count = trainer.estimated_stepping_batches * trainer.accumulate_grad_batches
        with self.dispatcher.expect_pixels(PASSES_PER_TRAINING_STEP * batch_count * images[:, 0].numel()):
            loss = self.compute_loss(images, targets)
        # Logging to the progress bar synchronises the device at every step.
        self.log("train/loss", loss, prog_bar=trainer.progress_bar_callback is not None)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._update_metric(batch)
        if (set_indices := self._get_validation_set_indices()) is not None:
            start = batch_idx * self.trainer.val_dataloaders.batch_size  # type: ignore[union-attr]
            scored = [index for index, target in enumerate(batch[1], start) if (target >= 0).any()]
            self.set_indices.update(torch.as_tensor(set_indices[scored], device=self.device))

    def test_step(self, batch: Batch, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._update_metric(batch)

    @torch.compiler.disable
    def predict_step(self, batch: Batch | Tensor, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        return torch.from_numpy(self.predict_batch(batch if isinstance(batch, Tensor) else batch[0]))

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def configure_optimizers(self) -> Any:
        if self.optimizer_factory:
            return self.optimizer_factory(self.parameters())
        if not self._trainer:
            return optimization.create_adamw(self)
        return optimization.create_default_optimizer(self, self.trainer)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["crackbench"] = {"user_objects": self.user_objects, "learned_signatures": self.learned_signatures}
        if options := self.hparams.network_options:  # The checkpoint has the weights, so loading downloads none.
            checkpoint["hyper_parameters"]["network_options"] = networks.disable_pretrained(options)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state, stored = checkpoint.get("crackbench", {}), checkpoint.get("hyper_parameters", {})
        self.hparams.update({name: stored[name] for name in CALIBRATED_HYPERPARAMETERS if name in stored})
        self.learned_signatures = sorted({*self.learned_signatures, *state.get("learned_signatures", ())})
        for name in set(state.get("user_objects", ())) - set(self.user_objects):
            missing = _MissingObject(name)
            if name == "network":
                missing()
            setattr(self, "loss_function" if name == "loss" else "optimizer_factory", missing)
            self.user_objects.append(name)

    def get_metric(self) -> RowMetric:
        metric: Any = self.metrics[self.current_task]
        metric.threshold = self.threshold
        return metric

    @torch.compiler.disable  # `torch.compile(module)` cannot trace the NumPy code of prediction and scoring.
    def _update_metric(self, batch: Batch) -> None:
        probabilities = self.predict_batch(batch[0], batch[1])
        if np.isnan(probabilities).any():
            raise make_divergence_error(f"The network predicts NaN after step {self.global_step}")
        self.get_metric().update(probabilities, batch[1])

    def _get_validation_set_indices(self) -> np.ndarray | None:
        return getattr(getattr(self._trainer and self.trainer.val_dataloaders, "sampler", None), "set_indices", None)

    def _log_scores(self, split: str) -> None:
        metric = self.get_metric()
        set_indices = self.set_indices.compute().cpu().numpy() if self.set_indices.update_called else None
        result = summarize_by_set(metric, metric.gather_rows(), set_indices, self.hparams.tune_threshold)
        self.evaluation_result = result
        metric.reset()
        self.set_indices.reset()
        scores = result.scores | ({"merit": result.monitored_score} if split == "val" else {})
        for name, value in scores.items():
            self.log(f"{split}/{name}", float(value), prog_bar=name == result.score_name, sync_dist=True)


@dataclass(frozen=True)
class _MissingObject:
    """Stands for a user's object that a checkpoint was trained with. Prediction works without a loss or optimizer."""

    name: str

    def __call__(self, *_: Any) -> NoReturn:
        raise UserError(
            f"The checkpoint was trained with your own {self.name}, and holds data alone. "
            f"Pass it again: load_from_checkpoint(path, {self.name}=...)."
        )


def _fill_default(name: str, value: Any, default: Any) -> Any:
    if not isinstance(default, dict):
        return default if value is None else value
    for key in (value or {}).keys() - default.keys():
        raise make_unknown_name_error(f"option of {name}", key, default)
    return default | dict(value or {})
