"""The `score` command."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from crackbench.cli.arguments import (
    Commands,
    add_command,
    add_json_option,
    add_prediction_file_options,
    add_protocol_option,
    parse_path,
)


def add_commands(commands: Commands) -> None:
    score = add_command(
        commands, "score", run_score, "score a directory of masks or probability maps", "score predictions/ masks/"
    )
    score.add_argument("predictions", type=parse_path, metavar="PREDICTION_DIR")
    score.add_argument("truths", type=parse_path, metavar="TRUTH_DIR")
    score.add_argument("--crack-value", help="the value or colour of cracks in the true masks, where it is ambiguous")
    score.add_argument(
        "--ignore-value", help="the value or colour of void pixels in the true masks, which are not scored"
    )
    add_prediction_file_options(score)
    add_protocol_option(score)
    add_json_option(score)
    score.set_defaults(log_to_stderr=True)


def run_score(arguments: Namespace) -> int:
    import numpy as np

    from crackbench.config.schema import DataConfig
    from crackbench.data.decoding.predictions import read_predictions
    from crackbench.scoring import counts, protocols, segmentation

    config = DataConfig(crack_value=arguments.crack_value, ignore_value=arguments.ignore_value)
    names, threshold, rows = protocols.resolve_names(arguments.protocol), arguments.threshold, []

    def count_and_yield_maps() -> Iterator[protocols.MapPair]:
        for probability, truth in read_predictions(arguments.predictions, arguments.truths, config, arguments.resize):
            rows.append(counts.count_pixels(probability, truth.crack, threshold, truth.ignored))
            yield counts.clear_ignored(probability, truth.crack, truth.ignored)

    protocol_scores = protocols.compute_scores(protocols.count_images(names, count_and_yield_maps(), threshold, False))
    scores = segmentation.compute_test_scores(np.concatenate(rows))
    if arguments.json:
        print(json.dumps(scores | protocols.describe_scores(protocol_scores)))
    else:
        print_scores(scores, protocol_scores)
    return 0


def print_scores(scores: dict[str, Any], protocol_scores: dict[str, Any] | None) -> None:
    from crackbench.config.typed import flatten_mapping
    from crackbench.scoring.protocols import list_peeking_scores

    flat = flatten_mapping(scores) | flatten_mapping(protocol_scores or {})
    peeking, width = ["ods", "ois", *list_peeking_scores(protocol_scores or {})], max(map(len, flat))
    for name, value in flat.items():
        text = "undefined" if value is None else f"{value}" if name == "images" else f"{value:.4f}"
        print(f"  {name:{width}}  {text}" + ("  (thresholds chosen on these images)" if name in peeking else ""))
