"""The commands for photos that have no labels."""

import gc
import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from crackbench.cli.arguments import Commands, add_command, add_json_option, parse_path
from crackbench.errors import UserError

if TYPE_CHECKING:
    from crackbench.survey.capture import CaptureOptions

DIRECTIONS = {"up": 90, "down": 90, "vertical": 90, "left": 0, "right": 0, "horizontal": 0}
MIN_SECTION_LENGTH, MAX_SECTION_LENGTH = 0.5, 100_000  # Metres.
GC_THRESHOLD = 50_000  # At Python's default, garbage collection takes a seventh of the time of the imports.
MAX_VIDEO_OFFSET = 2_000_000_000  # Seconds.


def add_commands(commands: Commands) -> None:
    predict = add_command(
        commands,
        "predict",
        run_predict,
        "find and measure the cracks in photos, videos and GeoTIFFs",
        "predict photos/ --out survey",
    )
    predict.add_argument(
        "paths", nargs="+", metavar="[RUN] PHOTO|DIR|VIDEO", help="with no RUN, the pretrained model is used"
    )
    export = add_command(
        commands, "export", run_export, "write a run as one ONNX file", "export runs/mine --out model.onnx"
    )
    export.add_argument("run", metavar="RUN")
    for command, target in ((predict, "DIR"), (export, "FILE.onnx")):
        command.add_argument("--out", type=parse_path, metavar=target, required=True)
        command.add_argument(
            "--zoom",
            type=float,
            help="2 for photos from twice as far as the training photos, 0.5 for half",
        )
        command.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="such as method=./mine.py:Net"
        )
    predict.add_argument("--overwrite", action="store_true", help="predict again; corrections are kept")
    export.add_argument("--overwrite", action="store_true", help="replace an existing file")
    predict.add_argument("--threshold", type=float, help="a pixel above this is crack (default: the run's)")
    predict.add_argument("--probabilities", action="store_true", help="also write the probability maps")
    predict.add_argument("--disagreement", action="store_true", help="also write where diffusion runs disagree")
    predict.add_argument(
        "--labels",
        type=_parse_label_formats,
        action="append",
        default=[],
        metavar="labelme,coco",
        help="also draft labels",
    )
    predict.add_argument("--gpx", type=parse_path, metavar="FILE", help="the drive's track, or the road's centre line")
    predict.add_argument(
        "--video-offset",
        type=_create_range_parser(-MAX_VIDEO_OFFSET, MAX_VIDEO_OFFSET),
        metavar="SECONDS",
        help="added to a video's recording time, or if it has none, to the start of the track",
    )
    predict.add_argument(
        "--section-length",
        type=_create_range_parser(MIN_SECTION_LENGTH, MAX_SECTION_LENGTH),
        metavar="METRES",
        help="of each row of sections.csv (default: 10)",
    )
    measure = add_command(
        commands, "measure", run_measure, "measure the cracks in masks", "measure mask.png --mm-per-px 0.5"
    )
    measure.add_argument("mask", type=parse_path, metavar="MASK|DIR")
    measure.add_argument("--crack-value", help="the value or colour of cracks, where it is ambiguous")
    measure.add_argument("--ignore-value", help="the value or colour of void pixels")
    measure.set_defaults(gpx=None, video_offset=None)
    for command in (predict, measure):
        _add_capture_options(command)
    add_json_option(measure)


def _add_capture_options(command: ArgumentParser) -> None:
    scale = command.add_mutually_exclusive_group()
    scale.add_argument("--mm-per-px", type=float, metavar="X", help="of the original photo, taken straight down")
    scale.add_argument(
        "--road-points", metavar="'X,Y X,Y X,Y X,Y'", help="for a camera that looks ahead: a rectangle on the road"
    )
    command.add_argument(
        "--road-size", type=float, nargs=2, metavar=("WIDTH", "LENGTH"), help="of that rectangle, in metres"
    )
    command.add_argument(
        "--region", help="the road: a mask or polygon file, a directory of one for each photo, 'X,Y X,Y X,Y …' or none"
    )
    command.add_argument(
        "--travel",
        type=_parse_direction,
        help="the traffic's direction: up, right, or degrees anticlockwise from right",
    )
    command.add_argument(
        "--grades",
        type=float,
        nargs=2,
        metavar=("LOW", "MODERATE"),
        help="the largest mean width of each grade, in mm (default: 6 19)",
    )


def run_predict(arguments: Namespace) -> int:
    gc.set_threshold(GC_THRESHOLD)
    from crackbench.config.settings import parse_arguments
    from crackbench.survey.model_state import ModelRequest
    from crackbench.survey.predict import SurveyRequest, run_survey

    run, paths = _split_run_from_inputs(arguments.paths)
    if not arguments.gpx and len(tracks := [path for path in paths if path.suffix.lower() == ".gpx"]) == 1:
        arguments.gpx = tracks[0]
    map_kinds = {kind for kind in ("probabilities", "disagreement") if getattr(arguments, kind)}
    request = SurveyRequest(
        ModelRequest(run, arguments.zoom, arguments.threshold, parse_arguments(arguments.set)),
        paths,
        arguments.out,
        _get_capture_options(arguments),
        arguments.section_length,
        frozenset(map_kinds.union(*arguments.labels)),
        arguments.overwrite,
    )
    _raise_failures(run_survey(request))
    return 0


def run_measure(arguments: Namespace) -> int:
    from tabulate import tabulate

    from crackbench.survey.mask_files import MaskMeasurer

    (options := _get_capture_options(arguments)).validate()
    measurer, failures = MaskMeasurer(options, arguments.crack_value, arguments.ignore_value), list[str]()
    if arguments.mask.is_dir():
        results, failures = measurer.measure_directory(arguments.mask)
        rows = [result | {"cracks": len(result["cracks"])} for result in results]
        table = tabulate(rows, "keys", disable_numparse=[0] if rows else False)
    else:
        results = [measurer.measure_file(arguments.mask)]
        rows = [{key: value for key, value in crack.items() if value is not None} for crack in results[0]["cracks"]]
        table = tabulate(rows, "keys", floatfmt=".1f")
    if arguments.json:
        print(json.dumps({"masks": results} if arguments.mask.is_dir() else results[0]))
    elif results:
        length, area = (sum(result[key] for result in results) for key in ("total_length", "alligator_area"))
        unit, crack_count = results[0]["unit"], sum(len(result["cracks"]) for result in results)
        fraction = f", {results[0]['cracked_share']:.2%} of the mask" if len(results) == 1 else ""
        print(f"{table}\n{crack_count} cracks, {length:,.1f} {unit} long{fraction}; alligator area {area:,.0f} {unit}²")
    _raise_failures(failures)
    return 0


def run_export(arguments: Namespace) -> int:
    from crackbench.config.settings import parse_arguments
    from crackbench.engine.export import export_onnx
    from crackbench.storage.pretrained import resolve_run_path

    run, settings = resolve_run_path(arguments.run), parse_arguments(arguments.set)
    print(export_onnx(run, arguments.out, arguments.zoom, arguments.overwrite, settings=settings))
    return 0


def _split_run_from_inputs(texts: list[str]) -> tuple[Path, list[Path]]:
    """A first path that may be meant as a run is taken as one, so that a misspelt run is not replaced in silence."""
    from crackbench.storage.pretrained import PRETRAINED, resolve_run_path

    first, paths = resolve_run_path(texts[0]), [*map(parse_path, texts)]
    # A benchmark's directory holds runs, and is refused with the name of one.
    configs = [*first.glob("config.yaml"), *(first.glob("*/config.yaml") if len(texts) > 1 else ())]
    if (
        any(path.with_name("run.json").exists() for path in configs)
        or first.suffix.lower() == ".onnx"
        or texts[0] == PRETRAINED
        or (len(texts) > 1 and not first.suffix and not first.exists())
    ):
        if len(texts) == 1:
            raise UserError(f"{texts[0]} is a model. Give the photos after it.")
        return first, paths[1:]
    if not first.exists():
        raise UserError(f"{first} does not exist. Give a run, a photo, a video or a directory of them.")
    return resolve_run_path(PRETRAINED), paths


def _get_capture_options(arguments: Namespace) -> "CaptureOptions":
    from crackbench.survey.capture import CaptureOptions
    from crackbench.survey.geometry.regions import parse_points
    from crackbench.survey.geometry.views import RoadRectangle

    if bool(arguments.road_points) != bool(arguments.road_size):
        raise UserError("Give both --road-points, the rectangle's corners, and --road-size, its width and length.")
    road = RoadRectangle(parse_points(arguments.road_points), *arguments.road_size) if arguments.road_points else None
    grades = arguments.grades and tuple(arguments.grades)
    options = {"mm_per_px": arguments.mm_per_px, "travel": arguments.travel, "grades": grades}
    units = {key: value for key, value in options.items() if value is not None}
    return CaptureOptions(units, road, arguments.region, arguments.gpx, arguments.video_offset)


def _raise_failures(failures: list[str]) -> None:
    if failures:
        raise UserError("\nerror: ".join([*failures, f"{len(failures)} file(s) could not be processed."]))


def _create_range_parser(low: float, high: float) -> Callable[[str], float]:
    def parse_number(text: str) -> float:
        with suppress(ValueError):
            if low <= float(text) <= high:
                return float(text)
        raise ArgumentTypeError(f"'{text}' is not a number from {low:,} to {high:,}")

    return parse_number


def _parse_direction(text: str) -> float:
    try:
        return DIRECTIONS[text.lower()] if text.lower() in DIRECTIONS else float(text)
    except ValueError:
        raise ArgumentTypeError(f"'{text}' is not {', '.join(DIRECTIONS)} or an angle") from None


def _parse_label_formats(text: str) -> set[str]:
    if not (formats := set(text.lower().split(","))) <= {"labelme", "coco"}:
        raise ArgumentTypeError(f"'{text}' is not labelme, coco or labelme,coco")
    return formats
