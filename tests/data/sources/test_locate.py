import pytest
from PIL import Image

from crackbench.data.sources.locate import locate_dataset
from crackbench.errors import UserError


def write_image(path, size=(64, 48)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size).save(path)


@pytest.mark.parametrize(
    ("path", "size", "expected"),
    [
        ("CFD/images/042.jpg", (480, 320), "cfd"),
        ("CFD/images/042.jpg", (640, 480), None),
        ("DeepCrack/train_img/11142-1.jpg", (544, 384), "deepcrack"),
        ("DeepCrack/train_img/2024-05-01-a.jpg", (544, 384), None),
        ("SDNET2018/D/CD/7002-48.jpg", (256, 256), "sdnet2018"),
        ("SDNET2018/D/CD/bridge-north-1.jpg", (256, 256), None),
    ],
)
def test_directory_name_alone_does_not_apply_the_rules_of_a_published_set(tmp_path, path, size, expected):
    write_image(tmp_path / path, size)
    _, spec = locate_dataset(str(tmp_path / path.partition("/")[0]))
    assert (spec and spec.name) == expected


def test_name_of_both_a_published_set_and_a_local_directory_is_refused(tmp_path, monkeypatch):
    for root in ("cracktree", "home/cracktree"):
        write_image(tmp_path / root / "images/a.jpg")
    monkeypatch.setenv("CRACKBENCH_DATA", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=r"Write \./cracktree"):
        locate_dataset("cracktree")
    assert locate_dataset("./cracktree")[0] == tmp_path / "cracktree"
    assert locate_dataset("cracktree", "home")[0] == tmp_path / "home/cracktree"
    monkeypatch.chdir(tmp_path / "home")
    assert locate_dataset("cracktree")[0] == tmp_path / "home/cracktree"
