"""Which settings identify a run, and which cannot affect its result."""

from dataclasses import asdict
from typing import Any

from crackbench.config import typed
from crackbench.config.schema import FAMILIES, Config

# Key prefixes that select where and on what hardware a run executes, and what else it records.
INCIDENTAL_KEYS = (
    *("dataset", "devices", "data.root", "data.workers", "data.cache_gb"),
    *("compile", "train.checkpoint_seconds", "wandb."),
    *("data.train_on", "full_model", "evaluation.save_predictions"),
)
# These act only through the manifest, whose fingerprint is compared instead.
FINGERPRINTED_KEYS = ("data.format", "data.skip_broken", "data.crack_value", "data.masks_follow_exif")
SAMPLING_KEYS = ("sampler.", "diffusion.", "validation.steps", "validation.runs", "loss.noise_weight")
FITTING_KEYS = (
    *("train.batch_size", "train.device_batch_size", "train.lr", "train.encoder_lr_share", "train.weight_decay"),
    *("train.schedule", "train.warmup", "train.clip", "train.validations", "train.patience", "train.share"),
    *("loss.", "validation.", "diffusion.last_step_share", "data.crack_crop_share", "data.augment", "data.zoom"),
    *("data.clutter", "data.fade", "data.crack_free_share", "data.jitter", "data.distractors", "data.painted_cracks"),
    *("data.soft_labels", "data.min_label_", "data.max_label_width", "data.set_zooms", "data.set_label_widths"),
)


def get_significant_settings(config: Config) -> dict[str, Any]:
    """Return the flattened settings that identify a run."""
    return {
        key: value
        for key, value in typed.flatten_mapping(asdict(config)).items()
        if not key.startswith(INCIDENTAL_KEYS)
    }


def get_effective_settings(config: Config) -> dict[str, Any]:
    """Return the significant settings, less those that this run never reads."""
    is_used = {
        FINGERPRINTED_KEYS: False,
        SAMPLING_KEYS: config.samples_masks,
        FITTING_KEYS: is_fitted(config),
        ("train.samples", "train.epochs"): bool(config.network),
        ("sampler.variance",): config.sampler.name != "ddim",
        ("sampler.clip",): config.sampler.head != "mask",
        ("level_set.",): FAMILIES[config.family].uses_level_set,
        ("window.",): config.trains_on_patches,
    }
    unused = tuple(prefix for prefixes, used in is_used.items() if not used for prefix in prefixes)
    return {key: value for key, value in get_significant_settings(config).items() if not key.startswith(unused)}


def is_fitted(config: Config) -> bool:
    """Return whether the run takes any optimizer step."""
    return bool(config.network) and config.train.samples != 0
