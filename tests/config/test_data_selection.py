import pytest

from crackbench.config.resolve import resolve_request
from crackbench.config.settings import parse_arguments
from crackbench.errors import UserError


def resolve_configs(*arguments, gpu_count=0):
    return resolve_request(parse_arguments(["method=unet", *arguments]), lambda: gpu_count).configs


def test_datasets_and_folds_multiply_the_runs_and_later_settings_win():
    configs = resolve_configs("dataset=drawn", "data.num_folds=9", "datasets=[cfd, a+b,cfd]", "num_folds=2")
    assert [(c.dataset, c.data.fold) for c in configs] == [("cfd", 0), ("cfd", 1), ("a+b", 0), ("a+b", 1)]
    assert [c.data.fold for c in resolve_configs("num_folds=3", "data.fold=2")] == [2]


def test_directory_with_a_comma_is_one_dataset(tmp_path):
    (directory := tmp_path / "north, 2024").mkdir()
    assert [config.dataset for config in resolve_configs(f"dataset={directory}")] == [str(directory)]


def test_several_datasets_share_one_default_preset():
    assert {config.preset for config in resolve_configs("datasets=deepcrack,mine", gpu_count=1)} == {"standard"}


def test_each_held_out_dataset_trains_on_all_others():
    configs = resolve_configs("datasets=a,b,c", "leave_one_dataset_out=true")
    assert {config.dataset: "".join(config.data.train_on) for config in configs} == {"a": "bc", "b": "ac", "c": "ab"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["leave_one_dataset_out=true"], "at least two datasets"),
        (["datasets=a,b", "leave_one_dataset_out=true", "num_folds=2"], "Set one"),
        (["num_folds=1"], "at least 2"),
        (["unet.data.fold=1"], "whole command"),
        (["datasets=,"], "empty"),
    ],
)
def test_invalid_data_selection_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        resolve_configs(*arguments)
