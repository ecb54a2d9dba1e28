import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from split_helpers import check_directory, write_photos

from crackbench.config.schema import DataConfig
from crackbench.data.formats.layouts import discover_layout
from crackbench.data.splits import cache, inspection


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    return write_photos(tmp_path / "data", range(5))


@pytest.fixture
def decoded_names(monkeypatch):
    names, decode_photo = [], inspection.decode_photo
    monkeypatch.setattr(inspection, "decode_photo", lambda path: names.append(path.name) or decode_photo(path))
    return names


def test_only_changed_samples_are_decoded_again(root, decoded_names):
    files, expected = sorted(root.rglob("*")), check_directory(root)
    decoded_names.clear()
    assert (check_directory(root), decoded_names, sorted(root.rglob("*"))) == (expected, [], files)
    os.utime(root / "masks/IMG_0001.png", (1, 1))
    write_photos(root, [7], "IMG_0003.png")
    assert check_directory(root).manifest.fingerprint != expected.manifest.fingerprint
    assert sorted(decoded_names) == ["IMG_0001.png", "IMG_0003.png"]


def test_settings_and_code_version_are_part_of_the_key(root, decoded_names, monkeypatch):
    check_directory(root)
    check_directory(root, crack_value="255")
    monkeypatch.setattr(cache, "get_code_version", lambda: "other")
    check_directory(root)
    assert len(decoded_names) == 15


def test_mask_metadata_survives_the_cache(root):
    samples = discover_layout(root).samples
    first, second = (inspection.inspect_samples(root, samples, DataConfig())[0].mask for _ in range(2))
    assert all(getattr(first, name) == getattr(second, name) for name in inspection.MASK_METADATA)


def test_damaged_cache_is_rebuilt(root, decoded_names):
    expected = check_directory(root)
    (path,) = (root.parent / "cache").rglob("*.gz")
    content = path.read_bytes()
    for damaged in (b"", content[:-20], content.replace(b'"height":64', b'"height":65')):
        path.write_bytes(damaged)
        assert check_directory(root) == expected
    assert check_directory(root) == expected and len(decoded_names) == 20


def test_unwritable_cache_directory_is_ignored(root):
    (root.parent / "cache").touch()
    assert check_directory(root).manifest.count_by_split() == {"train": 3, "val": 1, "test": 1}


def test_concurrent_checks_agree(root):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(check_directory, [root] * 4)) == [check_directory(root)] * 4


def test_oldest_cache_files_are_deleted(root, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_FILES", 1)
    check_directory(root)
    check_directory(root, crack_value="255")
    assert len(list((root.parent / "cache").rglob("*.gz"))) == 1
