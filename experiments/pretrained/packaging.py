"""Turn a finished run into the packaged one: half-precision weights, an ONNX export, and no path or photo name."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from safetensors.numpy import load_file, save

from crackbench.engine.export import export_onnx
from crackbench.files import write_json
from crackbench.storage.pretrained import PRETRAINED_ONNX_FILE
from crackbench.storage.run_directory import RunDirectory

CHECKSUM_FILE_NAME = "SHA256SUMS"
MIN_HALVED_SIZE = 1024  # Smaller tensors, such as batch norm's statistics, stay exact.


def package_run(source: RunDirectory, directory: Path) -> None:
    packaged, manifest, config = RunDirectory(directory), source.read_manifest(), source.read_config()
    packaged.prepare(
        replace(config, dataset=manifest.name, data=replace(config.data, root=None, workers=None)),
        replace(manifest, root="", samples=[], inherited=manifest.list_learned_signatures()),
    )
    write_json(packaged.result_file, source.read_result().model_copy(update={"gallery": []}).to_json())
    tensors = {name: _halve(values) for name, values in load_file(source.weights).items()}
    packaged.weights.write_bytes(save(tensors))
    export_onnx(directory, onnx_file := directory / PRETRAINED_ONNX_FILE.name, overwrite=True)
    onnx.save(_halve_initializers(onnx.load(onnx_file)), onnx_file)
    lines = (
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in (onnx_file, packaged.weights)
    )
    (directory / CHECKSUM_FILE_NAME).write_text("".join(lines))


def _halve(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float16) if values.dtype == np.float32 and values.size >= MIN_HALVED_SIZE else values


def _halve_initializers(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime casts them back to float32 once, when it loads the file."""
    for initializer in model.graph.initializer:
        name, values = initializer.name, onnx.numpy_helper.to_array(initializer)
        if (halved := _halve(values)) is not values:
            initializer.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}/half"))
            model.graph.node.insert(
                0, onnx.helper.make_node("Cast", [initializer.name], [name], to=onnx.TensorProto.FLOAT)
            )
    return model
