"""Measure mask files, for `crackbench measure`."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crackbench.data.decoding.mask_checks import MaskSummary, require_consistent_masks
from crackbench.data.decoding.masks import read_mask
from crackbench.data.formats import names
from crackbench.errors import UserError
from crackbench.survey.capture import CaptureOptions
from crackbench.survey.cracks.rules import Rules
from crackbench.survey.findings import collect_findings
from crackbench.survey.geometry.regions import Extent, find_outside
from crackbench.survey.geometry.views import View
from crackbench.survey.measure import measure_surface
from crackbench.survey.summary.rows import describe_crack
from crackbench.survey.units import Units

logger = logging.getLogger(__name__)

RULES = Rules(min_length=0, min_aspect_ratio=0)  # Fragments are linked, but nothing in the user's mask is dropped.


@dataclass(frozen=True)
class MaskMeasurer:
    options: CaptureOptions
    crack_value: str | None = None
    ignore_value: str | None = None

    def measure_file(self, path: Path) -> dict[str, Any]:
        mask = read_mask(path, self.crack_value, ignore_value=self.ignore_value)
        require_consistent_masks([MaskSummary.from_mask(path, mask)])
        size, options, units = (mask.crack.shape[1], mask.crack.shape[0]), self.options, Units(**self.options.units)
        region = options.region_files.find(path.resolve()) if options.region_files else None
        try:
            view = options.road.create_view(size) if options.road else View(size, units.mm_per_px)
            outside = find_outside(view, Extent(size, size), region)
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
        surveyed = ~np.logical_or(*(np.zeros_like(mask.crack) if a is None else a for a in (outside, mask.ignored)))
        plane_mask = view.rectify(mask.crack & surveyed)
        surface = measure_surface(plane_mask, rules=RULES)
        findings = collect_findings(view, surface, plane_mask, view.rectify(surveyed))
        units = replace(units, mm_per_px=view.mm_per_px, travel=view.travel or units.travel)
        cracks = [describe_crack(units, located, view.to_photo) for located in findings.cracks]
        areas = list(map(units.describe_area, surface.alligator_areas))
        return {
            "unit": units.unit,
            "total_length": round(sum(item["length"] for item in (*cracks, *areas)), 3),
            "alligator_area": round(sum(area["area"] for area in areas), 3),
            "cracked_share": findings.crack_area / max(1, findings.area),
            "cracks": cracks,
        }

    def measure_directory(self, root: Path) -> tuple[list[dict[str, Any]], list[str]]:
        """Return the result of each mask below `root`, and a message for each unreadable one.

        Where `root` has a `masks` subdirectory, as a survey or a dataset does, only that is read.
        """
        results, failures = [], []
        for path in names.walk_files(root / "masks" if (root / "masks").is_dir() else root):
            if path.suffix.lower() not in names.EXTENSIONS:
                logger.warning("Not measured (not a supported mask format): %s", path)
            elif path.with_suffix(".windows").is_dir():
                logger.warning("Not measured (its windows are): %s", path)
            else:
                try:
                    results.append({"mask": path.relative_to(root).as_posix(), **self.measure_file(path)})
                except UserError as error:
                    failures.append(str(error))
        if not results and not failures:
            raise UserError(f"{root} holds no masks. Give a mask file, or a directory of masks.")
        return results, failures
