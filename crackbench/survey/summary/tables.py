"""Rebuild a survey's tables, layers and page from its records."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from crackbench.errors import UserError
from crackbench.files import write_csv
from crackbench.survey.directory import SurveyDirectory
from crackbench.survey.geo_extra import require_geo_extra
from crackbench.survey.records import Container, SurveyState
from crackbench.survey.summary.collection import Summary
from crackbench.survey.summary.page import write_survey_page
from crackbench.survey.summary.rows import (
    CRACK_COLUMNS,
    PHOTO_COLUMNS,
)
from crackbench.survey.summary.text import log_totals
from crackbench.survey.summary.totals import TOTAL_COLUMNS

if TYPE_CHECKING:
    from crackbench.survey.summary.layout import Layout

logger = logging.getLogger(__name__)

SECTION_COLUMNS = ("route", "start", "end", "latitude", "longitude", *TOTAL_COLUMNS)


def write_tables(
    directory: SurveyDirectory, state: SurveyState, failures: list[str], skipped: dict[str, list[Path]]
) -> list[str]:
    """Write the files in TABLES. Return the names of the records that they describe."""
    names, rasters, located_names = _select_records(directory, state)
    layout = _create_layout(directory, state, located_names) if located_names else None
    summary, root = Summary(directory, state, layout), directory.path
    write_csv(root / "cracks.csv", CRACK_COLUMNS, summary.add_records(names, rasters))
    write_csv(root / "photos.csv", PHOTO_COLUMNS, summary.photo_rows)
    sections, provenance = summary.build_section_rows(), summary.provenance.build_row()
    totals = [total.build_row(unit) for unit, total in sorted(summary.totals.by_unit.items())]
    write_csv(root / "totals.csv", (*TOTAL_COLUMNS, *provenance), [total | provenance for total in totals or [{}]])
    if layout:
        write_csv(root / "sections.csv", SECTION_COLUMNS, sections)
    else:
        (root / "sections.csv").unlink(missing_ok=True)
    for kind, layer in summary.layers.items():
        if layer.features or (layout and kind == "cracks"):
            layer.write(root / f"{kind}.geojson")
        else:
            (root / f"{kind}.geojson").unlink(missing_ok=True)
    write_survey_page(directory, state, summary.cards, sections, totals, provenance, failures, skipped)
    log_totals(totals, provenance, summary.provenance.list_warnings())
    tables = "photos.csv, cracks.csv, sections.csv" if layout else "photos.csv, cracks.csv"
    logger.info(
        "%s photos are in %s and totals.csv. Open %s", f"{len(summary.photo_rows):,}", tables, root / "survey.html"
    )
    return names


def _select_records(
    directory: SurveyDirectory, state: SurveyState
) -> tuple[list[str], dict[str, Container], list[str]]:
    """Return the name of each distinct photo that has a mask, either corrected or predicted by the current model.

    Also return the raster of each window, and the names of the photos that have a position.
    """
    containers = {
        item.get_part_name(part): item for item in directory.read_containers().values() for part in item.parts
    }
    selected: dict[tuple[str, int], tuple[str, bool, bool]] = {}
    outdated = set()
    for record in directory.iterate_records(directory.list_names()):
        key = (record.digest, record.frame_index)
        if not directory.find_mask_files(record.name) or (record.part and record.name not in containers):
            continue
        if record.model != state.model and not record.corrected_in:
            outdated.add(key)
        elif record.corrected_in or key not in selected or not selected[key][1]:  # Migrated surveys have duplicates.
            selected[key] = (record.name, bool(record.corrected_in), bool(record.position))
    if outdated_count := len(outdated - selected.keys()):
        logger.warning(
            "%s photo(s) have masks by another model and are not in the tables. Predict them again to add them.",
            f"{outdated_count:,}",
        )
    rasters = {name: container for name, container in containers.items() if container.kind == "raster"}
    return (
        [name for name, *_ in selected.values()],
        rasters,
        [name for name, _, located in selected.values() if located],
    )


def _create_layout(directory: SurveyDirectory, state: SurveyState, names: list[str]) -> "Layout | None":
    try:
        require_geo_extra("Placing the cracks in sections.csv and cracks.geojson")
    except UserError as error:
        logger.warning("%s. Until then, ground that several photos show counts more than once.", error)
        return None
    from crackbench.survey.summary.layout import Layout

    records = (record for record in directory.iterate_records(names) if not record.active_flag)
    return Layout(directory.path, records, state.section_length)
