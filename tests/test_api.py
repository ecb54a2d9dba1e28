"""The public classes, used as a Lightning tutorial would use them."""

import copy
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.callbacks import EMAWeightAveraging, ModelCheckpoint
from lightning.pytorch.tuner import Tuner
from module_helpers import create_batch, create_quiet_trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import crackbench

IMPORT_SCRIPT = """
import os, sys, warnings, PIL.Image
get_state = lambda: (dict(os.environ), list(warnings.filters), PIL.Image.MAX_IMAGE_PIXELS, set(PIL.Image.OPEN))
before = get_state()
import crackbench
assert get_state() == before and not {"torch", "numpy"} & set(sys.modules)
import crackbench.data.decoding.images
assert PIL.Image.MAX_IMAGE_PIXELS == before[2]
"""
MODULES = {
    "segmenter": lambda: crackbench.Segmenter("unet", model_size="tiny"),
    "crackdiff": lambda: crackbench.CrackDiff(model_size="tiny"),
    "classifier": lambda: crackbench.PatchClassifier("vit", model_size="tiny"),
    "vit-tuff": lambda: crackbench.VitTuff(model_size="tiny"),
}


@pytest.fixture
def loader():
    return DataLoader(TensorDataset(*create_batch(size=4)), batch_size=2)


def create_network():
    return nn.Conv2d(3, 1, 3, padding=1)


def test_import_is_lazy_and_changes_no_global_state():
    subprocess.run([sys.executable, "-c", IMPORT_SCRIPT], check=True)
    assert all(hasattr(crackbench, name) for name in crackbench.__all__)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_documented_python_runs(page, labelled, tmp_path, monkeypatch):
    """The dataset and the step count are replaced by small ones."""
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / page).read_text("utf-8"), re.DOTALL)
    source = re.sub(r"max_steps=\d+", "max_steps=2", "\n".join(blocks)).replace('"deepcrack"', repr(str(labelled)))
    exec(source, variables := {})
    assert 0 <= variables["scores"][0]["test/f1"] <= 1


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", MODULES)
def test_fit_test_predict_and_reload(name, device, labelled, tmp_path):
    module, data = (
        MODULES[name](),
        crackbench.CrackDataModule(labelled, crop_size=32, batch_size=4, scale=0.25, limit=2),
    )
    checkpoint = ModelCheckpoint(tmp_path, monitor="val/f1", mode="max")
    trainer = create_quiet_trainer(
        accelerator=device,
        max_steps=2,
        precision="bf16-mixed",
        gradient_clip_val=1,
        callbacks=[checkpoint],
        enable_checkpointing=True,
    )
    assert (module.threshold, module.scale) == (0.5, 1)
    module.threshold = 0.3
    trainer.fit(module, data)
    (scores,) = trainer.test(module, data, ckpt_path="best", verbose=False)
    assert scores["test/images"] == len(data.get_dataset("test")) and 0 <= scores["test/f1"] <= 1

    restored = type(module).load_from_checkpoint(checkpoint.best_model_path, weights_only=True)
    assert (restored.threshold, restored.scale) == (0.3, 0.25)
    assert crackbench.CrackDataModule.load_from_checkpoint(checkpoint.best_model_path).config.data == data.config.data
    torch.testing.assert_close(trainer.predict(restored, data), trainer.predict(module, data))


@pytest.mark.parametrize("precision", ["32-true", "64-true", "bf16-true"])
@pytest.mark.parametrize("name", ["segmenter", "crackdiff", "classifier"])
def test_plain_loaders_work_in_any_precision(name, precision, loader):
    module, trainer = (
        MODULES[name](),
        create_quiet_trainer(max_epochs=1, precision=precision, accumulate_grad_batches=2),
    )
    trainer.fit(module, loader, loader)
    assert trainer.global_step == 1 and trainer.callback_metrics["val/images"] == 4
    (probabilities,) = trainer.predict(module, DataLoader(create_batch()[0], batch_size=2))
    assert len(probabilities) == 2 and 0 <= probabilities.min() <= probabilities.max() <= 1


def test_trainer_clips_gradients_of_a_users_network_loss_and_optimizer(loader):
    module = crackbench.Segmenter(
        create_network(),
        loss=lambda logits, masks: 1000 * (logits - masks).square().mean(),
        optimizer=lambda parameters: torch.optim.SGD(parameters, lr=1),
    )
    before = nn.utils.parameters_to_vector(module.parameters())
    create_quiet_trainer(max_steps=1, gradient_clip_val=0.01).fit(module, loader)
    assert torch.dist(before, nn.utils.parameters_to_vector(module.parameters())).item() == pytest.approx(0.01, 1e-3)


def test_checkpoint_holds_data_alone_and_names_what_to_pass_again(loader, tmp_path):
    module, path = crackbench.Segmenter(create_network(), loss=nn.BCEWithLogitsLoss(), lr=0.02), tmp_path / "a.ckpt"
    (trainer := create_quiet_trainer(max_steps=1)).fit(module, loader)
    trainer.save_checkpoint(path)
    assert torch.load(path, weights_only=True)["hyper_parameters"]["lr"] == 0.02
    with pytest.raises(crackbench.UserError, match="network="):
        crackbench.Segmenter.load_from_checkpoint(path)
    restored, (images, masks) = (
        crackbench.Segmenter.load_from_checkpoint(path, network=create_network()),
        create_batch(),
    )
    assert torch.equal(restored(images), module(images))
    with pytest.raises(crackbench.UserError, match="loss="):
        restored.compute_loss(images, masks)


def test_checkpoint_cannot_name_a_file_to_execute(tmp_path):
    (tmp_path / "code.py").write_text("raise SystemExit")
    reference = f"{tmp_path / 'code.py'}:Net"
    for options in ({"network": reference}, {"network_options": {"name": reference}}, {"loss": reference}):
        with pytest.raises(crackbench.UserError):
            crackbench.CrackDiff(model_size="tiny", **options)


def test_training_leaves_the_global_generator_alone(loader):
    module = crackbench.CrackDiff(model_size="tiny", network_options={"dropout": 0.0})
    torch.manual_seed(5)
    state = torch.get_rng_state()
    create_quiet_trainer(max_steps=2).fit(module, DataLoader(loader.dataset, 2, generator=torch.Generator()))
    assert torch.equal(torch.get_rng_state(), state)


def test_fine_tuned_module_is_not_tested_on_its_training_photos(labelled, tmp_path):
    module, trainer = crackbench.Segmenter(create_network()), create_quiet_trainer(max_steps=1)
    trainer.fit(module, crackbench.CrackDataModule(labelled, crop_size=32))
    trainer.save_checkpoint(tmp_path / "a.ckpt")
    for source, target in (("train", "test"), ("test", "test"), ("val", "train"), ("val", "val")):
        shutil.copytree(labelled / source, tmp_path / "other" / target, dirs_exist_ok=True)
    restored = crackbench.Segmenter.load_from_checkpoint(tmp_path / "a.ckpt", network=create_network())
    assert trainer.test(restored, crackbench.CrackDataModule(tmp_path / "other"), verbose=False)[0]["test/images"] == 5


def test_tuner_weight_averaging_and_copies_work(labelled, tmp_path):
    module, data = MODULES["crackdiff"](), crackbench.CrackDataModule(labelled, crop_size=16, scale=0.1, batch_size=2)
    trainer = create_quiet_trainer(max_epochs=4, default_root_dir=tmp_path)
    Tuner(trainer).lr_find(module, datamodule=data, num_training=15, early_stop_threshold=None)
    assert module.hparams.lr != MODULES["crackdiff"]().hparams.lr
    create_quiet_trainer(max_steps=2, callbacks=[EMAWeightAveraging()]).fit(module, data)
    images, module = create_batch()[0], module.eval()
    for duplicate in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert torch.equal(duplicate(images), module(images))


def test_compiled_module_fits_and_predicts(loader):
    module, trainer = (
        torch.compile(crackbench.Segmenter(create_network()), backend="eager"),
        create_quiet_trainer(max_epochs=1),
    )
    trainer.fit(module, loader, loader)
    assert trainer.callback_metrics["val/images"] == len(torch.cat(trainer.predict(module, loader))) == 4


def test_data_module_feeds_any_lightning_module(labelled):
    class Plain(LightningModule):
        def __init__(self):
            super().__init__()
            self.network = create_network()

        def training_step(self, batch, batch_idx):
            images, masks = batch
            return nn.functional.binary_cross_entropy_with_logits(self.network(images), masks)

        def validation_step(self, batch, batch_idx):
            self.log("loss", self.training_step(batch, batch_idx))

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    (trainer := create_quiet_trainer(max_epochs=1)).fit(Plain(), crackbench.CrackDataModule(labelled, crop_size=32))
    assert trainer.callback_metrics["loss"] > 0


def test_calibration_sets_the_threshold(loader):
    network = nn.Conv2d(3, 1, 1)
    network.weight.data.fill_(-1), network.bias.data.fill_(-1)  # Cracks score about 0.15, and pavement 0.04.
    (module := crackbench.Segmenter(network)).calibrate(loader)
    assert module.threshold < 0.2 and create_quiet_trainer().test(module, loader, verbose=False)[0]["test/f1"] > 0.9
