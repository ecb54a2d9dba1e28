"""Download pretrained weights. Reads a JSON list of network options, and prints an error or null for each."""

import json
import sys
from typing import Any

from crackbench import plugins
from crackbench.errors import UserError
from crackbench.processes import exit_with_parent
from crackbench.telemetry import disable_telemetry


def fetch_weights(options: dict[str, Any]) -> str | None:
    from crackbench import networks

    try:
        if options.get("pretrained") and not plugins.is_file_reference(options["name"]):
            networks.build_network(**options)
    except UserError as error:
        return str(error)
    return None


if __name__ == "__main__":
    requested = json.loads(sys.stdin.readline())
    exit_with_parent()
    disable_telemetry()
    print(json.dumps(list(map(fetch_weights, requested))))
