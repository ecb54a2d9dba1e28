"""Pool the folds of one seed into a result in which every photo is tested once."""

import statistics
from collections.abc import Sequence

import numpy as np

from crackbench.report.loading import ScoredRun
from crackbench.report.tasks import TASKS
from crackbench.scoring import protocols
from crackbench.storage.result import RunResult

AVERAGED_FIELDS = ("threshold", "flops_per_image", "train_samples", "train_seconds", "seconds_per_image")


def pool_folds(folds: Sequence[ScoredRun]) -> RunResult:
    """Scores come from the counts of all folds, each at its own threshold. Costs are those of the mean fold."""
    first, results = folds[0].result, [run.result for run in folds]
    if len(folds) == 1:
        return first
    rows = np.concatenate([run.rows for run in folds])
    thresholds = np.concatenate([np.full(len(run.rows), run.result.threshold) for run in folds])
    protocol_rows = {name: np.concatenate([run.protocol_rows[name] for run in folds]) for name in first.protocols or {}}
    values_by_field = {name: [getattr(result, name) for result in results] for name in AVERAGED_FIELDS}
    fields = {
        **{name: statistics.fmean(values) for name, values in values_by_field.items() if None not in values},
        "metrics": TASKS[first.task].compute_scores(rows, thresholds),
        "protocols": protocols.compute_scores(protocol_rows),
        "confusion": {cell: sum(result.confusion[cell] for result in results) for cell in first.confusion},
        "validation": {name: statistics.fmean(each.validation[name] for each in results) for name in first.validation},
        "fold": None,
    }
    if first.sampler:  # Each fold calibrates its own.
        choices = {key: dict.fromkeys(str((each.sampler or {})[key]) for each in results) for key in first.sampler}
        fields["sampler"] = {key: " or ".join(values) for key, values in choices.items()}
    return first.model_copy(update=fields)
