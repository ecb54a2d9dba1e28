"""Every setting of a run, with its type, default and range. `docs/configuration.md` explains each."""

# ruff: noqa: RUF009 - make_range_field returns a dataclasses.field.

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pydantic

Task = Literal["segmentation", "classification"]
Family = Literal["segmenter", "diffusion", "classifier", "tuff", "window-tuff"]
PATCH_SIZE = 224  # A classifier's input side. A window of another size is resized to it.
LOSS_NAMES = ("bce_dice", "focal_tversky", "focal_sides", "balanced_sides", "mask_and_boundary")
SAMPLER_NAMES = ("ddpm", "ddim")
MAX_COUNT = 10**9
MAX_SEED = 2**32 - 1
MAX_WEIGHT = 10**6


class FamilySpec(NamedTuple):
    """What planning must know about a module class without importing torch."""

    task: Task  # What the method is scored on.
    training_task: Task  # What its network is trained on.
    uses_sampler: bool = False
    uses_level_set: bool = False


FAMILIES: dict[str, FamilySpec] = {
    "segmenter": FamilySpec("segmentation", "segmentation"),
    "diffusion": FamilySpec("segmentation", "segmentation", uses_sampler=True),
    "classifier": FamilySpec("classification", "classification"),
    "tuff": FamilySpec("segmentation", "segmentation", uses_level_set=True),
    "window-tuff": FamilySpec("segmentation", "classification", uses_level_set=True),
}


def make_range_field(default: float | list[float] | None, low: float, high: float) -> Any:
    """Return a dataclass field whose value, or each item of it, a user may set from `low` to `high`."""
    metadata = {"range": (low, high)}
    if isinstance(default, list):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


class Section:
    __pydantic_config__ = pydantic.ConfigDict(extra="forbid")


@dataclass
class DataConfig(Section):
    # Which files are read, and how.
    root: str | None = None
    format: str | None = None
    crack_value: str | None = None
    ignore_value: str | None = None
    masks_follow_exif: bool = False
    skip_broken: bool = False
    photo_pattern: str | None = None
    split_seed: int = make_range_field(0, 0, MAX_SEED)
    paper_split: bool = False
    num_folds: int | None = make_range_field(None, 2, 100)
    fold: int | None = make_range_field(None, 0, 99)
    train_on: list[str] = field(default_factory=list)  # Datasets that replace the training and validation splits.
    limit: int | None = make_range_field(None, 1, MAX_COUNT)
    # The resolution that the network sees. The first of these that is set decides.
    size: int | None = make_range_field(None, 16, 8192)
    scale: float | None = make_range_field(None, 0.01, 8)
    crack_width: float | None = make_range_field(None, 0.5, 1000)
    # Training samples.
    crop: int | None = make_range_field(None, 16, 8192)
    crack_crop_share: float = make_range_field(0.3, 0, 1)
    augment: bool = True
    zoom: list[float] = make_range_field([0.8, 1.7], 0.1, 10)
    clutter: float = make_range_field(0.0, 0, 1)
    fade: float = make_range_field(0.0, 0, 1)
    crack_free_share: float = make_range_field(0.0, 0, 1)
    jitter: float = make_range_field(0.0, 0, 1)
    distractors: float = make_range_field(0.0, 0, 1)
    painted_cracks: float = make_range_field(0.0, 0, 1)
    soft_labels: bool = False
    # Training on several datasets. Each `set_` value is a list such as `cfd:2,crack500:1`.
    balance: float = make_range_field(0.0, 0, 1)
    min_label_width: float = make_range_field(0.0, 0, 100)
    min_label_length: int = make_range_field(0, 0, 1000)
    max_label_width: float | None = make_range_field(None, 0.5, 1000)
    set_weights: str | None = None
    set_zooms: str | None = None
    set_label_widths: str | None = None
    workers: int | None = make_range_field(None, 0, 256)
    cache_gb: float = make_range_field(2.0, 0, 100_000)


@dataclass
class TrainConfig(Section):
    samples: int | None = make_range_field(None, 0, 10**12)
    epochs: int | None = make_range_field(None, 1, 10**6)
    max_epochs: int | None = make_range_field(None, 1, 10**6)
    start_from: str | None = None
    share: float = make_range_field(1.0, 1e-6, 1)
    batch_size: int = make_range_field(8, 1, 65_536)
    device_batch_size: int | None = make_range_field(None, 1, 65_536)
    lr: float = make_range_field(1e-3, 1e-12, 100)
    encoder_lr_share: float = make_range_field(1.0, 0, 1000)
    weight_decay: float = make_range_field(1e-4, 0, 1000)
    schedule: Literal["cosine", "constant"] = "cosine"
    warmup: float = make_range_field(0.05, 0, 1)
    clip: float | None = make_range_field(1.0, 1e-12, MAX_COUNT)
    validations: int = make_range_field(4, 1, 10**6)
    patience: int | None = make_range_field(None, 1, MAX_COUNT)
    checkpoint_seconds: float = make_range_field(15.0, 0, MAX_COUNT)


@dataclass
class LossConfig(Section):
    name: str = "bce_dice"  # One of LOSS_NAMES, or an absolute PATH.py:NAME.
    fp_weight: float = make_range_field(0.7, 0, MAX_WEIGHT)
    fn_weight: float = make_range_field(0.3, 0, MAX_WEIGHT)
    gamma: float = make_range_field(0.75, 0.01, 100)
    smooth: float = make_range_field(1.0, 1e-12, MAX_WEIGHT)
    over: Literal["image", "batch", "both"] = "batch"
    noise_weight: float = make_range_field(1.0, 0, MAX_WEIGHT)


@dataclass
class DiffusionConfig(Section):
    timesteps: int = make_range_field(500, 2, 100_000)
    beta_start: float = make_range_field(1e-4, 1e-8, 0.999)
    beta_end: float = make_range_field(0.02, 1e-8, 0.999)
    last_step_share: float = make_range_field(0.0, 0, 1)
    target: Literal["noise", "velocity"] = "noise"


@dataclass
class SamplerConfig(Section):
    name: str = "ddpm"  # One of SAMPLER_NAMES.
    head: Literal["noise", "mask"] = "noise"
    # Where steps or runs is None, it is selected on validation data.
    steps: int | None = make_range_field(500, 1, 100_000)
    runs: int | None = make_range_field(10, 1, 1000)
    variance: Literal["posterior", "beta"] = "posterior"
    clip: bool = True


@dataclass
class LevelSetConfig(Section):
    sigma: list[float] = make_range_field([1, 2, 3.5, 6, 10], 0.5, 50)
    otsu_factor: list[float] = make_range_field([0.6, 0.9, 1.5, 2.2], 0.01, 100)
    min_area: list[float] = make_range_field([25, 100], 0, 1e9)
    normal_growth: list[float] = make_range_field([0.5], 0, 1)
    attraction: list[float] = make_range_field([0.8], 0, 100)
    iterations: list[float] = make_range_field([1, 3, 8, 20], 1, 10_000)
    images: int = make_range_field(24, 1, MAX_COUNT)


@dataclass
class WindowConfig(Section):
    size: int | None = make_range_field(None, 16, 8192)
    stride: int = make_range_field(112, 4, 8192)
    threshold: list[float] = make_range_field([0.2, 0.35, 0.5, 0.65, 0.8, 0.9], 0, 1)


@dataclass
class ValidationConfig(Section):
    """Limits on the cost of validation during training."""

    images: int | None = make_range_field(None, 1, MAX_COUNT)
    steps: int = make_range_field(4, 1, 100_000)
    runs: int = make_range_field(1, 1, 1000)


@dataclass
class EvaluationConfig(Section):
    threshold: float | None = make_range_field(None, 0, 1)
    size: int | None = make_range_field(None, 16, 8192)
    tile: int = make_range_field(768, 32, 65_536)
    overlap: float = make_range_field(0.25, 0, 0.75)
    flips: bool = False
    scales: list[float] = make_range_field([1.0], 0.02, 16)
    scale_search: bool = False
    save_predictions: bool = False


@dataclass
class WandbConfig(Section):
    mode: Literal["offline", "online", "disabled"] = "offline"
    project: str = "crackbench"
    entity: str | None = None


@dataclass
class Config(Section):
    dataset: str = "synthetic"
    preset: str = "quick"
    method: str = ""
    variant: str = ""  # The values of the settings that a benchmark varies.
    full_model: bool = False  # Whether each varied setting has the value that it has without `vary.`.
    family: Family = "segmenter"
    source_hash: str | None = None  # Of the plugin or user files that the run executes.
    seed: int = make_range_field(0, 0, MAX_SEED)
    devices: int | None = make_range_field(None, 1, 4096)
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    compile: Literal["auto", "always", "never"] = "auto"
    model_size: Literal["auto", "full", "small", "tiny"] = "full"
    # Its keys and their types are those that the method's YAML file or constructor declares.
    network: dict[str, Any] = field(default_factory=dict)
    data: DataConfig = field(default_factory=DataConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    diffusion: DiffusionConfig = field(default_factory=DiffusionConfig)
    sampler: SamplerConfig = field(default_factory=SamplerConfig)
    level_set: LevelSetConfig = field(default_factory=LevelSetConfig)
    window: WindowConfig = field(default_factory=WindowConfig)
    validation: ValidationConfig = field(default_factory=ValidationConfig)
    evaluation: EvaluationConfig = field(default_factory=EvaluationConfig)
    wandb: WandbConfig = field(default_factory=WandbConfig)

    @property
    def task(self) -> Task:
        return FAMILIES[self.family].task

    @property
    def predicts_masks(self) -> bool:
        """False for a classifier, which labels whole windows."""
        return self.task == "segmentation"

    @property
    def trains_on_patches(self) -> bool:
        return FAMILIES[self.family].training_task == "classification"

    @property
    def protocol(self) -> str:
        """How the test split is scored. Runs are ranked together only where this is the same."""
        fixed, side = self.evaluation.threshold, self.evaluation.size
        threshold = "thresholds chosen on validation data" if fixed is None else f"threshold {fixed}"
        if not self.predicts_masks:
            resizing = "" if self.window.size in (None, PATCH_SIZE) else f" resized from {self.window.size} px windows"
            return f"Ranked by F1 on balanced {PATCH_SIZE}×{PATCH_SIZE} patches{resizing}, with {threshold}."
        resolution = f"{side}×{side}" if side else "the labels' own resolution"
        return f"Ranked by pooled F1 at {resolution}, with {threshold}."

    @property
    def samples_masks(self) -> bool:
        """A diffusion network without its noise head is a plain segmenter."""
        return FAMILIES[self.family].uses_sampler and "noise" in self.network.get("heads", ["noise"])
