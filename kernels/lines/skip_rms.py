"""SkipSimplifiedLayerNormalization. Every layer of a decoder runs it, so it has a shader of its own."""

from __future__ import annotations

from dataclasses import dataclass

from kernels.compose import (
    FLOATS,
    Check,
    Form,
    Operator,
    Pass,
    Port,
    Scratch,
    Storage,
    Uniform,
    Variant,
    f32,
    forms,
    has_shape,
    merged,
    only_if,
    quoted,
    read,
    real,
    u32,
    workgroups,
    write,
)
from kernels.lines.layout import MOST_HELD, PIECE, THREAD_LIMIT, alignment, pieces_aimed
from kernels.lines.normalizations import rows_with_skip

_ROWS = rows_with_skip("inputT", "skipT")
_SQUARES = Scratch("chunk_squares", "float32", "lineCount * chunks")
_PARAMS = Uniform(
    [
        *u32(teams="lineCount * chunks", chunks="chunks", pieces="pieces", skipRows="skipRows"),
        *f32(rowLength="lineLength", epsilon="attrs.epsilon"),
    ]
)


@dataclass(frozen=True)
class _Loads:
    """Of the variants that give no statistics."""

    suffix: str
    when: tuple[str, ...]
    widest: int


_LOADS = [
    _Loads("_vec4_f16", when=("dtypes.T == 'f16'", "lineLength % 4 == 0"), widest=8),
    _Loads("_vec4", when=("dtypes.T == 'f32'", "lineLength % 4 == 0"), widest=4),
    _Loads("_f16", when=("dtypes.T == 'f16'",), widest=2),
    _Loads("", when=("dtypes.T == 'f32'",), widest=2),
]


def _variants() -> list[Variant]:
    plain, with_statistics = [], []
    for form in forms("meanT", "invStdT", "biasT", "residualT"):
        if "meanT" in form or "invStdT" in form:
            statistics = "inv" if "meanT" not in form else "both" if "invStdT" in form else "mean"
            extras = "_".join(port.removesuffix("T") for port in ("biasT", "residualT") if port in form)
            with_statistics.append(_variant(f"stats_{statistics}_{extras or 'plain'}", form, widest=8))
        else:
            stem = ("bias" if "biasT" in form else "no_bias") + ("" if "residualT" in form else "_output_only")
            plain += [_variant(stem + loads.suffix, form, loads.when, widest=loads.widest) for loads in _LOADS]
    return plain + with_statistics


def _variant(variant_id: str, form: Form, when: tuple[str, ...] = (), *, widest: int) -> Variant:
    def stage(name: str, *bindings: Storage) -> Pass:
        return Pass(
            name=name,
            shader="lines/skip-rms.wgsl.jinja",
            derive={"stage": quoted(name)},
            bindings=[*(binding for binding in bindings if binding.target not in form.absent), _PARAMS],
            dispatch=workgroups("ceilDiv(lineCount * chunks * lanes, threads)"),
        )

    source, skip, gamma, bias = (
        read(f"{name}T", name, element="$piece") for name in ("input", "skip", "gamma", "bias")
    )
    output, residual = (write(f"{name}T", name, element="$piece") for name in ("output", "residual"))
    mean, inverse = write("meanT", "mean"), write("invStdT", "inverse_deviation")
    return Variant(
        variant_id,
        when=[*form.when, *when],
        derive={
            "width": f"min(widestPiece, {widest})",
            "piece": PIECE,
            "pieces": "lineLength // width",
            "rowFits": f"pieces <= mostLanes * {MOST_HELD}",
            "piecesAimed": pieces_aimed("ceilDiv(tunables.VALUES, max(width, 4))"),
            "lanes": "min(pow2ceil(max(pieces / piecesAimed, min(pieces, 8))), mostLanes)",
            "held": "max(ceilDiv(pieces, lanes), 1) if rowFits else 4",
            "chunks": "1 if rowFits else ceilDiv(pieces, lanes * held)",
            "threads": "max(lanes, min(tunables.THREADS, mostLanes))",
        },
        steps=[
            only_if("rowFits", stage("whole", source, skip, gamma, bias, output, residual, mean, inverse)),
            # The two passes of a long row share out the outputs, to stay within 8 storage buffers.
            only_if(
                "not rowFits",
                stage("measure", source, skip, bias, write(_SQUARES), residual, mean),
                stage("scale", source, skip, gamma, bias, read(_SQUARES), output, inverse),
            ),
        ],
    )


def _statistic(description: str) -> Port:
    return Port("float32", optional=True, shape="shapes.inputT[:-1] + [1]", description=description)


SKIP_RMS_NORMALIZATION = Operator(
    "com.microsoft.SkipSimplifiedLayerNormalization",
    since_version=1,
    description="Adds input, skip and bias, divides each row by its root mean square, and multiplies by gamma.",
    inputs={
        "inputT": Port(description="(batch, sequence, hidden) or (tokens, hidden)."),
        "skipT": Port(description="The input's shape, or one batch entry that serves them all."),
        "gammaT": Port(description="(hidden)."),
        "biasT": Port(optional=True, description="(hidden)."),
    },
    outputs={
        "outputT": Port(shape="shapes.inputT"),
        "meanT": _statistic("Zeros, as in ONNX Runtime: this normalization subtracts no mean."),
        "invStdT": _statistic("1 / sqrt(mean square + epsilon) of each row."),
        "residualT": Port(optional=True, shape="shapes.inputT", description="input + skip + bias."),
    },
    types={"T": FLOATS},
    attributes={"epsilon": real(1e-12)},
    tunables={
        "VALUES": 16,  # How many values a thread aims to hold, in loads of four or more.
        "THREADS": 128,  # The least size of a workgroup, a power of two.
    },
    derive=merged(
        _ROWS.derive,
        {
            "skipRows": "outer(shapes.skipT, -1)",
            "skipRepeats": "skipRows != lineCount",
            "widestPiece": f"min({alignment('lineLength')}, 16 // dtypeBytes(dtypes.T))",
            "mostLanes": f"min({THREAD_LIMIT}, 1024)",
        },
    ),
    checks=[
        *_ROWS.checks,
        *(has_shape(port, "[lineLength]", "as a row has") for port in ("gammaT", "biasT")),
        Check("attrs.epsilon >= 0", "epsilon must not be negative, but is `attrs.epsilon`"),
    ],
    variants=_variants(),
)
