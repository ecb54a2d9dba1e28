"""Figures on the sliding window: the ViT paper's Figures 9 and 10."""

import numpy as np

from crackbench.colors import FALSE_NEGATIVE_COLOR, FALSE_POSITIVE_COLOR, TRUE_POSITIVE_COLOR
from crackbench.report.figures.study import Study

WINDOW_LEGEND = {
    "crack window": TRUE_POSITIVE_COLOR,
    "false window": FALSE_POSITIVE_COLOR,
    "missed window": FALSE_NEGATIVE_COLOR,
}
STAGE_LABELS = {"photos": "photo", "windows": "crack windows", "tuff_errors": "TuFF alone", "errors": "both, filtered"}


def draw_localisation(study: Study) -> None:
    rows: dict[str, list[np.ndarray]] = {}
    for label, data in study.read_data("localisation", "a classifier").items():
        rows |= {"photo": data["photos"], label: data["windows"], f"{label}, checked": data["errors"]}
    study.save_pictures(rows, "localisation", "Sliding-window localisation", WINDOW_LEGEND)


def draw_stages(study: Study) -> None:
    rows = []
    for number, (label, data) in enumerate(study.read_data("stages", "vit-tuff").items(), 1):
        pictures = {row_label: data[key] for key, row_label in STAGE_LABELS.items()}
        study.save_pictures(pictures, f"stages-{number}" if number > 1 else "stages", f"The stages of {label}")
        total, in_windows = data["counts"][0]
        removed = [f"{fraction:.1%}" for fraction in (total - in_windows) / np.maximum(total, 1)]
        rows.append([label, str(total[0]), str(in_windows[0]), *removed, ""])
    headings = ["Method", "TuFF's false pixels", "In crack windows", "False removed", "True removed", "Notes"]
    study.save_table("stages", headings, rows, "Over the test split, with the run's TuFF settings, before filtering.")
