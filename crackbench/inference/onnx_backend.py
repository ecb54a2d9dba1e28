"""Run an exported ONNX file as a back end of the `Predictor`, without importing torch."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from crackbench.errors import UserError
from crackbench.inference.predictor import Predictor
from crackbench.inference.tiling import TileKey

# The tensors between which an exported graph holds the network alone, without its own resizing.
TILE_INPUT, TILE_OUTPUT = "tiles", "tile_probability"
PREDICTOR_METADATA_KEY = "predictor"
ERROR_SEVERITY = 3


class OnnxBackend:
    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = ERROR_SEVERITY
        # Other threads decode and measure meanwhile, and need the cores that idle workers would spin on.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self.input_name = self.session.get_inputs()[0].name

    def __call__(self, tiles: np.ndarray, keys: Sequence[TileKey]) -> np.ndarray:
        images = np.ascontiguousarray(tiles.transpose(0, 3, 1, 2), np.float32)
        return self.session.run(None, {self.input_name: images / 255 if tiles.dtype == np.uint8 else images})[0][:, 0]


def load_onnx_predictor(path: Path) -> Predictor:
    try:
        backend = OnnxBackend(model := path.read_bytes())
        options = json.loads(backend.session.get_modelmeta().custom_metadata_map[PREDICTOR_METADATA_KEY])
        if options["scale"] != 1 or options["input_size"]:
            backend = OnnxBackend(_remove_resizing(model))
        return Predictor(backend, **options)
    except Exception as error:  # ONNX Runtime's errors have no common base class.
        raise UserError(
            f"{path} is not a segmenter exported by crackbench 0.4 or later. Run `crackbench export` on its run."
        ) from error


def _remove_resizing(model: bytes) -> bytes:
    import onnx  # Slow to import, and the pretrained model does not need it.

    extractor = onnx.utils.Extractor(onnx.load_from_string(model))
    return extractor.extract_model([TILE_INPUT], [TILE_OUTPUT]).SerializeToString()
