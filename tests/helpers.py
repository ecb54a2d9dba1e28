import itertools
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import torch
from PIL import Image

from crackbench.config.resolve import build_method_config
from crackbench.config.schema import DataConfig
from crackbench.data.sources import synthetic
from crackbench.data.splits.checks import check_dataset
from crackbench.engine.factory import build_module
from crackbench.engine.weights import save_weights
from crackbench.files import write_json
from crackbench.scoring import counts, segmentation
from crackbench.storage.result import describe_run
from crackbench.storage.run_directory import RunDirectory

QUIET = ("preset=smoke", "wandb.mode=disabled", "precision=float32")
SEEDS = itertools.count()


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def generate_photo(shape=(48, 64)):
    """Return different pixels on every call."""
    return np.random.default_rng(next(SEEDS)).integers(0, 256, (*shape, 3), np.uint8)


def create_crack_mask(shape=(48, 64)):
    """A thick bar, a hairline and a diagonal, with no symmetry."""
    mask = np.zeros(shape, bool)
    mask[8:16, 4:40] = mask[30, 10:60] = True
    mask[np.arange(18, 28), np.arange(44, 54)] = True
    return mask


def write_pair(root, photo_name, mask_name, pixels=None):
    save_image(root / photo_name, generate_photo() if pixels is None else pixels)
    save_image(root / mask_name, create_crack_mask())


def write_pavement_set(root, counts):
    rng = np.random.default_rng(0)
    for split, count in counts.items():
        for number in range(count):
            mask = np.zeros((224, 224), bool)
            while mask[40:-40, 40:-40].sum() < 200:
                pixels, mask = synthetic.generate_pavement(rng, (224, 224))
            clean = np.broadcast_to(np.median(pixels, axis=(0, 1)).astype(np.uint8), (224, 226, 3))
            save_image(root / split / "images" / f"{split}{number}.png", np.hstack([pixels, clean]))
            save_image(root / split / "masks" / f"{split}{number}.png", np.pad(mask, ((0, 0), (0, 226))))
    return root


def check_directory(root, **settings):
    return check_dataset(str(root), DataConfig(**settings))


def list_pairs(report):
    return {sample.image: sample.mask for sample in report.manifest.samples}


def list_problem_kinds(report):
    return sorted(problem.kind for problem in report.problems)


def build_tiny_config(method, **settings):
    """`a__b=1` sets the key `a.b`."""
    return build_method_config(method, "smoke", {key.replace("__", "."): str(value) for key, value in settings.items()})


def write_finished_run(path, data, method, **settings):
    """Write a run whose real network has its initial weights, so that a test needs no training."""
    config, manifest, run = build_tiny_config(method, **settings), check_directory(data).manifest, RunDirectory(path)
    with run.lock():
        run.prepare(config, manifest)
    torch.manual_seed(0)
    untrained = build_module(config).eval()
    save_weights(untrained, run.weights)
    pixels = synthetic.generate_pavement(np.random.default_rng(0), (64, 64))[0]
    middle = np.median(replace(untrained.create_predictor(), scale=1).predict_probability(pixels))
    calibration = {"status": "done", "threshold": middle.item(), "sampler": {"steps": 1, "runs": 1}}
    write_json(run.result_file, describe_run(config, manifest).to_json() | calibration)
    return path


def write_scored_run(path, manifest, miss, validation=0.5, **changes):
    """A run whose predictions miss this many rows of each mask."""
    config, run, truth = replace(build_tiny_config("unet"), **changes), RunDirectory(path), np.ones((20, 20), bool)
    names = [sample.image for sample in manifest.split("test")]
    rows = np.concatenate(
        [counts.count_pixels(np.indices(truth.shape)[0] >= miss + n, truth, 0.5) for n in range(len(names))]
    )
    with run.lock():
        run.prepare(config, manifest)
    run.save_counts(names, rows)
    scores = {
        "metrics": segmentation.compute_test_scores(rows),
        "threshold": 0.5,
        "seconds_per_image": 0.1,
        "notes": [],
    }
    training = {"status": "done", "validation": {"f1": validation}, "train_samples": 8, "hardware": "a CPU"}
    write_json(run.result_file, describe_run(config, manifest).to_json() | scores | training)
    return scores["metrics"]["f1"]


def build_command(*arguments):
    return [sys.executable, "-m", "crackbench", *map(str, arguments)]


def wait_until(condition, process, timeout=240):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)
    return found


def list_marked_processes(mark):
    """Return the live processes whose environment has MARK=`mark`."""
    everyone = psutil.process_iter(["environ", "cmdline", "status"])
    return [p for p in everyone if (p.info["environ"] or {}).get("MARK") == str(mark) and p.info["status"] != "zombie"]


def find_worker(mark, **variables):
    ours = (p for p in list_marked_processes(mark) if "crackbench.engine.worker" in (p.info["cmdline"] or []))
    return next((p for p in ours if all(p.info["environ"].get(key) == value for key, value in variables.items())), None)


def list_surviving_processes(mark):
    return psutil.wait_procs(list_marked_processes(mark), timeout=20)[1] and list_marked_processes(mark)
