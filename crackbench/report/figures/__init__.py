"""The figures that an experiment can request. Each is drawn from run directories alone."""

from collections.abc import Callable

from crackbench.report.figures import classifiers, sampling, segmenters, windows
from crackbench.report.figures.study import Study

FIGURES: dict[str, Callable[[Study], None]] = {
    "predictions": segmenters.draw_predictions,
    "confusion": segmenters.draw_confusion,
    "timing": segmenters.draw_timing,
    "transfer": segmenters.draw_transfer,
    "runs": sampling.draw_runs,
    "steps": sampling.draw_steps,
    "curves": classifiers.draw_curves,
    "roc": classifiers.draw_roc,
    "variants": classifiers.draw_variants,
    "localisation": windows.draw_localisation,
    "stages": windows.draw_stages,
}
