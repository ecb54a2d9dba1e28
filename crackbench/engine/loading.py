"""Load a finished run for prediction."""

from dataclasses import replace
from typing import Any

from crackbench import hardware
from crackbench.config.schema import Config
from crackbench.config.user_code import bind_user_code
from crackbench.engine.factory import build_module
from crackbench.engine.weights import load_weights
from crackbench.models import BaseCrackModule
from crackbench.storage.run_directory import RunDirectory


def load_module(run: RunDirectory, config: Config | None = None, **sampler: Any) -> BaseCrackModule:
    """Return the trained module with its calibration. `sampler` overrides those settings.

    A `config` must have passed `bind_user_code`, since the files that it names are executed.
    """
    config = run.apply_calibration(config or bind_user_code(run.read_config(), {})[0])
    module = build_module(replace(config, sampler=replace(config.sampler, **sampler)), fetch_weights=False)
    load_weights(module, run.weights)
    return module.to(hardware.get_device_type()).eval()
