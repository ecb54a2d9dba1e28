"""Build the LightningModule that a run's config describes. Only this module executes a file that a config names."""

import inspect
from typing import Any

import torch
from torch import nn

from crackbench import hardware, networks, plugins
from crackbench.config import catalog
from crackbench.config.hyperparameters import extract_hyperparameters
from crackbench.config.schema import Config
from crackbench.config.user_code import instantiate_module, verify_source_hash
from crackbench.errors import UserError
from crackbench.models import MODULE_CLASSES, BaseCrackModule, Segmenter


def build_module(config: Config, fetch_weights: bool = True) -> BaseCrackModule:
    """Without `fetch_weights`, nothing is downloaded: for a network that is about to load a run's own weights."""
    verify_source_hash(config)
    fixed_threshold = config.evaluation.threshold
    values: dict[str, Any] = extract_hyperparameters(config) | {
        "seed": config.seed,
        "scale": config.data.scale or 1.0,
        "input_size": config.data.size,
        "threshold": 0.5 if fixed_threshold is None else fixed_threshold,
        "tune_threshold": fixed_threshold is None,
    }
    options = config.network if fetch_weights else networks.disable_pretrained(config.network)
    module = _construct_module(config, options, values)
    if plugins.is_file_reference(config.loss.name):
        loss = plugins.load_object(config.loss.name)
        del values["loss"]
        module.loss_function = loss() if inspect.isclass(loss) else loss
        module.user_objects.append("loss")
    module.hparams.update({name: value for name, value in values.items() if name in module.hparams})
    return module


def uses_bfloat16(config: Config) -> bool:
    if config.precision == "auto":
        return hardware.has_native_bfloat16(hardware.get_device_type())
    return config.precision == "bfloat16"


def count_full_size_parameters(method: str) -> int:
    options = networks.disable_pretrained(catalog.get_method(method).network)
    # The meta device allocates nothing, but smp's MiT reads a tensor's value during construction.
    with torch.device("cpu" if options.get("encoder", "").startswith("mit_") else "meta"):
        return networks.count_parameters(networks.build_network(**options))


def _construct_module(config: Config, options: dict[str, Any], arguments: dict[str, Any]) -> BaseCrackModule:
    module_class: Any = MODULE_CLASSES[config.family]
    if not plugins.is_file_reference(reference := str(options.get("name"))):
        if module_class.stochastic and not config.samples_masks:
            return Segmenter(network_options=options)
        shaping = {name: arguments[name] for name in module_class.constructor_settings}
        return module_class(network_options=options, **shaping)
    target = plugins.load_object(reference)
    if inspect.isclass(target) and issubclass(target, BaseCrackModule):
        return instantiate_module(target, config.model_size)
    network = plugins.call_with_options(target, {name: value for name, value in options.items() if name != "name"})
    if not isinstance(network, nn.Module):
        raise UserError(f"{reference} returned {type(network).__name__}. Return an nn.Module.")
    return module_class(network)
