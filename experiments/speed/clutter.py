"""The effect of shadow, stain and crack-free augmentation on datasets that the model was not trained on."""

from collections.abc import Iterator

from crackbench.benchmark.evaluation import evaluate_run
from crackbench.data.sources.locate import get_data_home
from experiments.speed.bench import Measurement, SpeedContext

SCORE_AND_GOAL_BY_DATASET = {"crack-free-448": ("false_pixel_share", "50%"), "cracktree-448": ("f1_tolerant", "+0.10")}


def compare_clutter(context: SpeedContext) -> Iterator[Measurement]:
    for dataset in SCORE_AND_GOAL_BY_DATASET:
        if not (get_data_home() / dataset).is_dir():
            yield Measurement(f"Not measured: {get_data_home() / dataset} is missing", "", "", "")
            return
    runs = (
        context.train_fast("crack500"),
        context.train_fast("crack500", "data.clutter=0", "data.crack_free_share=0", variant="-bare"),
    )
    ours, reference = (run.read_result().metrics["f1"] for run in runs)
    yield Measurement("f1 on crack500", f"{ours:.3f}", f"{reference:.3f}", f"{ours - reference:+.3f}")
    # Crack500's close-ups are downscaled for training. Hairline cracks remain visible only at scale 1.
    for scale in (runs[0].read_result().scale, 1):
        for dataset, (score, goal) in SCORE_AND_GOAL_BY_DATASET.items():
            settings = {"dataset": str(get_data_home() / dataset), "data.scale": str(scale)}
            ours, reference = (evaluate_run(run.path, settings).metrics[score] for run in runs)
            ratio = f"{ours / reference:.0%}" if reference else "-"
            result = f"{ours - reference:+.3f}" if score == "f1_tolerant" else ratio
            yield Measurement(f"{score} on {dataset}, scale {scale}", f"{ours:.4f}", f"{reference:.4f}", result, goal)
