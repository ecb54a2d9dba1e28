"""One contract for every registered method, on its real network, narrowed."""

import numpy as np
import pytest
import torch
from module_helpers import build_tiny_module, create_batch

from crackbench.config import catalog
from crackbench.config.resolve import build_method_config
from crackbench.config.schema import FAMILIES
from crackbench.data.module import CrackDataModule
from crackbench.engine.factory import build_module, count_full_size_parameters
from crackbench.engine.weights import load_weights, save_weights
from crackbench.models import MODULE_CLASSES
from crackbench.models.optimization import create_adamw
from crackbench.models.tuff import LevelSetModule

TRAINED_METHODS = [name for name in catalog.list_method_names() if catalog.get_method(name).network]
FULL_SIZE = {
    "crackdiff": 30_781_186,
    "crackdiff-fast": 3_474_059,
    "segdiff": 17_457_217,
    "unet": 16_502_401,
    "fcn": 32_946_753,
    "pspnet": 29_808_705,
    "deeplabv3plus": 26_677_585,
    "segformer": 84_594_113,
    "hrnet": 65_846_401,
    "unet-resnet18": 14_328_209,
    "deepcrack": 14_720_389,
    "crackformer": 4_598_827,
    "ct-crackseg": 22_882_428,
    "mfpanet": 79_813_827,
    "tuff": 0,
    "vit-tuff": 11_446_466,
    "vit": 11_446_466,
    "cnn": 2_701_794,
    "vgg16": 134_268_738,
    "vgg19": 139_578_434,
    "resnet50": 23_512_130,
    "inception-v3": 21_789_666,
}


@pytest.mark.parametrize(("name", "parameter_count"), FULL_SIZE.items())
def test_full_size_parameter_count(name, parameter_count):
    assert count_full_size_parameters(name) == parameter_count


def test_module_classes_match_the_families_of_the_config():
    tasks = {
        name: (cls.task, cls.training_task or cls.task, cls.stochastic, issubclass(cls, LevelSetModule))
        for name, cls in MODULE_CLASSES.items()
    }
    assert tasks == FAMILIES


@pytest.mark.parametrize("name", catalog.list_method_names())
def test_prediction_takes_any_size_and_survives_saving(name, tmp_path):
    module, other = (build_tiny_module(name, seed, data__scale=1).eval() for seed in (0, 1))
    save_weights(module, tmp_path / "weights")
    load_weights(other, tmp_path / "weights")
    for shape in ((37, 70), (5, 9)):
        images = torch.rand(1, 3, *shape)
        probability = module.predict_step(images)
        assert probability.shape == ((1, 1, *shape) if module.task == "segmentation" else (1,))
        assert 0 <= probability.min() <= probability.max() <= 1
        assert torch.equal(other.predict_step(images), probability)


@pytest.mark.parametrize("name", TRAINED_METHODS)
def test_crack_free_batch_gives_every_parameter_a_finite_gradient(name):
    module = build_tiny_module(name)
    loss = module.compute_loss(*create_batch(module, cracked=False))
    loss.backward()
    assert loss.isfinite()
    assert [key for key, p in module.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


@pytest.mark.parametrize("name", TRAINED_METHODS)
def test_loss_halves_on_one_batch(name):
    module = build_tiny_module(name, train__lr=3e-3)
    batch, optimizer, losses = create_batch(module), create_adamw(module), []
    while len(losses) < 8 or np.mean(losses[-4:]) > np.mean(losses[:2]) / 2:
        assert len(losses) < 150, f"the loss went from {losses[0]} to {losses[-1]}"
        optimizer.zero_grad()
        (loss := module.compute_loss(*batch)).backward()
        optimizer.step()
        losses.append(loss.item())


@pytest.mark.parametrize("name", ["crackdiff", "deepcrack", "vit"])
def test_bfloat16_stays_close_and_the_loss_stays_float32(name):
    module = build_tiny_module(name, sampler__head="mask").eval()
    images, targets = create_batch(module)
    expected = module.predict_step(images)
    with torch.autocast("cpu", torch.bfloat16):
        assert (module.predict_step(images) - expected).abs().mean() < 0.02
        assert module.train().compute_loss(images, targets).dtype == torch.float32


@pytest.mark.parametrize("name", ["unet", "deepcrack", "ct-crackseg"])
def test_ignored_pixels_get_no_gradient(name):
    module = build_tiny_module(name)
    _, targets = create_batch(module)
    targets[..., 32:] = -1
    logits = torch.zeros(2, 1, 64, 64, requires_grad=True)
    module.compute_mask_loss(logits, targets).backward()
    assert logits.grad[..., :32].all() and not logits.grad[..., 32:].any()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_full_size_crackdiff_takes_a_training_step(device):
    module = build_module(build_method_config("crackdiff", "paper", {})).to(device)
    before = [parameter.clone() for parameter in module.network.decoders["noise"].head.parameters()]
    module.compute_loss(*(tensor[:1, :, :32, :32].to(device) for tensor in create_batch(module))).backward()
    create_adamw(module).step()
    after = module.network.decoders["noise"].head.parameters()
    assert all(new.isfinite().all() and not torch.equal(old, new) for old, new in zip(before, after, strict=True))


def test_encoder_has_its_own_learning_rate():
    module = build_tiny_module("crackdiff-fast", train__lr=0.01, train__encoder_lr_share=0.1)
    rates = {id(p): group["lr"] for group in create_adamw(module).param_groups for p in group["params"]}
    assert {rates[id(p)] for p in module.network.encoder.parameters()} == {0.001}
    assert {rates[id(p)] for p in module.network.prior.parameters()} == {0.01}


def test_tuff_is_calibrated_on_validation_data_and_saved(labelled, tmp_path):
    module, other = (build_tiny_module("tuff", level_set__otsu_factor="50,1.5", data__scale=1) for _ in range(2))
    module.calibrate(CrackDataModule(labelled).val_dataloader())
    save_weights(module, tmp_path / "weights")
    assert other.settings.otsu_factor == 50
    load_weights(other, tmp_path / "weights")
    assert other.settings == module.settings and other.settings.otsu_factor == 1.5


def test_vit_tuff_keeps_only_pixels_in_crack_windows(monkeypatch):
    module = build_tiny_module("vit-tuff", window__stride=224, data__scale=1).eval()
    images = torch.full((1, 3, 224, 448), 0.8)
    images[..., 100:104, :] = 0.2
    monkeypatch.setattr(module, "predict_patches", lambda patches: torch.tensor([1.0, 0.0]))
    mask = module.predict_step(images)[0, 0] > 0.5
    assert mask[101, :222].all() and not mask[:, 226:].any() and not mask[:90].any()
