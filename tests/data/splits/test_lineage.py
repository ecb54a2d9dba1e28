import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from split_helpers import draw_photo, list_seeds, load_manifest, write_photos, write_sample

from crackbench.benchmark.warm_start import read_lineage
from crackbench.config.schema import DataConfig
from crackbench.data.manifest import Manifest
from crackbench.data.splits import checks, lineage
from crackbench.errors import UserError
from crackbench.storage.run_directory import RunDirectory
from crackbench.storage.upgrade import upgrade_run

V1_DIRECTORY = Path(__file__).parents[2] / "runs-format-1/0.1.0"


def reload_manifest(manifest):
    return Manifest.from_json(json.loads(json.dumps(manifest.to_json())))


def convert_to_v1(manifest):
    """Return the manifest as it is read from a `split.json` of format 1."""
    template, stored = json.loads((V1_DIRECTORY / "split.json").read_text()), manifest.to_json()
    stored["samples"] = [{key: sample[key] for key in template["samples"][0]} for sample in stored["samples"]]
    return Manifest.from_json(upgrade_run("split.json", {key: stored[key] for key in template}, 1))


def write_copies(root, seeds):
    return write_photos(root, seeds, "DSC_{:04}.jpg", np.rot90)


@pytest.fixture
def seen(tmp_path):
    return reload_manifest(load_manifest(write_photos(tmp_path / "seen", range(10))))


def test_copies_of_a_deleted_ancestors_photos_are_not_scored(seen, tmp_path):
    descendant = seen
    for first_seed in (100, 200):
        shutil.rmtree(descendant.root)
        manifest = load_manifest(write_photos(tmp_path / str(first_seed), range(first_seed, first_seed + 5)))
        descendant = reload_manifest(lineage.inherit_splits(manifest, descendant))
        assert descendant.fingerprint == manifest.fingerprint
    copies = load_manifest(write_copies(tmp_path / "copies", range(10)))
    assert list_seeds(lineage.select_unseen_samples(copies, descendant), "test") == list_seeds(seen, "test")


def test_sibling_crops_are_not_scored_but_reused_names_are(tmp_path):
    for seed in range(10):
        write_sample(tmp_path / "seen", f"IMG_{seed:04}_0_0.png", draw_photo(seed))
        write_sample(tmp_path / "siblings", f"IMG_{seed:04}_0_64.png", draw_photo(100 + seed))
        write_sample(tmp_path / "unrelated", f"IMG_{seed:04}_0_0.png", draw_photo(200 + seed))
    seen, siblings, unrelated = (load_manifest(tmp_path / name) for name in ("seen", "siblings", "unrelated"))
    for stored in (seen, convert_to_v1(seen)):
        scored = lineage.select_unseen_samples(siblings, stored).samples
        assert [sample.photo for sample in scored] == [sample.photo for sample in seen.split("test")]
        assert len(lineage.select_unseen_samples(unrelated, stored).samples) == 10


def test_dataset_with_only_learned_photos_is_refused(seen, tmp_path):
    copies = load_manifest(write_copies(tmp_path / "copies", list_seeds(seen, "train")))
    with pytest.raises(UserError, match="no test image"):
        lineage.select_unseen_samples(copies, seen)
    with pytest.raises(UserError, match=r"train\.start_from"):
        lineage.inherit_splits(copies, seen)


@pytest.mark.parametrize("split_seed", range(4))
def test_warm_start_holds_out_only_permitted_photos(seen, tmp_path, split_seed):
    root = write_copies(tmp_path / "copies", [*list_seeds(seen, "train", "val"), 50, 51])
    manifest = lineage.inherit_splits(load_manifest(root, split_seed=split_seed), seen)
    assert len(manifest.samples) == 10 and all(manifest.count_by_split().values())
    assert set(list_seeds(manifest, "test")) <= {50, 51}
    assert set(list_seeds(seen, "train")) <= set(list_seeds(manifest, "train"))


def test_learned_photos_leave_given_splits(seen, tmp_path):
    trained, validated = list_seeds(seen, "train"), list_seeds(seen, "val")
    given = {"train": [50], "val": [trained[0], validated[0]], "test": [trained[1], validated[1], 51]}
    for split, seeds in given.items():
        write_copies(tmp_path / "given" / split, seeds)
    manifest = load_manifest(tmp_path / "given")
    result = lineage.exclude_learned(manifest, seen.list_learned_signatures())
    assert [list_seeds(result, split) for split in given] == [[50], [validated[0]], [51]]
    assert result == lineage.inherit_splits(manifest, seen)
    assert lineage.exclude_learned(seen, seen.list_learned_signatures()).samples == seen.samples


def test_stored_test_split_survives_added_photos_but_not_changed_ones(seen):
    root = write_photos(Path(seen.root), range(10, 20))
    assert lineage.restore_test_split(load_manifest(root), seen).fingerprint == seen.fingerprint
    write_sample(root, Path(seen.split("test")[0].image).name, draw_photo(99))
    with pytest.raises(UserError, match="has changed or is missing"):
        lineage.restore_test_split(load_manifest(root), seen)


def test_v1_run_excludes_copies_while_its_photos_exist(seen, tmp_path):
    stored, copies = convert_to_v1(seen), load_manifest(write_copies(tmp_path / "copies", range(10)))
    assert list_seeds(lineage.select_unseen_samples(copies, stored), "test") == list_seeds(seen, "test")
    moved = load_manifest(Path(seen.root).rename(tmp_path / "moved"))
    assert list_seeds(lineage.select_unseen_samples(moved, stored), "test") == list_seeds(seen, "test")


def test_v1_run_excludes_what_its_existing_ancestors_learned(seen, tmp_path):
    others = [load_manifest(write_photos(tmp_path / str(seed), range(seed, seed + 5))) for seed in (100, 200)]
    for index, manifest in enumerate([seen, *others]):
        path = shutil.copytree(V1_DIRECTORY, tmp_path / f"run{index}")
        (path / "split.json").write_text(json.dumps(convert_to_v1(manifest).to_json()))
        config = yaml.safe_load((path / "config.yaml").read_text())
        config["train"]["start_from"] = str(tmp_path / f"run{(index - 1) % 3}")  # The cycle must end.
        (path / "config.yaml").write_text(yaml.safe_dump(config))
    copies = load_manifest(write_copies(tmp_path / "copies", range(10)))
    scored = lineage.select_unseen_samples(copies, read_lineage(RunDirectory(path), copies))
    assert list_seeds(scored, "test") == list_seeds(seen, "test")
    shutil.rmtree(tmp_path / "run0")
    assert len(lineage.select_unseen_samples(copies, read_lineage(RunDirectory(path), copies)).samples) == 10


def test_v1_split_with_a_leak_is_recognized_and_the_leak_is_not_scored(tmp_path):
    for split, seeds in {"train": range(3), "val": [3], "test": [4]}.items():
        write_photos(tmp_path / split, seeds)
    found = load_manifest(write_copies(tmp_path / "test", [0]).parent)
    stored = convert_to_v1(replace(found, samples=found.samples + found.excluded))
    assert stored.fingerprint != found.fingerprint and lineage.contains_samples(found, stored)
    assert list_seeds(lineage.restore_test_split(found, stored), "test") == [4]


def test_contains_samples_ignores_assignment_but_not_changed_data(seen):
    root, limit = Path(seen.root), DataConfig(limit=1)
    limited = checks.apply_sample_limit(seen, limit)
    reassigned = load_manifest(root, split_seed=1)
    for stored in (seen, convert_to_v1(seen), limited, convert_to_v1(limited)):
        assert lineage.contains_samples(reassigned, stored)
        assert lineage.contains_samples(checks.apply_sample_limit(reassigned, limit), stored)
    extended = load_manifest(write_photos(root, [10]))
    assert not any(lineage.contains_samples(extended, stored) for stored in (seen, convert_to_v1(seen), limited))
    write_sample(root, Path(limited.samples[0].image).name, draw_photo(99))
    assert not lineage.contains_samples(load_manifest(root), convert_to_v1(limited))


def test_v1_manifest_keeps_its_fingerprint():
    stored, result = (json.loads((V1_DIRECTORY / name).read_text()) for name in ("split.json", "result.json"))
    assert Manifest.from_json(upgrade_run("split.json", stored, 1)).fingerprint == result["data"]["fingerprint"]
