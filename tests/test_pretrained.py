"""The model that ships with the package."""

import hashlib
import re
import subprocess
import sys

import numpy as np
import pytest

import crackbench
from crackbench.data.sources.synthetic import generate_pavement
from crackbench.scoring.counts import count_pixels
from crackbench.scoring.segmentation import compute_scores
from crackbench.storage.pretrained import PRETRAINED_DIRECTORY
from experiments.pretrained.staging import derive_patch_mask
from experiments.robustness import CONDITIONS

EXAMPLES = [generate_pavement(np.random.default_rng(seed), (192, 256)) for seed in range(4)]


def test_files_match_their_checksums_and_hold_no_path():
    checksums = dict(line.split()[::-1] for line in (PRETRAINED_DIRECTORY / "SHA256SUMS").read_text().splitlines())
    files = {path.name: path.read_bytes() for path in PRETRAINED_DIRECTORY.iterdir()}
    assert checksums == {
        name: hashlib.sha256(files[name]).hexdigest() for name in ("model.onnx", "weights.safetensors")
    }
    assert sum(map(len, files.values())) < 20e6
    assert not any(re.search(rb"site-packages|/tmp/|/home/", content) for content in files.values())


@pytest.mark.parametrize("condition", CONDITIONS)
def test_cracks_are_found_in_any_light_and_at_any_distance(condition):
    model = crackbench.load()
    maps = [model.predictor.predict_probability(CONDITIONS[condition](photo), mask.shape) for photo, mask in EXAMPLES]
    rows = [count_pixels(values, mask, model.threshold) for values, (_, mask) in zip(maps, EXAMPLES, strict=True)]
    assert compute_scores(np.concatenate(rows))["cliou"] > 0.7


def test_onnx_file_and_weights_are_one_model():
    photo = EXAMPLES[0][0]
    by_torch = crackbench.load(settings={"precision": "float32"}).predict(photo).probability
    np.testing.assert_allclose(crackbench.load().predict(photo).probability, by_torch, atol=0.01)


def test_zoom_replaces_the_search():
    assert crackbench.load().predictor.scale_search
    predictor = crackbench.load(zoom=0.5).predictor
    assert (predictor.scale_search, predictor.scale) == (False, 0.5)


def test_prediction_imports_no_torch():
    code = (
        "import crackbench, numpy, sys; crackbench.load().predict(numpy.zeros((64, 64, 3), 'u1')); print(*sys.modules)"
    )
    assert not {"torch", "lightning", "onnx"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_evaluation_needs_a_dataset(cli):
    status, _, error = cli("evaluate", "pretrained")
    assert status and "dataset=" in error


def test_patch_mask_is_derived_only_for_a_crack_that_crosses_the_patch():
    photo = np.full((227, 227, 3), 180, np.uint8)
    photo[100:112, :120] = 60
    assert derive_patch_mask(photo) is None
    photo[100:112] = 60
    assert np.flatnonzero(derive_patch_mask(photo)[:, 150]).tolist() == list(range(100, 112))
