"""Export a run as one ONNX file, which is checked against PyTorch before it is kept."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crackbench.config.schema import PATCH_SIZE
from crackbench.config.settings import Settings
from crackbench.data.datasets import convert_to_tensor
from crackbench.data.sources import synthetic
from crackbench.engine import onnx_modules
from crackbench.engine.loading import load_module
from crackbench.engine.onnx_resizing import build_input_resizer, build_output_resizer
from crackbench.engine.prediction_settings import adapt_to_photos, resolve_prediction_settings
from crackbench.errors import UserError
from crackbench.files import write_atomically
from crackbench.inference.onnx_backend import PREDICTOR_METADATA_KEY, TILE_INPUT, TILE_OUTPUT
from crackbench.inference.predictor import Predictor
from crackbench.storage.run_directory import RunDirectory

TOLERANCE = 1e-3
CHECKED_SHAPES = ((331, 277), (61, 150))


def export_onnx(
    path: Path, out: Path, zoom: float | None = None, overwrite: bool = False, settings: Settings | None = None
) -> str:
    """Write `out`, and return a description of it."""
    run = RunDirectory.open(path)
    config, scale = resolve_prediction_settings(run, zoom, None, settings or {})
    if out.suffix.lower() != ".onnx":
        raise UserError(f"{out} does not end in .onnx. Give a name such as model.onnx.")
    if out.exists() and not overwrite:
        raise UserError(f"{out} exists. Choose another --out, or add --overwrite.")
    module = load_module(run, config).cpu()
    predictor = adapt_to_photos(module.create_predictor(), run, scale, zoom)
    convert, input_shape, output_shape = CONVERTERS[module.task]
    try:
        network = module.create_export_network().to(memory_format=torch.contiguous_format)
        with torch.no_grad():
            model, difference = convert(network, predictor)
        if not difference <= TOLERANCE:
            raise UserError(f"ONNX Runtime differs from PyTorch by {difference:.2g}.")
    except UserError as error:
        raise UserError(f"{config.method} cannot be exported: {error}") from error
    for key, value in {"method": config.method, "threshold": module.threshold, "scale": scale}.items():
        model.metadata_props.add(key=key, value=str(value))
    out.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(out) as partial:
        partial.write_bytes(model.SerializeToString())
    lines = [
        f"Wrote {out}. It is within {difference:.1g} of PyTorch in ONNX Runtime.",
        f"Input `photo`: float32 RGB in [0, 1], (batch, 3, {input_shape}).",
        f"Output `probability`: {output_shape}. Above {module.threshold} is crack.",
    ]
    if module.stochastic and config.sampler.steps != 1:
        lines.append(f"The file gives the first sampling step. `predict` takes {config.sampler.steps}, so it differs.")
    if predictor.scale_search or tuple(predictor.scales) != (1,):
        lines.append(
            "The graph holds one scale. `crackbench predict` with this file combines several, as the run does."
        )
    return "\n".join(lines)


def _convert_segmenter(network: nn.Module, predictor: Predictor) -> tuple[onnx.ModelProto, float]:
    """Compose three graphs, so that the ONNX back end of the `Predictor` can run the middle one alone."""
    factor = max(1, 0.5 / predictor.scale)
    photos = _generate_photos([(round(factor * height), round(factor * width)) for height, width in CHECKED_SHAPES])
    segmenter, resizer = onnx_modules.TileSegmenter(network), build_input_resizer(predictor)
    model = _convert_module(segmenter, _generate_photos(CHECKED_SHAPES)[0], TILE_INPUT, TILE_OUTPUT, free_size=True)
    first, last = _prefix_names(resizer.graph, "input/"), _prefix_names(build_output_resizer().graph, "output/")
    photo, probability = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", channels, "height", "width"])
        for name, channels in (("photo", 3), ("probability", 1))
    )
    graph = onnx.helper.make_graph(
        [*first.node, *model.graph.node, *last.node],
        "crackbench",
        [photo],
        [probability],
        model.graph.initializer,
        value_info=[*model.graph.input, *model.graph.output],
    )
    model.graph.CopyFrom(graph)
    for node in model.graph.node:
        del node.metadata_props[:]  # The exporter's stack traces, which hold the paths of the user's machine.
    options = {field.name: getattr(predictor, field.name) for field in fields(predictor) if field.name != "backend"}
    model.metadata_props.add(key=PREDICTOR_METADATA_KEY, value=json.dumps(options | {"stochastic": False}))
    # Rounding to 8 bits may differ by a level between the two, so both networks get the file's own resized photos.
    maps = [segmenter(torch.from_numpy(_run_model(resizer, batch))) for batch in photos]
    expected = [
        F.interpolate(values, batch.shape[2:], mode="bilinear") for values, batch in zip(maps, photos, strict=True)
    ]
    return model, _measure_difference(model, photos, expected)


def _convert_classifier(network: nn.Module, predictor: Predictor) -> tuple[onnx.ModelProto, float]:
    module, photos = onnx_modules.PatchProbability(network).eval(), _generate_photos([(PATCH_SIZE, PATCH_SIZE)] * 2)
    model = _convert_module(module, photos[0], "photo", "probability", free_size=False)
    return model, _measure_difference(model, photos, list(map(module, photos)))


CONVERTERS = {
    "segmentation": (_convert_segmenter, "height, width", "(batch, 1, height, width)"),
    "classification": (_convert_classifier, f"{PATCH_SIZE}, {PATCH_SIZE}", "(batch)"),
}


def _generate_photos(shapes: Sequence[tuple[int, int]]) -> list[Tensor]:
    """Return a batch of two, then a batch of one."""
    return [
        torch.stack(
            [convert_to_tensor(synthetic.generate_pavement(np.random.default_rng(n), shape)[0]) for n in range(count)]
        ).contiguous()
        for shape, count in zip(shapes, (2, 1), strict=True)
    ]


def _convert_module(module: nn.Module, example: Tensor, source: str, output: str, free_size: bool) -> onnx.ModelProto:
    axes = {0: "batch", 2: "tile_height", 3: "tile_width"} if free_size else {0: "batch"}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                onnx_modules.replace_adaptive_pools(module.eval()),
                (example,),
                dynamic_shapes=(axes,),
                input_names=[source],
                output_names=[output],
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise UserError(str(error.__cause__ or error).strip().partition("\n")[0]) from error
    assert program is not None
    return program.model_proto


def _prefix_names(graph: onnx.GraphProto, prefix: str) -> onnx.GraphProto:
    graph = onnx.compose.add_prefix_graph(graph, prefix)
    original = {prefix + name: name for name in ("photo", TILE_INPUT, TILE_OUTPUT, "probability")}
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [original.get(name, name) for name in names]
    return graph


def _run_model(model: onnx.ModelProto, photos: Tensor) -> np.ndarray:
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
        return session.run(None, {"photo": photos.numpy()})[0]
    except Exception as error:  # ONNX Runtime's errors have no common base class.
        raise UserError(f"its graph does not run with a free size ({error}).") from error


def _measure_difference(model: onnx.ModelProto, batches: list[Tensor], expected: list[Tensor]) -> float:
    pairs = zip(batches, expected, strict=True)
    return float(np.max([np.abs(_run_model(model, batch) - values.numpy()).max() for batch, values in pairs]))
