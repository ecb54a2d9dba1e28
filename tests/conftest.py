import os

import pytest
import torch
from hypothesis import settings

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("repeatable")

# Tests run two at a time, and none may reach a model hub.
os.environ |= {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
os.environ.pop("WANDB_MODE", None)
torch.set_num_threads(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True, scope="session")
def isolate_user_directories(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    os.environ |= {
        "CRACKBENCH_DATA": str(home / "data"),
        "XDG_CACHE_HOME": str(home / "cache"),
        "WANDB_CONFIG_DIR": str(home / "wandb"),
        "WANDB_DATA_DIR": str(home / "wandb"),
    }


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A user's dataset: 8 training, 1 validation and 5 test pairs, all large enough to cut patches from."""
    from helpers import write_pavement_set

    return write_pavement_set(tmp_path_factory.mktemp("sets") / "my photos", {"train": 8, "val": 1, "test": 5})


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its status, standard output and standard error."""
    from crackbench.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    return run
