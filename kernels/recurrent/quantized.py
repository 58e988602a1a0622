"""onnxruntime's DynamicQuantizeLSTM."""

from __future__ import annotations

from dataclasses import replace

from kernels.compose import Check, Port, Scratch, Step, has_shape, quoted, read, u32, write
from kernels.compose.optional import for_each_of
from kernels.recurrent.layers import LSTM_CELL, layer
from kernels.recurrent.passes import ARRANGED, Weights

_INPUT_WEIGHTS = Scratch("input_weights", "float32", "columns * features")


def _dequantize(port: str, depth: str, target: Scratch, place: str) -> Step:
    """The port is (directions, depth, gates x hidden). `place` is WGSL for where a weight goes, in those three."""
    statements = [
        "let gates = 4u * params.hidden",
        "let direction = i / gates / params.depth",
        "let k = i / gates % params.depth",
        "let column = i % gates",
        "let at = (direction * gates + column) / params.columnsEach",
        f"real[{place}] = f32(i32({port}[i]) - i32(zero_points[at])) * scales[at]",
    ]
    return for_each_of(
        port,
        f"dequantize_{port}",
        quoted("; ".join(statements)),
        read(port),
        read(f"{port}_scale", "scales"),
        read(f"{port}_zero_point", "zero_points"),
        write(target, "real", element="f32"),
        fields=u32("hidden", depth=depth, columnsEach=f"columns // numel(shapes.{port}_scale)"),
    )


def _checks(port: str, depth: str) -> list[Check]:
    scale = f"{port}_scale"
    return [
        has_shape(port, f"[directions, {depth}, 4 * hidden]", f"which is (directions, {depth}, 4 x hidden)"),
        Check(
            f"sameShape(shapes.{scale}, [directions]) or sameShape(shapes.{scale}, [directions, 4 * hidden])",
            f"`{scale}` must have the shape `[directions]` or `[directions, 4 * hidden]`",
        ),
        has_shape(f"{port}_zero_point", f"shapes.{scale}", f"as {scale} has"),
    ]


_LSTM = layer(
    "com.microsoft.DynamicQuantizeLSTM",
    "LSTM with transposed 8-bit weights. Unlike onnxruntime, it does not round X or the hidden state to 8 bits. It runs"
    " on the dequantized weights",
    LSTM_CELL,
    Weights(
        hidden="dim(shapes.R, 1)",
        checks=[*_checks("W", "features"), *_checks("R", "hidden")],
        steps=[
            _dequantize("W", "features", _INPUT_WEIGHTS, "(direction * gates + column) * params.depth + k"),
            _dequantize(
                "R",
                "hidden",
                ARRANGED,
                "(direction * params.depth + k) * gates + column % params.hidden * 4u + column / params.hidden",
            ),
        ],
        input_weights=_INPUT_WEIGHTS,
    ),
)

DYNAMIC_QUANTIZE_LSTM = replace(
    _LSTM,
    since_version=1,
    inputs={
        **_LSTM.inputs,
        **{port: Port("T2") for port in "WR"},
        **{f"{port}_{part}": Port(dtype) for port in "WR" for part, dtype in (("scale", "T"), ("zero_point", "T2"))},
    },
    types={"T": ("float32",), "T2": ("uint8", "int8")},
)
