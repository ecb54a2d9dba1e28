"""Figures on diffusion sampling: CrackDiff's Figures 7 to 9, and its Table 4."""

import numpy as np

from crackbench.colors import cycle_line_styles
from crackbench.report.figures.study import Study, create_figure
from crackbench.report.tables import format_remarks

SCORE_HEADINGS = {"precision": "Precision", "recall": "Recall", "f1": "F1", "miou": "mIoU"}


def draw_runs(study: Study) -> None:
    stored = study.read_data("runs", "a diffusion method")
    # Each array is (score, run).
    averaged, single = (
        {label: np.array([data[key][index] for key in SCORE_HEADINGS]) for label, data in stored.items()}
        for index in (0, 1)
    )
    _plot_scores(study, averaged, "runs-averaged", "Scores against the number of averaged runs", "runs averaged")
    _plot_scores(study, single, "runs-single", "Scores of single runs", "run")

    headings = [*SCORE_HEADINGS.values(), "Notes"]
    rows = [
        [label, str(run_count), *(f"{value:.4f}" for value in values), ""]
        for label, scores in averaged.items()
        for run_count, values in enumerate(scores.T, 1)
    ]
    study.save_table("runs-averaged", ["Method", "Runs", *headings], rows, "At each run's own threshold.")
    rows = [
        [label, *(f"{value:.3f}" for value in 100 * scores.std(axis=1, ddof=1)), format_remarks(study.results[label])]
        for label, scores in single.items()
    ]
    note = f"Standard deviation over {next(iter(single.values())).shape[1]} single runs, in percentage points."
    study.save_table("runs-single", ["Method", *headings], rows, note)


def draw_steps(study: Study) -> None:
    stored, rows = study.read_data("steps", "a diffusion method"), {}
    for label, data in stored.items():
        rows[f"{label}\nsample"] = data["photo"] + data["samples"]
        if "masks" in data:
            rows[f"{label}\nmask head"] = data["truth"] + data["masks"]
    # Runs may differ in `diffusion.timesteps`.
    columns = zip(*dict.fromkeys(tuple(data["timesteps"][0] + 1) for data in stored.values()), strict=True)
    headings = ["photo, truth", *(f"t = {' / '.join(map(str, column))}" for column in columns)]
    study.save_pictures(rows, "steps", "One run of the paper's sampler (purple 0, yellow 1)", {}, headings)


def _plot_scores(study: Study, scores_by_label: dict[str, np.ndarray], name: str, title: str, xlabel: str) -> None:
    figure, (axes,) = create_figure(1, len(SCORE_HEADINGS), cell_size=(3.3, 3))
    for (label, scores), style in zip(scores_by_label.items(), cycle_line_styles(), strict=False):
        for axis, heading, values in zip(axes, SCORE_HEADINGS.values(), scores, strict=True):
            run_numbers = range(1, len(values) + 1)
            axis.plot(run_numbers, values, marker="o", label=label, **style)
            axis.set(title=heading, xlabel=xlabel, xticks=run_numbers)
    axes[0].legend()
    study.save_figure(figure, name, title)
