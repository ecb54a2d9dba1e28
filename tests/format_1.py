"""Run directories as releases of format 1 wrote them. Tensors are seeded noise, which that release then scored."""

import shutil
from pathlib import Path

import numpy as np
import torch
import yaml
from safetensors.torch import save_file


def write_run(path, release="0.1.0"):
    shutil.copytree(Path(__file__).with_name("runs-format-1") / release, path)
    layout, rng = path / "checkpoint-layout.yaml", np.random.RandomState(0)  # This generator's stream is frozen.

    def fill_tensors(node, key=None):
        if isinstance(node, dict) and "scalar" in node:
            return torch.tensor(node["scalar"])
        if isinstance(node, dict) and "tensor" in node:
            values = torch.tensor(rng.uniform(-0.5, 0.5, node["tensor"]), dtype=torch.float32)
            return values.abs() if key == "exp_avg_sq" else values
        if isinstance(node, dict):
            return {name: fill_tensors(value, name) for name, value in node.items()}
        return list(map(fill_tensors, node)) if isinstance(node, list) else node

    checkpoint = fill_tensors(yaml.safe_load(layout.read_text()))
    layout.unlink()
    torch.save(checkpoint, path / "last.ckpt")
    weights = {name.removeprefix("network."): tensor for name, tensor in checkpoint["state_dict"].items()}
    save_file(weights, path / "weights.safetensors")
    return path
