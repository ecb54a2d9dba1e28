import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pillow_heif
import pytest
import torch
from helpers import save_image, write_finished_run
from PIL import ExifTags, Image
from survey_helpers import read_pixels, read_rows

import crackbench
from crackbench.config import catalog
from crackbench.data.datasets import MaskDataset, convert_to_tensor
from crackbench.data.sources import synthetic
from crackbench.engine.loading import load_module
from crackbench.storage.pretrained import PRETRAINED_DIRECTORY
from crackbench.storage.run_directory import RunDirectory
from crackbench.survey.measure import measure_surface


def draw_pavement(seed=0, shape=(90, 130)):
    return synthetic.generate_pavement(np.random.default_rng(seed), shape)[0]


@pytest.fixture(scope="module")
def run(labelled, tmp_path_factory):
    return write_finished_run(tmp_path_factory.mktemp("run"), labelled, "crackdiff-fast", data__scale=0.6)


@pytest.mark.parametrize("name", catalog.list_method_names())
def test_every_method_predicts_a_photo_at_its_own_size(name, labelled, tmp_path):
    prediction = crackbench.load(write_finished_run(tmp_path, labelled, name)).predict(draw_pavement(shape=(71, 250)))
    assert prediction.mask.shape == prediction.probability.shape == (71, 250) and prediction.mask.dtype == bool


def test_prediction_matches_evaluation(run):
    directory = RunDirectory(run)
    config, manifest = directory.read_config(), directory.read_manifest()
    scored = load_module(directory).predict_step(MaskDataset(manifest, config, "test")[0][0][None])[0, 0].numpy()
    prediction = crackbench.load(run).predict(manifest.get_path(manifest.split("test")[0].image)).probability
    np.testing.assert_allclose(prediction, scored, atol=1e-6)


def test_run_on_square_images_resizes_by_its_median_factor(labelled, tmp_path):
    model = crackbench.load(write_finished_run(tmp_path, labelled, "unet", data__size=64), zoom=2)
    assert (model.scale, model.predictor.tile_size) == (
        pytest.approx(2 * 64 / (224 * 450) ** 0.5, abs=1e-3),
        64,
    )


def test_photo_encoding_does_not_change_the_prediction(run, tmp_path, cli):
    grey, exif = draw_pavement()[..., 1], Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    forms = {
        "plain.png": np.dstack([grey] * 3),
        "grey.bmp": grey,
        "deep.tif": grey.astype(np.uint16) * 257,
        "alpha.png": np.dstack([grey] * 3 + [np.full_like(grey, 255)]),
    }
    for name, values in forms.items():
        save_image(tmp_path / "in" / name, values)
    save_image(tmp_path / "in/turned.png", np.rot90(grey).copy(), exif=exif)
    pillow_heif.register_heif_opener()
    save_image(tmp_path / "in/phone.HEIC", np.dstack([grey] * 3), quality=-1, chroma=444)
    assert cli("predict", run, tmp_path / "in", "--out", tmp_path / "out", "--probabilities", "--disagreement")[0] == 0
    maps = {path.stem: read_pixels(path).astype(int) for path in (tmp_path / "out/probabilities").iterdir()}
    assert len(maps) == 6 and all(np.abs(values - maps["plain"]).max() <= 2 for values in maps.values())
    assert read_pixels(tmp_path / "out/disagreement/turned.png").shape == grey.shape
    model = crackbench.load(run)
    for values in (*forms.values(), grey / 255, Image.open(tmp_path / "in/turned.png")):
        assert np.abs(255 * model.predict(values).probability - maps["plain"]).max() <= 0.51


def test_classifier_survey_has_no_measurements(labelled, tmp_path, cli):
    photo = save_image(tmp_path / "a.png", draw_pavement(shape=(230, 240)))
    assert (
        cli("predict", write_finished_run(tmp_path / "run", labelled, "cnn"), photo, "--out", tmp_path / "out")[0] == 0
    )
    (row,) = read_rows(tmp_path / "out/photos.csv")
    assert (row["cracks"], row["unit"]) == ("", "") and row["cracked_share"]


@pytest.mark.parametrize("name", ["crackdiff-fast", "cnn", "pspnet", "deepcrack", "mfpanet"])
def test_onnx_export_matches_predict(name, run, labelled, tmp_path, cli):
    run = run if name == "crackdiff-fast" else write_finished_run(tmp_path / "run", labelled, name)
    status, _, error = cli("export", run, "--out", tmp_path / "onnx/model.onnx")
    assert status == 0, error
    (path,) = (tmp_path / "onnx").iterdir()
    session, model = onnxruntime.InferenceSession(path), crackbench.load(run, settings={"precision": "float32"})
    for shape in ((224, 224),) if name == "cnn" else ((97, 203), (300, 45)):
        (output,) = session.run(None, {"photo": convert_to_tensor(draw_pavement(shape=shape))[None].numpy()})
        assert np.abs(output - model.predict(draw_pavement(shape=shape)).probability).max() < 0.01
    assert "--overwrite" in cli("export", run, "--out", path)[2]


@pytest.mark.parametrize("name", ["tuff", "crackdiff"])
def test_export_refuses_unsupported_methods(name, labelled, tmp_path, cli):
    assert (
        "cannot be exported"
        in cli("export", write_finished_run(tmp_path, labelled, name), "--out", tmp_path / "m.onnx")[2]
    )


def test_manual_commands_run_as_written(labelled, tmp_path, cli, monkeypatch):
    """The network is tiny, and trains just enough to find cracks. The ONNX export has its own test."""
    manual = (Path(__file__).parents[2] / "docs/surveys.md").read_text()
    shutil.copytree(labelled, tmp_path / "labelled")
    for seed in range(12):
        save_image(tmp_path / f"photos/IMG_{seed:04}.jpg", draw_pavement(seed, (160, 200)))
    monkeypatch.chdir(tmp_path)
    commands = [shlex.split(line, comments=True)[1:] for line in re.findall(r"^crackbench (?!export).*", manual, re.M)]
    assert len(commands) >= 5
    for command in commands:
        smoke = ["preset=smoke", "wandb.mode=disabled"] if command[0] == "train" else []
        smoke += ["train.samples=800"] if "dataset=labelled" in command else []
        if "dataset=survey/labelme" in command:  # The user has checked all drafts but two.
            for path in sorted(Path("survey/labelme").glob("*.json"))[2:]:
                path.write_text(json.dumps(json.loads(path.read_text()) | {"flags": {}}))
        status, output, error = cli(*command, *smoke)
        assert status == 0, (command, output, error)
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    surface = measure_surface(names["prediction"].mask, names["prediction"].probability)
    assert surface.mask.any() and np.array_equal(surface.mask * 255, read_pixels("survey/masks/IMG_0001.png"))
    first, second = (RunDirectory(tmp_path / "runs" / name) for name in ("mine", "mine-2"))
    assert "started from mine" in second.read_result().notes
    assert "model-labelled" in str(second.read_manifest().notes)
    start, end = (load_module(run).network.prior.smooth.weight for run in (first, second))
    assert torch.dist(start, end) < 0.1
    assert torch.equal(start, end) == ("kept the parent's weights" in second.read_result().notes)


def test_export_applies_settings(stub_run, tmp_path, cli):
    status, _, error = cli("export", stub_run, "--out", tmp_path / "model.onnx", "--set", "unknown.key=1")
    assert status == 1 and "unknown.key" in error


def test_first_path_is_the_run_only_if_it_may_be_one(stub_run, tmp_path, cli, monkeypatch):
    requests = []
    monkeypatch.setattr("crackbench.survey.predict.run_survey", lambda request: requests.append(request))
    photo, out = save_image(tmp_path / "photos/a.png", draw_pavement()), ("--out", tmp_path / "out")
    for arguments, run, inputs in (
        ((photo, *out), PRETRAINED_DIRECTORY, [photo]),
        ((photo.parent, photo, *out), PRETRAINED_DIRECTORY, [photo.parent, photo]),
        (("pretrained", photo, *out), PRETRAINED_DIRECTORY, [photo]),
        ((stub_run, *out, photo), stub_run, [photo]),
        (("runs/misspelt", photo, *out), Path("runs/misspelt"), [photo]),
    ):
        assert cli("predict", *arguments)[0] == 0
        assert (requests[-1].model.run, requests[-1].input_paths) == (run, inputs)
    assert "Give the photos after it" in cli("predict", stub_run, *out)[2]


def test_pretrained_survey_imports_no_training_library(tmp_path):
    photo = save_image(tmp_path / "a.png", draw_pavement(shape=(200, 260)))
    script = "import sys; from crackbench.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "predict", photo, "--out", tmp_path / "out"]
    modules = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert "onnxruntime" in modules and not {"torch", "lightning", "onnx", "scipy", "rasterio", "rich"} & set(modules)
    assert read_rows(tmp_path / "out/totals.csv")[0].items() >= {"run": "pretrained", "photos": "1"}.items()
