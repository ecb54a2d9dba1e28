"""The package as others install and extend it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from helpers import QUIET, save_image
from PIL import Image

ROOT = Path(__file__).parent.parent


def test_wheel_runs_the_guides_plugin_and_external_predictions_join_its_table(labelled, tmp_path, cli):
    guide = (ROOT / "docs/extending.md").read_text()
    for name, text in re.findall(r"`(my-net/\S+)`:\n\n```\w+\n(.*?)```", guide, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    source, site, out = tmp_path / "source", tmp_path / "site", tmp_path / "out"
    shutil.copytree(ROOT / "crackbench", source / "crackbench", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    install = [
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        site,
        source,
        tmp_path / "my-net",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    data_files = (path.relative_to(ROOT) for kind in ("yaml", "html") for path in ROOT.glob(f"crackbench/**/*.{kind}"))
    assert all((site / path).is_file() for path in data_files)

    line = [site / "bin/crackbench", "benchmark", f"dataset={labelled}", "methods=my-net", "network.width=4", *QUIET]
    subprocess.run([*line, f"out={out}"], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert "my-net" in (out / "results.md").read_text()
    assert "Install the one" in cli("export", out / "my-net-seed0", "--out", tmp_path / "model.onnx")[2]

    theirs = tmp_path / "theirs"
    for path in sorted(labelled.glob("test/masks/*")):
        assert "no" in cli("join", out, theirs, "--name", "Their net")[2]
        save_image(theirs / f"{path.stem}_pred.png", np.roll(np.asarray(Image.open(path)), 1, axis=0))
    assert cli("join", out, theirs, "--name", "Their net")[0] == 0
    joined, ours = json.loads((out / "results.json").read_text())["rows"]
    assert joined["metrics"] == json.loads(cli("score", theirs, labelled / "test/masks", "--json")[1])
    assert (joined["method"], joined["data"], ours["method"]) == ("Their net", ours["data"], "my-net")
    assert all(
        "PREDICTED ELSEWHERE" in (out / name).read_text() for name in ("results.md", "results.tex", "report.html")
    )
    assert "--overwrite" in cli("join", out, theirs, "--name", "Their net")[2]
    assert "no model" in cli("evaluate", out / joined["run"])[2]
