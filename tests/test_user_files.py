"""A network, a module or a loss in one plain file, as the manual shows them."""

import json
import re
from pathlib import Path

import pytest
from helpers import QUIET

import crackbench
from crackbench.storage.run_directory import RunDirectory

GUIDE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
SOURCE = re.search(r"`mine.py`:\n\n```python\n(.*?)```", GUIDE, re.DOTALL)[1]


def test_file_runs_on_two_ranks_only_when_named_and_an_edit_is_noticed(labelled, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(f"{SOURCE}\nopen('imported', 'w').close()\n")
    common = (f"dataset={labelled}", *QUIET)
    benchmark = (
        "benchmark",
        "methods=./mine.py:Net",
        "loss.name=./mine.py:my_loss",
        "network.width=4",
        *common,
        "out=runs",
    )
    assert cli(*benchmark)[0] == 0
    assert cli("train", "method=./mine.py:Flipping", "devices=2", *common, "out=subclass")[0] == 0
    subclass = RunDirectory(Path("subclass"))
    assert (subclass.read_config().train.lr, subclass.read_result().world_size) == (0.003, 2)

    run = RunDirectory(Path("runs/Net-seed0"))
    Path("imported").unlink()
    assert cli("report", "runs")[0] == 0 and "my_loss" in Path("runs/results.json").read_text()
    assert "method=" in cli("evaluate", run.path)[2]
    with pytest.raises(crackbench.UserError, match="only if you name it"):
        crackbench.load(run.path)
    assert not Path("imported").exists()
    scores = json.loads(cli("evaluate", run.path, "method=./mine.py:Net", "--json")[1])["metrics"]
    assert scores == run.read_result().metrics
    model = crackbench.load("subclass", settings={"method": "./mine.py:Flipping"})
    assert model.predict(labelled / "test/images/test0.png").mask.shape == (224, 450)

    Path("mine.py").write_text(SOURCE.replace("ReLU", "Tanh"))
    assert "changed" in cli(*benchmark)[2]
    assert "changed" in cli("evaluate", run.path, "method=./mine.py:Net")[2]
