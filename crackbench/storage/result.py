"""The typed content of `result.json`. Field names are a released interface; `docs/runs.md` lists them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from crackbench.config.schema import Config, Task
from crackbench.data.manifest import Manifest

Scores = dict[str, int | float]


class DataSummary(BaseModel):
    name: str
    fingerprint: str
    splits: dict[str, int]
    notes: list[str]


class GalleryImage(BaseModel):
    """One column of `samples.png`."""

    kind: str
    index: int | None = None
    image: str = ""
    score: str = ""


class FineTuning(BaseModel):
    """The validation scores of the weights in `train.start_from`, and of those that training gave."""

    score: str
    parent: float
    trained: float
    kept_parent: bool


class RunIdentity(BaseModel):
    """What is known about a run before it finishes."""

    model_config = ConfigDict(extra="allow")  # A user's module may add fields through `get_details`.

    method: str
    variant: str = ""
    seed: int
    fold: int | None = None
    task: Task
    preset: str
    data: DataSummary

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class RunResult(RunIdentity):
    """A field is None where it does not apply. With `status="validated"`, the test split has not been scored yet."""

    status: Literal["validated", "done"]
    threshold: float
    metrics: dict[str, Any] = {}  # Numbers, and the mapping `recall_by_width`.
    protocols: dict[str, dict[str, float | None]] | None = None  # Other papers' scores, if they were requested.
    confusion: dict[str, int] = {}
    gallery: list[GalleryImage] = []
    notes: list[str] = []
    narrowed: bool = False
    outside: bool | None = None  # True for predictions that `crackbench join` imported.

    validation: Scores = {}  # The score that selected the weights.
    validation_metrics: Scores = {}
    fine_tuning: FineTuning | None = None
    scale: float | None = None
    sampler: dict[str, Any] | None = None
    tuff: dict[str, float] | None = None
    window_threshold: float | None = None

    parameters: int | None = None
    size_bytes: int | None = None
    flops_per_image: int | None = None
    train_samples: int | None = None
    train_seconds: float | None = None
    seconds_per_step: float | None = None  # Median time of an optimizer step.
    seconds_per_validation: float | None = None  # Median time of a validation during training.
    seconds_per_image: float | None = None
    seconds_per_2240_image: float | None = None
    peak_memory_bytes: int | None = None
    world_size: int | None = None
    hardware: str | None = None
    precision: str | None = None
    compilation: dict[str, str] | None = None  # For each compiled function: "compiled", or why it runs eagerly.


def describe_run(config: Config, manifest: Manifest) -> RunIdentity:
    data = DataSummary(
        name=manifest.name, fingerprint=manifest.fingerprint, splits=manifest.count_by_split(), notes=manifest.notes
    )
    return RunIdentity(
        method=config.method,
        variant=config.variant,
        seed=config.seed,
        fold=config.data.fold,
        task=config.task,
        preset=config.preset,
        data=data,
    )
