"""Precedence, limits and YAML syntax, for arguments, settings files and sweep files."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
import yaml

from crackbench.cli.main import main
from crackbench.config import typed
from crackbench.config.resolve import resolve_request
from crackbench.config.settings import merge_settings, parse_arguments, read_settings_file
from crackbench.config.sweep import read_sweep
from crackbench.errors import UserError

SWEEP_HEADER = "method: grid\nmetric: {name: val/f1, goal: maximize}\n"
ALIAS_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{x: *a{n}, y: *a{n}, z: *a{n}}}\n" for n in range(15))


def resolve_configs(*arguments):
    return resolve_request(parse_arguments(list(map(str, arguments))), int).configs


@pytest.fixture
def write_yaml(tmp_path):
    def write(content):
        (path := tmp_path / "mine.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("unet.train.lr=1 train.lr=2", [("", 2), ("", 2)]),
        ("train.lr=2 unet.train.lr=1", [("", 1), ("", 2)]),
        ("train.lr=3 unet.train.lr=1 train.lr=2", [("", 2), ("", 2)]),
        ("unet.train.lr=1 vary.train.lr=2,3", [("train.lr=2", 2), ("train.lr=3", 3)] * 2),
        ("vary.train.lr=2,3 train.lr=1", [("", 1), ("", 1)]),
        ("vary.train.lr=2,3 unet.train.lr=1", [("", 1), ("train.lr=2", 2), ("train.lr=3", 3)]),
        ("train.lr=1 vary.fcn.train.lr=2,3", [("", 1), ("fcn.train.lr=2", 2), ("fcn.train.lr=3", 3)]),
    ],
)
def test_later_setting_wins_whatever_its_scope(write_yaml, arguments, expected):
    path = write_yaml(arguments.replace(" ", "\n").replace("=", ": ").partition("\n")[0])
    for given in (arguments.split(), [path, *arguments.split()[1:]]):
        assert [(c.variant, c.train.lr) for c in resolve_configs("methods=unet,fcn", *given)] == expected


@pytest.mark.parametrize("earlier", ["unet.train.epochs=3", "vary.train.epochs=3,4"])
def test_later_alternative_clears_an_earlier_one(earlier):
    (config,) = resolve_configs("method=unet", earlier, "train.samples=8")
    assert (config.train.epochs, config.train.samples, config.variant) == (None, 8, "")


def test_request_distinguishes_given_keys_from_defaults():
    request = resolve_request(parse_arguments(["unet.train.lr=1", "vary.data.crop=32,64"]), int)
    assert request.is_key_given("unet", "train.lr") and request.is_key_given("vit", "data.crop")
    assert not request.is_key_given("vit", "train.lr")


@pytest.mark.parametrize("text", ["9" * 400, "9" * 5000, "-" + "9" * 400, "1e999", "1e300"], ids=len)
def test_every_number_has_limits(text):
    numeric = [
        key for key, field in typed.FIELDS.items() if any(name in str(field.type) for name in ("'int'", "int |"))
    ]
    numeric += [key for key, field in typed.FIELDS.items() if "range" in field.metadata or field.type is float]
    for key in {*numeric, "network.blocks", "network.widths", "network.dropout"}:
        with pytest.raises(UserError, match=key) as error:
            resolve_configs("method=unet", f"{key}={text}")
        assert len(str(error.value)) < 300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.crack_value=" + "9" * 400], "data.crack_value"),
        (["wandb.project=" + "a" * 20_000], "wandb.project exceeds"),
        (["level_set.sigma=" + "1," * 101], "at most 100"),
        (["level_set.sigma="], "is empty"),
        ([f"level_set.{key}={'1,' * 50}" for key in ("sigma", "min_area", "iterations")], "combinations"),
        ([f"vary.train.{key}={list(range(1, 999))}" for key in ("samples", "patience", "validations")], "10,000 runs"),
        (["vary.vary.train.lr=1"], "Unknown key"),
        (["vary.data.zoom=[1,2],[2,3]"], "list of lists"),
        *(([f"{key}=1"], "whole command") for key in ("vary.seed", "unet.seeds", "unet.preset")),
        (["~no-such-user/mine.yaml"], "is not a file"),
        *(([f"data.photo_pattern={p}"], "not a regular expression") for p in ("(IMG", "*.jpg", "a{99999999999}")),
        *(([f"data.photo_pattern={p}"], "exponential") for p in ("(a+)+$", r"(\w+_?)*x", "(?:.*|b){30}")),
    ],
)
def test_input_over_a_limit_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        resolve_configs("method=unet", *arguments)


@pytest.mark.parametrize("pattern", [".+", r"^([^_]+_){2}", r"(\d+_)+", r"^(IMG_\d+|\d{8})(-\d+)?"])
def test_ordinary_patterns_are_accepted(pattern):
    assert resolve_configs(f"data.photo_pattern={pattern}")[0].data.photo_pattern == pattern


@pytest.mark.parametrize("read", [read_settings_file, lambda path: read_sweep(path, {})], ids=["settings", "sweep"])
@pytest.mark.parametrize(
    "content",
    [
        "data: " + "[" * 5000 + "]" * 5000,
        "data: &a {train: *a}",
        "data: &a {<<: *a}",
        "data: {<<: 3}",
        "? [a]\n: 1",
        "a: 1\n---\nb: 2",
        "a:\n\tb: 1",
        "dataset: caf\xe9".encode("cp1252"),
        "dataset: a".encode("utf-16"),
        ALIAS_BOMB,
    ],
    ids=lambda content: repr(content[:16]),
)
def test_invalid_yaml_is_refused_by_file_name(write_yaml, read, content):
    with pytest.raises(UserError, match=r"mine\.yaml"):
        read(write_yaml(content))


def test_merge_keys_follow_the_yaml_specification(write_yaml):
    text = "a: &a {x: {p: a}, y: a}\nb: &b {<<: *a, y: b, z: b}\nc: {x: {q: c}, <<: [*b, {z: no1, w: c}]}"
    assert read_settings_file(write_yaml(text)) == typed.flatten_mapping(yaml.safe_load(text))
    assert read_settings_file(write_yaml("a: &a {x: {p: 1}}\nb: {<<: *a, x.p: 2}"))["b.x.p"] == "2"


def test_config_command_prints_utf8_settings_in_an_ascii_locale(write_yaml, capsys):
    path = write_yaml("method: unet\nwandb: {project: Straße}\n")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-m", "crackbench", "config", path], env=environment)
    assert yaml.safe_load(output) == asdict(resolve_configs(path)[0])
    assert main(["config", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == yaml.safe_load(output)
    assert yaml.safe_load(output)["wandb"]["project"] == "Straße"


def test_path_in_a_file_is_found_in_an_ascii_locale(write_yaml, tmp_path):
    (source := tmp_path / "Straße.py").write_text("def build(): ...")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "crackbench", "config", write_yaml(f"method: {source}:build")]
    assert yaml.safe_load(subprocess.check_output(command, env=environment))["method"] == "build"


def test_sweep_values_beat_constants_locally_and_in_any_agent_order(write_yaml):
    parameters = "parameters: {method: {value: unet}, train.lr: {values: [1, 2]}, unet.train.lr: {value: 3}}"
    sweep = read_sweep(write_yaml(SWEEP_HEADER + parameters), {})
    trials = [resolve_request(merge_settings(sweep.fixed, trial), int).configs[0] for trial in sweep.list_trials()]
    assert [config.train.lr for config in trials] == [1, 2]
    document = sweep.to_wandb()
    assert document["parameters"].keys() == {"method", "train.lr"}
    assert resolve_configs(*document["command"][5:-1], "method=unet", "train.lr=2")[0].train.lr == 2


@pytest.mark.parametrize(
    ("override", "expected"),
    [("unet.train.lr=5", ["train.samples"]), ("train.epochs=5", ["train.lr"]), ("vit.train.lr=5", None)],
)
def test_setting_after_a_sweep_file_fixes_its_key(write_yaml, override, expected):
    parameters = "parameters: {method: {value: unet}, train.lr: {values: [1]}, train.samples: {values: [8]}}"
    sweep = read_sweep(write_yaml(SWEEP_HEADER + parameters), parse_arguments([override]))
    assert list(sweep.varied) == (expected or ["train.lr", "train.samples"])


@pytest.mark.parametrize(
    "parameter",
    [
        f"{{min: 0, max: {'9' * 400}}}",
        f"{{values: [{'9' * 5000}]}}",
        "{min: 0, max: .inf}",
        "{min: .nan, max: 1}",
        "{values: []}",
        "{values: [1, 2], probabilities: [1]}",
        "{distribution: log_uniform, min: 1, max: 1000}",
        "{distribution: q_uniform, min: 1, max: 2, q: 0}",
    ],
    ids=lambda text: text[:30],
)
def test_invalid_sweep_parameter_is_refused(write_yaml, parameter):
    with pytest.raises(UserError, match=r"mine\.yaml"):
        read_sweep(write_yaml(f"{SWEEP_HEADER}parameters: {{seed: {parameter}}}"), {})


def test_capped_grid_does_not_expand_its_range(write_yaml):
    sweep = read_sweep(write_yaml(SWEEP_HEADER + "run_cap: 2\nparameters: {seed: {min: 0, max: 99999999999}}"), {})
    assert sweep.list_trials() == [{"seed": "0"}, {"seed": "1"}]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["benchmark"], []),
        (["benchmark", "OUT=a b$c'"], ["out=a b$c'"]),
        (["smoke"], ["preset=smoke", "methods=all", "out=runs/smoke", "overwrite=true"]),
        (["smoke", "OUT=finished"], ["preset=smoke", "methods=all", "out=finished"]),
        (["smoke", "ARGS=out=finished"], ["preset=smoke", "methods=all", "out=finished"]),
    ],
)
def test_makefile_ignores_the_environment_and_overwrites_only_its_own_runs(tmp_path, arguments, expected):
    (script := tmp_path / "crackbench").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    script.chmod(0o755)
    makefile = (Path(__file__).parents[2] / "Makefile").read_text("utf-8")
    (tmp_path / "Makefile").write_text(makefile.replace("$(BIN)/", "./").replace(": $(READY)", ":"), "utf-8")
    environment = {"PATH": os.environ["PATH"], "OUT": "other", "DATA": "other", "ARGS": "overwrite=true"}
    done = subprocess.run(["make", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["benchmark", *expected]
    assert "DATA in the environment is ignored" in done.stderr
