"""MaxPool. Taking a value twice does no harm to a maximum, so it has two methods that the sums lack."""

from __future__ import annotations

from kernels.compose import (
    FLOATS,
    Operator,
    Pass,
    Port,
    Scratch,
    Storage,
    Uniform,
    Variant,
    i32,
    integer,
    merged,
    read,
    u32,
    workgroups,
    write,
)
from kernels.compose.windows import each_axis
from kernels.pools.geometry import ATTRIBUTES, CHECKS, GEOMETRY, POOLED, SOURCE, TUNABLES, widest_piece
from kernels.pools.loops import looped
from kernels.pools.tiles import tiled

_VALUES_ONLY = "not present.indices"
_LAYOUTS = {1: "ncl1d", 2: "nchw2d", 3: "ncdhw3d"}


def _into(scratch: Scratch) -> Storage:
    return write(scratch, "pooled", element="$storeType")


def _out_of(scratch: Scratch) -> Storage:
    return read(scratch, "source", element="$loadType")


def _whole_planes() -> Variant:
    """The window is the plane. With too few planes to fill the GPU, each is cut into chunks."""
    maxima = Scratch("maxima", "int32", "planes * chunks")
    params = Uniform([*u32(jobs="planes * chunks"), *u32("chunks", "pieces", chunkPieces="ceilDiv(pieces, chunks)")])
    shader = "pools/pool-plane.wgsl.jinja"
    return Variant(
        "global_window_parallel",
        priority=50,
        when=[
            _VALUES_ONLY,
            "outputCount == planes and sameShape(pad, [0, 0, 0]) and numel(dilation) == 1",
            "sameShape(attrs.kernel_shape, suffix(shapes.x, 2))",
        ],
        derive={
            "loadWidth": widest_piece("taps"),
            "loadType": "pieceTypes[log2ceil(loadWidth)]",
            "pieces": "taps // loadWidth",
            "lanes": "min(pow2ceil(max(pieces / tunables.LOADS, min(pieces / 2, 8))), threads)",
            "loadsInFlight": "min(ceilDiv(pieces, lanes), tunables.LOADS)",
            "chunks": "max(min(pieces // (threads * 16), 2048 // planes), 1)",
        },
        steps=[
            Pass(
                name="planes",
                shader=shader,
                bindings=[SOURCE, POOLED, params],
                dispatch=workgroups("ceilDiv(planes * lanes, threads) if chunks == 1 else 0"),
            ),
            Pass(
                name="chunks",
                shader=shader,
                bindings=[SOURCE, _into(maxima), params],
                dispatch=workgroups("ceilDiv(planes * chunks * lanes, threads) if chunks > 1 else 0"),
            ),
            Pass(
                name="join",
                shader=shader,
                derive={"loadWidth": 1, "loadType": "storeType", "lanes": "threads", "pieces": "chunks", "chunks": 1},
                bindings=[_out_of(maxima), POOLED, params],
                dispatch=workgroups("planes if pieces > 1 else 0"),
            ),
        ],
    )


def _separable(axes: int) -> Variant:
    """A pass for each axis, from the innermost."""
    words = "volumes * imageSize[0] * outSize[2] * dtypeBytes(dtypes.T) / 4"
    between = [
        Scratch("after_width", "int32", f"ceil({words} * imageSize[1])"),
        Scratch("after_height", "int32", f"ceil({words} * outSize[1])"),
    ][: axes - 1]
    sources, sinks = [SOURCE, *map(_out_of, between)], [*map(_into, between), POOLED]
    sizes = u32(jobs="jobs[axis]", length="imageSize[axis]", outLength="outSize[axis]", inner="inner(outSize, axis)")
    return Variant(
        f"{_LAYOUTS[axes]}_separable",
        priority=25,
        when=[_VALUES_ONLY, f"axes == {axes}", "overlap > 1"],
        demote_when=["overlap <= 2", "outputCount < 4096 and taps >= 128"],
        derive={
            "longestRuns": [8, 8, 5],
            "runs": each_axis("min(ceilDiv(window[{k}], stride[{k}]), longestRuns[{k}]) if dilation[{k}] == 1 else 1"),
            "jobs": each_axis(
                "volumes * outer(imageSize, {k}) * ceilDiv(outSize[{k}], runs[{k}]) * inner(outSize, {k})"
            ),
        },
        steps=[
            Pass(
                name=("depth", "height", "width")[axis],
                shader="pools/pool-axis.wgsl.jinja",
                derive={"axis": axis},
                bindings=[source, sink, Uniform([*sizes, *i32(pad="pad[axis]")])],
                dispatch=workgroups("ceilDiv(jobs[axis], threads)"),
            )
            for axis, source, sink in zip((2, 1, 0), sources, sinks, strict=False)
        ],
    )


def _looped(variant_id: str, *when: str, in_teams: bool = False) -> list[Variant]:
    """Without indices, and with them."""
    shader = "pools/pool-window.wgsl.jinja"
    return [
        looped(variant_id, _VALUES_ONLY, *when, shader=shader, in_teams=in_teams),
        looped(
            f"{variant_id}_indices",
            "present.indices",
            *when,
            shader=shader,
            in_teams=in_teams,
            outputs=[write("indices")],
        ),
    ]


# The published package has ids for these common windows. Here they are tiled like any other small one.
_IN_QUADS = "imageSize[2] % 4 == 0"
_NAMED_WINDOWS = {
    "nchw2d_k3s2p1_vec4": ["axes == 2", "sameShape(window + stride + pad, [1, 3, 3, 1, 2, 2, 0, 1, 1])", _IN_QUADS],
    "nchw2d_k2s2_vec4": ["axes == 2", "sameShape(window + stride, [1, 2, 2, 1, 2, 2])", _IN_QUADS],
    "ncl1d_k2s2_x4": ["axes == 1", "window[2] == 2 and stride[2] == 2", _IN_QUADS],
    "ncdhw3d_k5s1_tiled": ["sameShape(window + stride, [5, 5, 5, 1, 1, 1])"],
}

MAX_POOL = Operator(
    "ai.onnx.MaxPool",
    since_version=22,
    description="The maximum of each window, in one to three dimensions. A NaN wins its window; padding never does.",
    inputs={"x": Port(description="(batch, channels), then one to three pooled axes.")},
    outputs={
        "y": Port(
            shape="pooledShape",
            description="A window that covers only padding gives -infinity, or the lowest integer.",
        ),
        "indices": Port(
            "int64",
            storage="int32",
            optional=True,
            shape="pooledShape",
            description="Where in the flattened x each window's first maximum lies, or -1 if it covers only padding.",
        ),
    },
    types={"T": [*FLOATS, "int8", "uint8"]},
    attributes=dict(sorted((ATTRIBUTES | {"storage_order": integer(0, values=[0, 1])}).items())),
    tunables=TUNABLES,
    derive=merged(
        GEOMETRY,
        {
            "overlap": "taps / numel(stride)",
            "inset": each_axis("window[{k}] - max(pad[{k}], padAfter[{k}])"),
            "edgesStandIn": "numel(dilation) == 1 and min(inset[0], inset[1], inset[2]) > 0",
        },
    ),
    checks=CHECKS,
    variants=[
        _whole_planes(),
        *(tiled(variant_id, _VALUES_ONLY, *when, priority=35) for variant_id, when in _NAMED_WINDOWS.items()),
        *(tiled(f"{layout}_unrolled", _VALUES_ONLY, f"axes == {axes}") for axes, layout in _LAYOUTS.items()),
        *map(_separable, _LAYOUTS),
        *_looped("window_parallel", in_teams=True),
        *_looped("nchw2d_uint8", "axes == 2", "tensorDtypes.x == 'uint8'"),
        *(variant for axes, layout in _LAYOUTS.items() for variant in _looped(layout, f"axes == {axes}")),
    ],
    parts={"keys.wgsl.jinja": "pools/maximum-keys.wgsl.jinja"},
)
