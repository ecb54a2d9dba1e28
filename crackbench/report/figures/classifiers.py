"""Figures on training and ranking: the ViT paper's Figures 7 and 8, and scores against a varied setting."""

from collections import defaultdict

import numpy as np

from crackbench.colors import cycle_line_styles
from crackbench.errors import UserError
from crackbench.report.figures.study import Study, create_figure


def draw_curves(study: Study) -> None:
    figure, (axes,) = create_figure(1, 2, cell_size=(5.5, 3.8))
    for (label, run), style in zip(study.select_classifiers().items(), cycle_line_styles(), strict=False):
        if not (curves := run.read_curves()):
            raise UserError(f"{run.path} was not trained, so it has no curves. Raise train.samples.")
        for axis, score in zip(axes, ("accuracy", "loss"), strict=True):
            for split, name, linestyle in (("train", "training", "--"), ("val", "validation", "-")):
                options = style | {"linestyle": linestyle, "marker": "."}
                axis.plot(curves["samples"], curves[f"{split}/{score}"], label=f"{label}, {name}", **options)
            axis.set(xlabel="training samples", ylabel=score)
    axes[1].legend(fontsize=8)
    study.save_figure(figure, "curves", "Training curves")


def compute_roc_curve(outcomes: np.ndarray) -> list[np.ndarray]:
    """Return the false and the true positive rates at each distinct probability, from (0, 0) to (1, 1)."""
    values, indices = np.unique(-outcomes["probability"], return_inverse=True)
    counts = (np.bincount(indices[outcomes["label"] == label], minlength=len(values)) for label in (0, 1))
    return [np.cumsum([0, *class_counts]) / max(1, class_counts.sum()) for class_counts in counts]


def draw_roc(study: Study) -> None:
    figure, ((axis,),) = create_figure(1, 1, cell_size=(6, 5))
    for (label, run), style in zip(study.select_classifiers().items(), cycle_line_styles(), strict=False):
        legend_label = f"{label}, AUC {study.results[label].metrics['auc']:.3f}"
        axis.plot(*compute_roc_curve(run.read_counts()[1]), label=legend_label, **style)
    axis.plot([0, 1], [0, 1], color="grey", linewidth=0.5)
    axis.set(xlabel="false positive rate", ylabel="true positive rate", aspect=1)
    axis.legend(loc="lower right")
    study.save_figure(figure, "roc", "ROC on the test patches")


def draw_variants(study: Study) -> None:
    scores_by_method: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for result in study.results.values():
        (score_name,) = result.validation
        scores_by_method[f"{result.method}, {score_name}"][result.variant].append(result.metrics[score_name])
    figure, ((axis,),) = create_figure(1, 1, cell_size=(8, 4))
    for (label, scores), style in zip(scores_by_method.items(), cycle_line_styles(), strict=False):
        ticks = [variant.replace("=", "\n") for variant in scores]
        axis.plot(ticks, [np.mean(by_seed) for by_seed in scores.values()], marker="o", label=label, **style)
    axis.set(ylabel="test score")
    axis.legend()
    study.save_figure(figure, "variants", "Test score against the varied setting")
