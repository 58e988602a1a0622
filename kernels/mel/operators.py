"""A filter's corners are rounded down to whole bins, so the manifest finds them, in float64: a pass for each filter."""

from kernels.compose import (
    FLOATS,
    Check,
    Operator,
    Pass,
    Port,
    Repeat,
    Uniform,
    Variant,
    integer,
    real,
    threads,
    u32,
    write,
)

_THREADS = 64
_MAX_FILTERS = 4096
_MAX_LENGTH = 2**24
_COUNTS = ("num_mel_bins", "dft_length", "sample_rate")
_EDGES = ("lower_edge_hertz", "upper_edge_hertz")


def _bin_of(hertz: str) -> str:
    return f"floor((attrs.dft_length + 1) * ({hertz}) / attrs.sample_rate)"


def _corner(offset: int) -> str:
    """Equal steps in mels are equal ratios of 700 + hertz."""
    return _bin_of(f"lowest * pow(highest / lowest, (repeat.index + {offset}) / (attrs.num_mel_bins + 2)) - 700")


_CORNERS = u32(left=_corner(0), peak=_corner(1), right=_corner(2))
_FILTER = Pass(
    name="filter",
    shader="mel/triangle.wgsl.jinja",
    derive={"threads": _THREADS},
    bindings=[
        write("output"),
        Uniform([*u32("bins", filters="attrs.num_mel_bins", column="repeat.index"), *_CORNERS]),
    ],
    dispatch=threads("bins", _THREADS),
)

OPERATORS = [
    Operator(
        "ai.onnx.MelWeightMatrix",
        description="A row for each bin of a one-sided DFT, and a column for each triangular filter in mels.",
        inputs={
            **{name: Port("T1", optional=True) for name in _COUNTS},
            **{name: Port("T2", optional=True) for name in _EDGES},
        },
        outputs={"output": Port(shape=["bins", "attrs.num_mel_bins"])},
        types={"T1": ["int32", "int64"], "T2": FLOATS, "T": FLOATS},
        attributes={
            **{name: integer(required=True) for name in _COUNTS},
            **{name: real(required=True) for name in _EDGES},
            "output_datatype": integer(1),
        },
        derive={
            "bins": "attrs.dft_length // 2 + 1",
            "lowest": "700 + attrs.lower_edge_hertz",
            "highest": "700 + attrs.upper_edge_hertz",
        },
        checks=[
            Check(
                f"not ({' or '.join(f'present.{name}' for name in (*_COUNTS, *_EDGES))})",
                "the inputs must be numbers or arrays, not Tensors",
            ),
            Check(
                f"attrs.num_mel_bins >= 0 and attrs.num_mel_bins <= {_MAX_FILTERS}",
                f"num_mel_bins must be from 0 to {_MAX_FILTERS}, but is `attrs.num_mel_bins`",
            ),
            Check(
                f"attrs.dft_length >= 0 and attrs.dft_length <= {_MAX_LENGTH}",
                "dft_length must be from 0 to 2^24, but is `attrs.dft_length`",
            ),
            Check("attrs.sample_rate > 0", "sample_rate must be positive, but is `attrs.sample_rate`"),
            Check(
                f"700 <= lowest and lowest <= highest and {_bin_of('attrs.upper_edge_hertz')} < bins",
                "the edges must be in order, from 0 to half the sample rate, "
                "but are `attrs.lower_edge_hertz` and `attrs.upper_edge_hertz`",
            ),
        ],
        variants=[Variant("triangles", steps=[Repeat("attrs.num_mel_bins", [_FILTER])])],
    )
]
