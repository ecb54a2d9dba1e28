"""The baseline that a user would write: `baseline.py DATA_DIR --seconds N` prints `f1` and `train_samples` as JSON.

smp's U-Net on ResNet-18 in float32, with 256 px crops, flips and rotations, and cross-entropy plus Dice.
"""

import argparse
import json
import math
import time

import albumentations as A
import numpy as np
import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn

from crackbench import hardware
from crackbench.config.schema import Config
from crackbench.data.datasets import MaskDataset, convert_to_tensor
from crackbench.data.splits.checks import check_dataset
from crackbench.inference.torch_backend import pad_to_stride
from crackbench.losses import LossOptions, compute_bce_dice
from crackbench.networks._pretrained import Normalise


def build_network(pretrained: bool) -> nn.Module:
    unet = smp.Unet("tu-resnet18.a1_in1k", encoder_weights=pretrained or None)
    return nn.Sequential(Normalise(), unet).to(hardware.get_device_type())


@torch.inference_mode()
def predict_mask(unet: nn.Module, photo: np.ndarray) -> Tensor:
    padded = pad_to_stride(convert_to_tensor(photo)[None].to(hardware.get_device_type()), 32).contiguous()
    return (unet.eval()(padded)[0, 0, : photo.shape[0], : photo.shape[1]] > 0).cpu()


def main(root: str, seconds: float) -> None:
    torch.manual_seed(0)
    manifest, unet = check_dataset(root, Config().data).require_manifest(), build_network(pretrained=True)
    train, test = (MaskDataset(manifest, Config(), split) for split in ("train", "test"))
    train.preload()
    augment, rng = A.Compose([A.RandomCrop(256, 256, pad_if_needed=True), A.D4()], seed=0), np.random.default_rng(0)
    optimizer, start, sample_count = torch.optim.AdamW(unet.parameters()), time.monotonic(), 0
    while (progress := (time.monotonic() - start) / seconds) < 1:
        optimizer.param_groups[0]["lr"] = 3e-4 * min(0.02 + progress / 0.05, math.cos(math.pi * progress / 2) ** 2)
        samples = (train.cache[index] for index in rng.integers(len(train.cache), size=8))
        crops = [augment(image=photo, mask=(target > 0).astype(np.float32)) for photo, target in samples]
        images = torch.stack([convert_to_tensor(crop["image"]) for crop in crops]).contiguous()
        masks = torch.from_numpy(np.stack([crop["mask"] for crop in crops]))[:, None].to(hardware.get_device_type())
        optimizer.zero_grad()
        compute_bce_dice(unet(images.to(masks.device)), masks, LossOptions()).backward()
        optimizer.step()
        sample_count += len(crops)
    f1_terms = np.zeros(2)
    for photo, target in map(test.load, range(len(test))):
        predicted, truth = predict_mask(unet, photo).numpy() & (target >= 0), target > 0
        f1_terms += 2 * (predicted & truth).sum(), predicted.sum() + truth.sum()
    print(json.dumps({"train_samples": sample_count, "f1": f1_terms[0] / f1_terms[1]}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root")
    parser.add_argument("--seconds", type=float, required=True)
    main(**vars(parser.parse_args()))
