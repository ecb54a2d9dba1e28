"""Figures that compare segmenters: CrackDiff's Figures 4 to 6, 10 and 11, and its Table 5."""

import math

import numpy as np

from crackbench.colors import PALETTE
from crackbench.report.figures.study import Study, create_figure
from crackbench.report.tables import format_remarks
from crackbench.storage.figure_data import FigureData, get_transfer_name

TRANSFER_SCORES = ("precision", "recall", "f1", "miou", "f1_tolerant", "cliou", "false_pixel_share")


def draw_predictions(study: Study) -> None:
    _save_predictions(study, study.read_data("predictions", "a segmentation method"), "predictions", "")


def draw_confusion(study: Study) -> None:
    column_count = min(4, len(study.runs))
    figure, axes = create_figure(math.ceil(len(study.runs) / column_count), column_count, cell_size=(3, 2.6))
    for axis, (label, result) in zip(axes.flat, study.results.items(), strict=False):
        counts = result.confusion
        fractions = np.array([[counts["tp"], counts["fn"]], [counts["fp"], counts["tn"]]]) / sum(counts.values())
        class_fractions = fractions / np.maximum(fractions.sum(axis=1, keepdims=True), 1e-12)
        axis.imshow(class_fractions, cmap="Blues", vmin=0, vmax=1)
        for (row, column), fraction in np.ndenumerate(fractions):
            color = "white" if class_fractions[row, column] > 0.55 else "black"
            axis.text(column, row, f"{fraction:.2%}", ha="center", va="center", color=color)
        axis.set(title=label, xlabel="predicted", ylabel="true", xticks=[0, 1], yticks=[0, 1])
        axis.set(xticklabels=["crack", "clean"], yticklabels=["crack", "clean"])
    for axis in axes.flat[len(study.runs) :]:
        axis.set_axis_off()
    study.save_figure(figure, "confusion", "Confusion matrices, as fractions of the test set")


def draw_timing(study: Study) -> None:
    results = dict(sorted(study.results.items(), key=lambda item: item[1].seconds_per_image or 0))
    times_ms = [1000 * (result.seconds_per_image or 0) for result in results.values()]
    figure, ((axis,),) = create_figure(1, 1, cell_size=(7, 1 + 0.35 * len(results)))
    axis.bar_label(axis.barh(list(results), times_ms, color=PALETTE[0]), fmt="{:,.0f}", padding=3)
    hardware = next(iter(results.values())).hardware
    axis.set(xscale="log", xlim=(times_ms[0] / 2, 2 * times_ms[-1]), xlabel=f"ms per image, on {hardware}")
    axis.tick_params(axis="x", which="minor", labelbottom=False)
    study.save_figure(figure, "timing", "Inference time")
    rows = []
    for (label, result), time_ms in zip(results.items(), times_ms, strict=True):
        cells = f"{time_ms:.1f}", f"{time_ms * result.metrics['images'] / 1000:.2f}", f"{time_ms / times_ms[0]:.1f}"
        rows.append([label, *cells, format_remarks(result)])
    note = "Prediction alone, on one device, without reading or scoring."
    study.save_table("timing", ["Method", "ms/image", "Test set (s)", "Times the fastest", "Notes"], rows, note)


def draw_transfer(study: Study) -> None:
    rows, notes = [], [f"Trained on {study.manifest.name}, whose validation data chose each threshold."]
    for number, dataset in enumerate(study.experiment.test_on, 1):
        stored = study.read_data(get_transfer_name(dataset), "a segmentation method")
        for label, data in stored.items():
            run = study.runs_by_label[label]
            result = run.read_result_file(run.transfers / str(data["result_file"][0]))
            scores = [str(result.metrics["images"]), *(f"{result.metrics[key]:.3f}" for key in TRANSFER_SCORES)]
            rows.append([f"{label} on {result.data.name}", *scores, format_remarks(result)])
            notes += [f"{result.data.name}: {note}" for note in result.data.notes]
        _save_predictions(study, stored, f"transfer-{number}", f"Tested on {result.data.name}, after training on")
    study.save_table("transfer", ["Method", "Images", *TRANSFER_SCORES, "Notes"], rows, " ".join(dict.fromkeys(notes)))


def _save_predictions(study: Study, stored: dict[str, FigureData], name: str, title: str) -> None:
    # Runs may differ in `evaluation.size`, and the largest photos are shown.
    largest = max(stored.values(), key=lambda data: data["photos"][0].size)
    rows = {label: largest[key] for label, key in (("photo", "photos"), ("ground truth", "truths")) if key in largest}
    study.save_pictures(rows | {label: data["errors"] for label, data in stored.items()}, name, title)
