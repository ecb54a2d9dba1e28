"""The `Predictor`'s resizing as ONNX graphs, for programs that run an exported file without crackbench."""

# mypy: ignore-errors
# ONNX Script translates these functions to graphs; `/` on integers is floor division there.

import math
from fractions import Fraction

import onnx
import onnx.inliner
from onnxscript import FLOAT, script
from onnxscript import opset18 as op

from crackbench.inference.predictor import Predictor

IMAGES = FLOAT[None, None, None, None]


def build_input_resizer(predictor: Predictor) -> onnx.ModelProto:
    """Return a model from `photo` to `tiles`."""
    numerator, denominator = Fraction(predictor.scale).limit_denominator(10_000).as_integer_ratio()
    input_size = predictor.input_size or 1
    min_side, max_side = predictor.stretch_range if predictor.input_size else (0, 0)
    tap_count = math.ceil(1.25 * max(1 / predictor.scale, max_side / input_size, 1)) + 1

    @script(default_opset=op)
    def resize_input(photo: IMAGES) -> IMAGES:
        lengths = op.Shape(photo, start=2)
        doubled = lengths * 2 * numerator + denominator
        scaled = (doubled - doubled / 2 / denominator % 2) / 2 / denominator  # Half rounds to even, as in Python.
        stretches = (op.ReduceMin(lengths) >= min_side) & (op.ReduceMax(lengths) <= max_side)
        counts = op.Where(stretches, lengths * 0 + input_size, op.Max(scaled, 1))
        shrinks = op.ReduceMin(counts - lengths) < 0
        grows = op.ReduceMax(counts - lengths) > 0
        taps = op.Range(0, tap_count, 1)
        rows, row_weights = _compute_taps(lengths[0], counts[0], taps, shrinks, grows)
        columns, column_weights = _compute_taps(lengths[1], counts[1], taps, shrinks, grows)
        by_rows = op.ReduceSum(op.Gather(photo, rows, axis=2) * op.Unsqueeze(row_weights, [2]), [3], keepdims=0)
        resized = op.ReduceSum(op.Gather(by_rows, columns, axis=3) * column_weights, [4], keepdims=0)
        tiles = op.Round(resized * 255.0) / 255.0
        return tiles  # noqa: RET504 - The variable names the output.

    @script(default_opset=op)
    def keep_input(photo: IMAGES) -> IMAGES:
        tiles = op.Identity(photo)
        return tiles  # noqa: RET504

    function = resize_input if predictor.input_size or predictor.scale != 1 else keep_input
    return onnx.inliner.inline_local_functions(function.to_model_proto(ir_version=10))


def build_output_resizer() -> onnx.ModelProto:
    """Return a model from `tile_probability` and `photo` to `probability`."""

    @script(default_opset=op)
    def resize_output(tile_probability: IMAGES, photo: IMAGES) -> IMAGES:
        shape = op.Concat(op.Shape(tile_probability, end=2), op.Shape(photo, start=2), axis=0)
        probability = op.Resize(tile_probability, None, None, shape, mode="linear")
        return probability  # noqa: RET504

    return resize_output.to_model_proto(ir_version=10)


@script(default_opset=op)
def _compute_taps(length, count, taps, shrinks, grows):
    """Return (`count`, taps) input indices and weights. ONNX has no area filter.

    Positions are in units of 1 / `count` of an input pixel. OpenCV's area filter has two taps if the other axis grows.
    """
    start = op.Unsqueeze(op.Range(0, count, 1), [1]) * length
    end = start + length
    centre = op.Max(start * 2 + length - count, 0)
    first = op.Where(shrinks, start / count, centre / count / 2)
    left = (first + taps) * count
    area = op.Max(op.Min(end, left + count) - op.Max(start, left), 0)
    divisor = op.Where(shrinks, length, count * 2)
    second = op.Where(shrinks, op.Max(end - (first + 1) * count, 0), centre - first * count * 2)
    linear = op.Where(op.Equal(taps, 0), divisor - second, op.Where(op.Equal(taps, 1), second, second * 0))
    weights = op.Where(op.And(shrinks, op.Not(grows)), area, linear)
    return op.Min(first + taps, length - 1), op.Cast(weights, to=1) / op.Cast(divisor, to=1)
