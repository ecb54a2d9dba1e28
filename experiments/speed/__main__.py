"""Print each speed ratio: `make speed`. Both sides of a ratio are timed in this run."""

import argparse
import os
import sys
from pathlib import Path

from tabulate import tabulate

from crackbench import hardware
from crackbench.errors import UserError
from crackbench.files import write_json
from experiments.speed import clutter, photos, sampling, scale, surveys, training, waits
from experiments.speed.bench import SpeedContext

PARTS = {
    "step": sampling.measure_steps,
    "training": training.compare_training,
    "photos": photos.measure_throughput,
    "waits": waits.measure_overheads,
    "sampler": sampling.measure_few_steps,
    "clutter": clutter.compare_clutter,
    "diffusion": training.compare_without_diffusion,
    "scale": scale.measure_scaling,
    "survey": surveys.measure_surveys,
}
GPU_PARTS = "step,photos,waits"  # The others train for minutes.


def main() -> None:
    parser = argparse.ArgumentParser(prog="make speed", description=__doc__)
    parser.add_argument("--parts", default=GPU_PARTS if hardware.count_gpus() else "all", help=f"of {','.join(PARTS)}")
    parser.add_argument("--datasets", default="deepcrack,crack500")
    parser.add_argument("--out", type=Path, default=Path("runs/speed"))
    parser.add_argument("--yardstick", dest="baseline", type=Path, default=Path(__file__).with_name("baseline.py"))
    parser.add_argument("--images", type=int, default=6, help="for the 500 × 10 sampler")
    parser.add_argument("--reference", type=Path, help="for the survey: another checkout to compare with")
    parser.add_argument("--reference-run", type=Path, help="its run (default: it trains a quick one)")
    parser.add_argument("settings", nargs="*", help="key=value, for the training runs")
    arguments = parser.parse_args()
    parts = list(PARTS) if arguments.parts == "all" else arguments.parts.split(",")
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    datasets, description = arguments.datasets.split(","), hardware.describe_hardware(1)
    context = SpeedContext(
        arguments.out,
        datasets,
        arguments.baseline,
        arguments.images,
        arguments.settings,
        arguments.reference,
        arguments.reference_run,
    )
    arguments.out.mkdir(parents=True, exist_ok=True)
    print(f"{description}, bfloat16: {hardware.has_native_bfloat16(hardware.get_device_type())}")
    for name in parts:
        lines = list(PARTS[name](context))
        write_json(arguments.out / f"{name}.json", {"hardware": description, "load": os.getloadavg(), "lines": lines})
        headers = [name, "Ours", "Against", "Result", "Goal"]
        print(f"\n{tabulate(lines, headers, 'pipe', disable_numparse=True)}", flush=True)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
