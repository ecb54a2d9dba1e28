"""Choose the threshold on validation data, and between the new weights and those that training started from."""

from dataclasses import dataclass
from typing import Any

from lightning.pytorch.utilities import rank_zero_only

from crackbench.engine.evaluation import Evaluator
from crackbench.engine.stages import Stage
from crackbench.engine.weights import load_weights, save_weights
from crackbench.scoring.sets import summarize_by_set
from crackbench.storage.result import FineTuning
from crackbench.storage.run_directory import RunDirectory

MIN_VALIDATION_IMAGES = 5  # A threshold that is chosen on fewer fits those images alone.
MIN_GAIN_OVER_PARENT_THRESHOLD = 0.01


@dataclass(frozen=True)
class Selection:
    threshold: float
    score: float  # At `threshold`.
    scores: dict[str, float]


class ParentEvaluator(Evaluator):
    """Its stages have other names, so that the saved results of the new weights are not reused."""

    def _create_stage(self, name: str, *arguments: Any) -> Stage:
        return super()._create_stage(f"{name} the parent", *arguments)


def select_threshold(evaluator: Evaluator, tune: bool, min_gain: float = 0.0) -> Selection:
    """Keep the module's threshold, unless enough validation images score `min_gain` higher at another."""
    module, rows = evaluator.module, evaluator.score_split("val").rows
    set_indices = evaluator.data.get_dataset("val", module.task).get_set_indices()
    kept, best = (summarize_by_set(module.get_metric(), rows, set_indices, tuned) for tuned in (False, True))
    if tune and len(rows) >= MIN_VALIDATION_IMAGES and best.monitored_score >= kept.monitored_score + min_gain:
        return Selection(best.best_threshold, best.monitored_score, best.scores)
    return Selection(module.threshold, kept.monitored_score, kept.scores)


def compare_with_parent(
    evaluator: Evaluator, run: RunDirectory, parent: RunDirectory, trained: Selection
) -> tuple[Selection, FineTuning]:
    """Leave the better weights in the module and in `run`. Return their selection, and both scores."""
    module, score_name = evaluator.module, evaluator.module.get_metric().score_name
    rank_zero_only(load_weights)(module, parent.weights)
    inherited = select_threshold(ParentEvaluator(**vars(evaluator)), tune=False)
    keeps_parent = inherited.score > trained.score
    rank_zero_only(save_weights if keeps_parent else load_weights)(module, run.weights)
    comparison = FineTuning(score=score_name, parent=inherited.score, trained=trained.score, kept_parent=keeps_parent)
    return inherited if keeps_parent else trained, comparison
