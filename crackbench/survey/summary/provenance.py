"""The model, the settings and the exceptions behind a survey's totals."""

from collections import defaultdict
from pathlib import Path

from crackbench.survey.records import Record, SurveyState
from crackbench.survey.summary.rows import Row

MAX_LISTED_VALUES = 3


class Provenance:
    def __init__(self, state: SurveyState) -> None:
        self.state = state
        self.values: dict[str, set[str]] = {key: set() for key in ("scale", "travel", "grades", "region", "track")}
        self.corrected_count = self.flagged_count = 0
        self.labels_by_warning: dict[str, list[str]] = defaultdict(list)

    def add(self, record: Record) -> None:
        view, units = record.get_view(), record.units
        scale = view.scale_source or "none"
        if road := record.road:
            scale += f" {' '.join(f'{x:g},{y:g}' for x, y in road.points)} ({road.width:g} × {road.length:g} m)"
        values = {
            "scale": f"{scale} {units.mm_per_px:g}" if units.mm_per_px else scale,
            "travel": units.travel is not None and f"{units.travel:g}°",
            "grades": "{:g} and {:g} mm".format(*units.grades),
            "region": record.region and record.region.name,
            "track": record.track
            and record.track.name + (f" ({record.video_offset:+g} s)" if record.video_offset else ""),
        }
        for key, value in values.items():
            self.values[key].update([value] if value else [])
        self.corrected_count += bool(record.corrected_in)
        self.flagged_count += bool(record.active_flag)
        if record.active_flag:
            self.labels_by_warning[f"are flagged as {record.active_flag}, and are not in the totals."].append(
                record.photo
            )
        elif record.measures and not view.mm_per_px:
            is_tiff = not record.part and Path(record.source).suffix.lower() in (".tif", ".tiff")
            cause = record.scale_problem or (is_tiff and "no coordinate system was read from the TIFF")
            warning = f"have no scale{f' ({cause})' if cause else ''}, so they are measured in px, with no grade."
            self.labels_by_warning[f"{warning} Give --mm-per-px or --road-points."].append(record.photo)

    def build_row(self) -> Row:
        state = self.state
        return {
            "run": state.run,
            "method": state.method,
            "weights_sha256": state.weights,
            "threshold": "as exported" if state.threshold is None else state.threshold,
            "zoom": state.zoom or "default",
            "settings": " ".join(f"{key}={value}" for key, value in state.settings.items()),
            **{key: _join_values(sorted(values)) for key, values in self.values.items()},
            "section_length": state.section_length,
            "corrected_photos": self.corrected_count,
            "flagged_photos": self.flagged_count,
            "crackbench_version": state.version,
        }

    def list_warnings(self) -> list[str]:
        return [
            f"{len(labels):,} photo(s), such as {labels[0]}, {warning}"
            for warning, labels in self.labels_by_warning.items()
        ]


def _join_values(values: list[str]) -> str:
    omitted_count = len(values) - MAX_LISTED_VALUES
    return "; ".join(values[:MAX_LISTED_VALUES]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
