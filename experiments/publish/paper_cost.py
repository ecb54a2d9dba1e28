"""Estimate the time of the `paper` preset on two GPUs, from counted FLOPs and an assumed throughput."""

import json
from pathlib import Path

from crackbench.config import catalog
from crackbench.config.resolve import build_method_config
from crackbench.data.splits.assignment import UNSPLIT_FRACTIONS
from crackbench.report.formats import format_markdown_table

GPU_COUNT = 2
TERAFLOPS_PER_GPU = (60, 20)  # Sustained, at best and at worst.
DATASET_BY_TASK = {"segmentation": "crack500", "classification": "ccic"}


def format_cost_table(flops_file: Path) -> str:
    rows, totals = [], dict.fromkeys(DATASET_BY_TASK, 0.0)
    flops_by_method = json.loads(flops_file.read_bytes())
    for task, dataset in DATASET_BY_TASK.items():
        costs = {
            name: estimate_run_flops(name, flops)
            for name, flops in flops_by_method.items()
            if catalog.get_method(name).task == task
        }
        for name in sorted(costs, key=lambda name: -sum(costs[name])):
            fitting, testing = costs[name]
            totals[task] += fitting + testing
            cells = (
                f"{flops_by_method[name]['training'] / 1e9:,.1f}",
                f"{fitting / 1e15:,.1f}",
                f"{testing / 1e15:,.3f}",
            )
            rows.append([name, *cells, format_hours(fitting + testing), dataset])
        rows.append([f"All {len(costs)}", "", "", "", format_hours(totals[task]), dataset])
    headings = ["Method", "GFLOPs a training sample", "Fitting (PFLOPs)", "Test (PFLOPs)", "Hours, estimated", "Data"]
    rates = "{1} to {0}".format(*TERAFLOPS_PER_GPU)
    note = f"Hours assume {GPU_COUNT} GPUs that each sustain {rates} TFLOP/s."
    return f"{format_markdown_table(headings, rows)}\n\n{note}"


def estimate_run_flops(method: str, flops: dict[str, int]) -> tuple[float, float]:
    """Return the FLOPs of fitting without early stopping, and of testing, on the whole official dataset."""
    config = build_method_config(method, "paper", {})
    images = catalog.get_datasets()[DATASET_BY_TASK[config.task]].official
    if "all" in images:
        images = {split: round(fraction * images["all"]) for split, fraction in UNSPLIT_FRACTIONS.items()}
    training = (config.train.epochs or 0) * images["train"] * flops["training"]
    validation = config.train.validations * images["val"] * flops["validation"]
    return training + validation, images["test"] * flops["test"]


def format_hours(flops: float) -> str:
    return " to ".join(f"{flops / (GPU_COUNT * rate * 1e12 * 3600):.2f}" for rate in TERAFLOPS_PER_GPU)
