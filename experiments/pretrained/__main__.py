"""Stage the data, train, and replace the packaged model. Further arguments are settings for `crackbench train`."""

import argparse
import subprocess
from pathlib import Path

from crackbench.processes import build_module_command
from crackbench.storage.pretrained import PRETRAINED_DIRECTORY
from crackbench.storage.run_directory import RunDirectory
from experiments.pretrained.packaging import package_run
from experiments.pretrained.staging import stage_datasets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("runs/pretrained"))
parser.add_argument("settings", nargs="*")
arguments = parser.parse_args()
dataset, run = "+".join(map(str, stage_datasets(arguments.out.resolve() / "data"))), arguments.out / "run"
recipe = Path(__file__).with_name("recipe.yaml")
command = build_module_command("crackbench", "train", recipe, f"dataset={dataset}", f"out={run}", *arguments.settings)
if status := subprocess.run(command).returncode:
    raise SystemExit(status)
package_run(RunDirectory.open(run), PRETRAINED_DIRECTORY)
