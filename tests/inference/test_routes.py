"""Evaluation, surveys and ONNX Runtime share one Predictor."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import write_finished_run
from hypothesis import given
from hypothesis import strategies as st

import crackbench
from crackbench.data.datasets import MaskDataset, convert_to_tensor
from crackbench.engine.loading import load_module
from crackbench.engine.onnx_resizing import build_input_resizer
from crackbench.inference.predictor import Predictor
from crackbench.storage.run_directory import RunDirectory

ONNX_SCRIPT = """
import sys, crackbench, numpy
numpy.save(sys.argv[3], crackbench.load(sys.argv[1]).predict(sys.argv[2]).probability)
assert not {"torch", "lightning"} & set(sys.modules)
"""


def test_test_image_gets_the_same_mask_by_all_three_routes(labelled, tmp_path, cli):
    settings = {"data__size": 96, "network__widths": "8,8", "precision": "float32"}
    run = RunDirectory(write_finished_run(tmp_path / "run", labelled, "unet", **settings))
    dataset = MaskDataset(run.read_manifest(), run.read_config(), "test")
    path, images = labelled / dataset.names[0], dataset[0][0][None]
    expected = load_module(run).predict_step(images)[0, 0].numpy()
    threshold = run.read_result().threshold
    assert 0 < (expected > threshold).mean() < 1

    survey = crackbench.load(run.path).predict(path)
    np.testing.assert_array_equal(survey.mask, expected > np.float32(threshold))

    assert cli("export", run.path, "--out", tmp_path / "model.onnx")[0] == 0
    subprocess.run([sys.executable, "-c", ONNX_SCRIPT, tmp_path / "model.onnx", path, tmp_path / "map.npy"], check=True)
    np.testing.assert_allclose(np.load(tmp_path / "map.npy"), expected, atol=1e-5)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    np.testing.assert_allclose(session.run(None, {"photo": images.numpy()})[0][0, 0], expected, atol=2e-3)
    assert json.loads(session.get_modelmeta().custom_metadata_map["threshold"]) == threshold


def test_photo_larger_than_the_dataset_is_scaled_instead_of_stretched(labelled, tmp_path):
    predictor = crackbench.load(write_finished_run(tmp_path, labelled, "unet", data__size=96)).predictor
    assert predictor.compute_input_shape((224, 450)) == (96, 96)
    assert predictor.compute_input_shape((2240, 4500)) == (677, 1361)


@cache
def create_resizer(scale, input_size):
    predictor = Predictor(None, scale=scale, input_size=input_size, stretch_range=(16, 100))
    return predictor, onnxruntime.InferenceSession(build_input_resizer(predictor).SerializeToString())


@given(st.integers(8, 120), st.integers(8, 120), st.sampled_from([0.21, 0.5, 1, 1.6]), st.sampled_from([None, 32]))
def test_exported_resizing_matches_the_predictor(height, width, scale, input_size):
    predictor, session = create_resizer(scale, input_size)
    photo = np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)
    resized = torch.from_numpy(session.run(None, {"photo": convert_to_tensor(photo)[None].numpy()})[0][0])
    torch.testing.assert_close(resized, convert_to_tensor(predictor.resize_input(photo)), atol=1.01 / 255, rtol=0)


def test_nothing_is_predicted_where_a_photo_has_no_data(labelled, tmp_path):
    photo = np.full((40, 60, 4), 200, np.uint8)
    photo[:, 30:] = 0
    prediction = crackbench.load(write_finished_run(tmp_path, labelled, "unet"), threshold=0).predict(photo)
    assert prediction.mask[:, :30].all() and not prediction.mask[:, 30:].any()


def test_file_that_is_not_an_export_is_refused(tmp_path):
    (tmp_path / "model.onnx").write_text("text")
    with pytest.raises(crackbench.UserError, match="crackbench export"):
        crackbench.load(tmp_path / "model.onnx")
