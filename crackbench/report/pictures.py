"""Pictures from saved predictions: the qualitative figure, and the images where one method loses most to another."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from crackbench.data.transforms.resize import resize_mask, resize_photo, scale_shape
from crackbench.errors import UserError, make_unknown_name_error
from crackbench.files import write_atomically
from crackbench.report.loading import ScoredRun, require_predictions
from crackbench.report.plots import METADATA_BY_FORMAT, apply_style
from crackbench.report.tables import Entry, Table
from crackbench.scoring.segmentation import compute_overlap_scores
from crackbench.storage.predictions import render_error_overlay

logger = logging.getLogger(__name__)

IMAGE_OPTION = re.compile(r"(.+?)(?:@(\d{1,9}),(\d{1,9}),(\d{1,9}),(\d{1,9}))?", re.DOTALL)
MAX_FIGURE_SIDE = 1024
ROW_INCHES, GAP_INCHES = 1.2, 0.04
LOSS_IMAGE_COUNT = 6

Crop = Sequence[int]  # Left, top, width and height.


class Panel(NamedTuple):
    photo: np.ndarray
    predicted: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class ImageScore:
    """One test image of a table row. Its picture is that of the first seed."""

    run: ScoredRun
    index: int
    f1: float  # The mean over seeds.

    @property
    def name(self) -> str:
        return self.run.names[self.index]

    def read_panel(self, max_side: int, crop: Crop = ()) -> Panel:
        store = require_predictions(self.run.directory, "--image")
        probability, truth = store.read_maps(self.index)
        left, top, width, height = crop or (0, 0, *truth.shape[::-1])
        if not (width and height) or left + width > truth.shape[1] or top + height > truth.shape[0]:
            raise UserError(
                f"The crop {left},{top},{width},{height} is empty or exceeds {self.name}, which is scored at "
                f"{truth.shape[1]}×{truth.shape[0]}. Write NAME@LEFT,TOP,WIDTH,HEIGHT."
            )
        window = np.s_[top : top + height, left : left + width]
        shape = scale_shape((height, width), min(1, max_side / max(height, width)))
        masks = (resize_mask(mask[window].copy(), shape) for mask in (probability > self.run.result.threshold, truth))
        return Panel(resize_photo(store.read_photo(self.index)[window], shape), *masks)


def score_images(entry: Entry) -> dict[str, ImageScore]:
    """Return a segmenter's test images by digest."""
    found = defaultdict(list)
    for run in entry.runs:
        tp, predicted, true = run.positives
        for index, f1 in enumerate(compute_overlap_scores(tp, predicted - tp, true - tp)["f1"].tolist()):
            found[run.samples[index].digest].append((run, index, f1))
    return {digest: ImageScore(*each[0][:2], sum(f1 for *_, f1 in each) / len(each)) for digest, each in found.items()}


def list_largest_losses(
    loser: dict[str, ImageScore], winner: dict[str, ImageScore]
) -> list[tuple[ImageScore, ImageScore]]:
    """Return the images on which the F1 of `loser` is furthest below that of `winner`."""
    pairs = [(image, winner[digest]) for digest, image in loser.items() if image.f1 < winner[digest].f1]
    return sorted(pairs, key=lambda pair: pair[0].f1 - pair[1].f1)[:LOSS_IMAGE_COUNT]


def draw_qualitative_figure(
    tables: Sequence[Table], options: Sequence[str], show_errors: bool, directory: Path
) -> None:
    """Write `qualitative.pdf` and `.png`, with a column for each `NAME[@LEFT,TOP,WIDTH,HEIGHT]` in `options`."""
    scored_tables = [
        [(entry.name, score_images(entry)) for entry in table.entries]
        for table in tables
        if table.entries and table.entries[0].runs[0].config.predicts_masks
    ]
    columns = [_read_column(scored_tables, option) for option in options]
    firsts = [next(iter(panels.values())) for panels in columns]
    rows: list[tuple[str, Sequence[np.ndarray | None]]] = [
        ("Photo", [panel.photo for panel in firsts]),
        ("Ground truth", [panel.truth for panel in firsts]),
    ]
    for name in dict.fromkeys(name for panels in columns for name in panels):
        panels = [by_name.get(name) for by_name in columns]
        rows.append(
            (name, [each and (render_error_overlay(*each) if show_errors else each.predicted) for each in panels])
        )

    widths = [ROW_INCHES * panel.truth.shape[1] / panel.truth.shape[0] for panel in firsts]
    size = sum(widths) + GAP_INCHES * (len(widths) - 1), (ROW_INCHES + GAP_INCHES) * len(rows) - GAP_INCHES
    gaps = {"wspace": GAP_INCHES / np.mean(widths), "hspace": GAP_INCHES / ROW_INCHES}
    with apply_style():
        figure, layout = Figure(size), {"left": 0, "right": 1, "bottom": 0, "top": 1, "width_ratios": widths} | gaps
        axes = figure.subplots(len(rows), len(widths), squeeze=False, gridspec_kw=layout)
        for row_axes, (name, pictures) in zip(axes, rows, strict=True):
            row_axes[0].set_ylabel(name.replace(", ", ",\n"), fontsize=8)
            for axis, picture in zip(row_axes, pictures, strict=True):
                axis.set(xticks=[], yticks=[], frame_on=False)
                if picture is not None:
                    axis.imshow(picture, cmap="gray", vmin=0, vmax=1, interpolation="none")
        for suffix in ("pdf", "png"):
            with write_atomically(directory / f"qualitative.{suffix}") as path:
                metadata = METADATA_BY_FORMAT.get(suffix)
                figure.savefig(path, format=suffix, dpi=300, bbox_inches="tight", pad_inches=0.02, metadata=metadata)
    logger.info("Drew %s.pdf and .png", directory / "qualitative")


def _read_column(tables: Sequence[Sequence[tuple[str, dict[str, ImageScore]]]], option: str) -> dict[str, Panel]:
    """Return each row's panel, from the first table that has the image. A name is a stem, or ends DATASET/PATH."""
    name, *crop = match.groups() if (match := IMAGE_OPTION.fullmatch(option)) else [option]
    paths, matches = [], {}
    for rows in reversed(tables):
        for digest, image in rows[0][1].items():
            paths.append(path := PurePosixPath(image.run.result.data.name, image.name))
            if name == path.stem or f"/{path}".endswith(f"/{name}"):
                matches[digest] = path, rows
    if not matches:
        raise make_unknown_name_error("test image in --image:", name, (path.name for path in paths))
    (digest, (path, rows)), *others = matches.items()
    if others:
        raise UserError(f"--image {name} matches {len(matches)} test images. Give more of its path, as in {path}.")
    window = [int(value) for value in crop if value]
    return {row_name: images[digest].read_panel(MAX_FIGURE_SIDE, window) for row_name, images in rows}
