import numpy as np
import torch
from helpers import build_tiny_config
from lightning import Trainer

from crackbench.data.datasets import convert_to_tensor
from crackbench.data.sources import synthetic
from crackbench.engine.factory import build_module


def build_tiny_module(name, weight_seed=0, **settings):
    torch.manual_seed(weight_seed)
    return build_module(build_tiny_config(name, **settings))


def create_batch(module=None, cracked=True, size=2):
    pairs = [synthetic.generate_plain_crack(np.random.default_rng(seed)) for seed in range(size)]
    images = torch.stack([convert_to_tensor(photo) for photo, _ in pairs])
    if module is None or module.training_task == "segmentation":
        return images, torch.from_numpy(np.stack([mask for _, mask in pairs]))[:, None].float() * cracked
    images[0] = 0.7
    return images, torch.tensor([0, int(cracked)])


def create_quiet_trainer(**options):
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return Trainer(**{"accelerator": "cpu"} | quiet | options)


def record_calls(layer):
    calls = []
    layer.register_forward_hook(lambda _, inputs, output: calls.append(inputs))
    return calls
