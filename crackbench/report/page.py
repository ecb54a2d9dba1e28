"""Write `report.html`, a self-contained page of tables, plots and test images."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from crackbench import __version__
from crackbench.colors import ERROR_LEGEND
from crackbench.data.decoding.images import load_upright_image
from crackbench.files import write_page
from crackbench.report import plots
from crackbench.report.pictures import ImageScore, list_largest_losses, score_images
from crackbench.report.selection import find_reference
from crackbench.report.tables import Entry, Table, list_column_groups, list_column_notes
from crackbench.storage.predictions import render_error_overlay
from crackbench.storage.result import GalleryImage

PLOT_DIRECTORY = "plots"
LOSS_PICTURE_SIDE = 280


def write_html_report(summaries: list[Table], tables: list[Table], reference: str, directory: Path) -> None:
    """Each method's images are compared with those of the row `reference`, or else of the best row."""
    sections, plot_names = [_describe_section(table) for table in summaries], set()
    for table_number, table in enumerate(tables, 1):
        captions = plots.save_plots(table, directory / PLOT_DIRECTORY, table_number)
        plot_names |= {path.stem for path in captions}
        figures = {
            "plots": [
                (_make_data_uri(path.read_bytes(), "svg+xml"), caption, f"{PLOT_DIRECTORY}/{path.stem}")
                for path, caption in captions.items()
            ],
            "gallery": [(entry, images) for entry in table.entries if (images := _read_gallery(entry))],
            "losses": list(_iterate_losses(table, reference)),
        }
        sections.append(_describe_section(table) | figures)
    for path in (directory / PLOT_DIRECTORY).glob("*"):
        if plots.FILE_NAME.fullmatch(path.name) and path.stem not in plot_names:
            path.unlink()
    legend = {name: f"#{bytes(color).hex()}" for name, color in ERROR_LEGEND.items()}
    template = Path(__file__).with_name("report.html")
    write_page(directory / "report.html", template, sections=sections, legend=legend, version=__version__)


def _describe_section(table: Table) -> dict[str, Any]:
    main = table.select_columns("page")
    other = [column for column in table.columns if column not in main]
    factors = [column for column in main if column.kind == "factor"]
    grids = [
        {"groups": list_column_groups(columns), "columns": columns, "rows": table.format_cells(columns)[1]}
        for columns in ([main, [*factors, *other]] if other else [main])
    ]
    notes = [*table.notes, *list_column_notes(table.columns)]
    return {"title": table.title, "notes": notes, "grids": grids, "plots": [], "gallery": [], "losses": []}


def _iterate_losses(table: Table, reference_name: str) -> Iterator[dict[str, Any]]:
    """Compare each row with the reference in both directions."""
    if len(table.entries) < 2 or not table.entries[0].runs[0].config.predicts_masks:
        return
    reference = find_reference(table, reference_name) or max(table.entries, key=lambda entry: entry.mean_f1)
    scores = {entry.label: score_images(entry) for entry in table.entries}
    for entry in (entry for entry in table.entries if entry is not reference):
        has_pictures = all(run.directory.open_predictions().exists() for run in (*entry.runs, *reference.runs))
        for loser, winner in ((entry, reference), (reference, entry)):
            pairs = list_largest_losses(scores[loser.label], scores[winner.label])
            images = [(*pair, has_pictures and _render_pair(pair)) for pair in pairs]
            yield {"loser": loser.name, "winner": winner.name, "images": images}


def _render_pair(pair: tuple[ImageScore, ImageScore]) -> str:
    panels = [image.read_panel(LOSS_PICTURE_SIDE) for image in pair]
    pictures = [panels[0].photo, *(render_error_overlay(*panel) for panel in panels)]
    spaced = [np.pad(picture, ((0, 4), (0, 0), (0, 0)), constant_values=255) for picture in pictures]
    return _encode_jpeg(Image.fromarray(np.vstack(spaced)))


def _read_gallery(entry: Entry) -> list[tuple[GalleryImage, str]]:
    """Return each gallery image of the first run with its data URI. They are the columns of `samples.png`."""
    run, result = entry.runs[0].directory, entry.runs[0].result
    if not (result.gallery and run.samples.is_file()):
        return []
    samples = load_upright_image(run.samples).convert("RGB")
    width = samples.width // len(result.gallery)
    return [
        (image, _encode_jpeg(samples.crop((index * width, 0, (index + 1) * width, samples.height))))
        for index, image in enumerate(result.gallery)
    ]


def _encode_jpeg(image: Image.Image) -> str:
    image.save(stream := io.BytesIO(), "JPEG", quality=82, subsampling=0)  # Subsampling would discolor thin cracks.
    return _make_data_uri(stream.getvalue(), "jpeg")


def _make_data_uri(content: bytes, subtype: str) -> str:
    return f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"
