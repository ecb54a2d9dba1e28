import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import pytest

from crackbench.config import catalog, schema, typed
from crackbench.config.resolve import FIXED_KEYS, resolve_request
from crackbench.config.settings import parse_arguments
from crackbench.errors import UserError

ROOT = Path(__file__).parents[2]


def resolve_configs(*arguments, gpus=0):
    return resolve_request(parse_arguments([str(argument) for argument in arguments]), lambda: gpus).configs


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("train.lrr=1", "Did you mean 'train.lr'"),
        ("datset=cfd", "Did you mean 'dataset'"),
        ("methods=crackdif", "Did you mean 'crackdiff'"),
        ("preset=quik", "Did you mean 'quick'"),
        ("sampler.name=dim", "Did you mean 'ddim'"),
        ("network.widht=3", "Did you mean 'network.width'"),
        ("vit.train.sample=3", "Did you mean 'vit.train.samples'"),
        ("vit.network.widths=3", "Did you mean 'network.width'"),
        ("train.batch_size=2.5", "must be a whole number"),
        ("train.lr=0,001", "must be a number"),
        ("train.lr=nan", "must be a number"),
        ("train.batch_size=0", "at least 1"),
        ("network.widths=8,x", "must be a whole number"),
        ("sampler.steps=501", "at most"),
        ("seeds=0,a", "must be a whole number"),
        ("train.lr", "key=value"),
        ("missing.yaml", "not a file"),
    ],
)
def test_invalid_setting_is_refused_with_the_closest_valid_choice(argument, message):
    with pytest.raises(UserError, match=message):
        resolve_configs(argument)


def test_strings_are_not_reinterpreted_and_none_is_null():
    (config,) = resolve_configs(
        "method=vit", "wandb.project=007", "wandb.entity=off", "data.root=a=b ${x}", "train.clip=None"
    )
    assert (config.wandb.project, config.wandb.entity, config.data.root) == ("007", "off", "a=b ${x}")
    assert config.train.clip is None
    assert typed.parse_stored_config(asdict(config)) == config


@pytest.mark.parametrize("text", ["${oc.env:HOME}", "\\${oc.env:HOME}", "a\\\\${x}${"])
def test_stored_config_is_never_interpolated(text):
    assert typed.parse_stored_config({"wandb": {"project": text}}).wandb.project == text


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_file_settings_are_scoped_and_overridden_by_later_arguments(tmp_path, encoding, ending):
    lines = ["methods: [unet, vit]", "seeds: 1, 2", "train:", "  lr: 1e-5", "  epochs: 3", "vit: {train.lr: 0.5}"]
    (tmp_path / "a.yaml").write_bytes(ending.join(lines).encode(encoding))
    configs = resolve_configs(tmp_path / "a.yaml", "train.samples=64", "network.widths=[8, 16]")
    assert [(c.method, c.seed, c.train.lr) for c in configs] == [
        ("unet", 1, 1e-5),
        ("unet", 2, 1e-5),
        ("vit", 1, 0.5),
        ("vit", 2, 0.5),
    ]
    assert (configs[0].train.samples, configs[0].train.epochs, configs[0].network["widths"]) == (64, None, [8, 16])


def test_duplicate_key_in_a_file_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("train.lr: 1\ntrain:\n  lr: 2\n")
    with pytest.raises(UserError, match=r"line 3: 'train\.lr' is set twice"):
        resolve_configs(tmp_path / "a.yaml")


@pytest.mark.parametrize(
    ("dataset", "gpus", "preset"),
    [("synthetic", 2, "quick"), ("crack500", 0, "quick"), ("crack500", 2, "paper"), ("my/photos", 1, "standard")],
)
def test_default_preset_depends_on_dataset_and_gpu_count(dataset, gpus, preset):
    assert resolve_configs(f"dataset={dataset}", gpus=gpus)[0].preset == preset


def test_paper_preset_matches_the_published_protocol():
    (config,) = resolve_configs("preset=paper", "method=crackdiff")
    assert (config.data.size, config.data.augment, config.train.lr, config.train.epochs) == (256, False, 1e-4, 500)
    assert (config.sampler.name, config.sampler.head, config.sampler.steps, config.sampler.runs) == (
        "ddpm",
        "noise",
        500,
        10,
    )
    assert (config.loss.fp_weight, config.evaluation.threshold, config.evaluation.size) == (0.7, 0.5, 256)
    assert config.network == catalog.get_method("crackdiff").network


@pytest.mark.parametrize(("size", "crops", "patches"), [("small", 3200, 3200), ("full", 32_000, 64_000)])
def test_standard_preset_has_one_sample_budget_for_each_task(size, crops, patches):
    configs = resolve_configs("preset=standard", f"model_size={size}")
    assert {c.train.samples for c in configs if c.family in ("segmenter", "diffusion")} == {crops}
    assert {c.train.samples for c in configs if c.family == "classifier"} == {patches}


def test_user_setting_overrides_the_model_size_budget():
    (config,) = resolve_configs(
        "preset=standard", "model_size=small", "method=unet", "train.samples=8", "evaluation.tile=64"
    )
    assert (config.train.samples, config.evaluation.tile, config.data.crop) == (8, 64, 128)


@pytest.mark.parametrize("preset", catalog.list_preset_names())
def test_every_method_resolves_in_every_preset(preset):
    assert [
        config.method for config in resolve_configs(f"preset={preset}", "methods=all")
    ] == catalog.list_method_names()


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in typed.FIELDS if f"`{key}`" not in manual and key not in FIXED_KEYS] == []


@pytest.mark.parametrize("arguments", [["--help"], ["benchmark", "train.lrr=1"]])
def test_help_and_invalid_settings_do_not_import_torch(arguments):
    process = subprocess.run([sys.executable, "-X", "importtime", "-m", "crackbench", *arguments], capture_output=True)
    assert b"crackbench.cli.main" in process.stderr
    assert b"torch" not in process.stderr and b"Traceback" not in process.stderr


def test_no_method_shares_a_name_with_a_key():
    assert {key.partition(".")[0] for key in typed.FIELDS}.isdisjoint(catalog.list_method_names())


def test_every_family_has_its_tasks():
    assert set(schema.FAMILIES) == set(get_args(schema.Family))


def test_stored_config_is_checked_for_keys_and_types_but_not_ranges():
    assert typed.parse_stored_config({"train": {"patience": 10**15}}).train.patience == 10**15
    for train in ({"lrr": 1}, {"lr": "fast"}):
        with pytest.raises(ValueError, match=r"train\.lr"):
            typed.parse_stored_config({"train": train})
