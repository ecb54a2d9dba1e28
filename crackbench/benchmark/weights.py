"""Download all pretrained weights before the first run starts."""

import json
import logging
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from crackbench.config.schema import Config
from crackbench.processes import build_module_command, start_child_process

logger = logging.getLogger(__name__)


def needs_pretrained_weights(config: Config) -> bool:
    return bool(config.network.get("pretrained")) and not config.train.start_from


def prefetch_weights(configs: Sequence[Config]) -> list[str | None]:
    """Return, for each config, why its weights could not be downloaded, or None."""
    keys = [json.dumps(config.network) if needs_pretrained_weights(config) else "" for config in configs]
    errors: dict[str, str | None] = {}
    if networks := list(dict.fromkeys(filter(None, keys))):
        logger.info("Weights   fetching those of %d pretrained network(s), unless they are cached", len(networks))
        command = build_module_command("crackbench.engine.prefetch")
        with start_child_process(command, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(f"[{', '.join(networks)}]\n".encode())
            output = process.stdout.read()
            if status := process.wait():
                logger.warning("The download process exited with status %d. Each run fetches its own weights.", status)
            else:
                errors = dict(zip(networks, json.loads(output.splitlines()[-1]), strict=True))
    return [errors.get(key) for key in keys]
