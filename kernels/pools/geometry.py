"""What every pool derives, checks and binds.

Lists run depth, height, width. Below three axes, the planes take the place of the next axis out.
"""

from __future__ import annotations

from kernels.compose import Check, Derive, Uniform, flag, i32, integers, merged, read, u32, write
from kernels.compose.windows import (
    WINDOW_ATTRIBUTES,
    each_axis,
    sliding_windows,
    window_checks,
    window_settings,
    windows_fit,
)

ATTRIBUTES = WINDOW_ATTRIBUTES | {"ceil_mode": flag(), "kernel_shape": integers(required=True)}

TUNABLES = {
    "THREADS": 0,  # The size of a workgroup, a power of two. 0 is automatic.
    "TILE_DEPTH": 0,  # Outputs of a thread along the depth. 0 chooses by the geometry.
    "TILE_HEIGHT": 0,
    "TILE_WIDTH": 0,  # 1, 2 or 4.
    "LOADS": 8,  # Loads of a thread on a whole plane; twice it on a shared window.
}

_LONGEST = 2**30

GEOMETRY: Derive = merged(
    {"planes": "numel(prefix(shapes.x, 2))", "roundsUp": "attrs.ceil_mode == 1 and attrs.auto_pad == 'NOTSET'"},
    window_settings(image="shapes.x", kernel="attrs.kernel_shape", missing_sizes="[1, planes]"),
    sliding_windows(rounds_up="roundsUp"),
    {
        "volumes": "planes if axes == 3 else 1",
        "outSize": each_axis("imageSize[{k}] and windows[{k}]"),
        "pooledShape": "prefix(shapes.x, 2) + suffix(outSize, 3 - axes)",
        "outputCount": "numel(pooledShape)",
        "taps": "numel(window)",
        "half": "dtypes.T == 'f16'",
        "isFloat": "half or dtypes.T == 'f32'",
        # What one load or store of 1, 2, 4 or 8 values is, as bits.
        "pieceTypes": "['f16', 'i32', 'vec2i', 'vec4i'] if half else ['i32', 'vec2i', 'vec4i']",
        "loadType": "pieceTypes[0]",
        "storeType": "pieceTypes[0]",
        "threads": "tunables.THREADS or 128",
    },
)

CHECKS = [
    *window_checks(image="x", kernel="kernel_shape"),
    Check(
        f"(extent + stride) | sort | last <= {_LONGEST}",
        "a window may span, and a stride may be, at most 2^30, but they are `suffix(extent, 3 - axes)` and `strides`",
    ),
    windows_fit(image="x", counts="outSize"),
    Check(
        "numel(suffix(shapes.x, 2)) > 0 or min(windows[0], windows[1], windows[2]) <= 0",
        "an axis of `x` is empty, so its windows would hold only padding",
    ),
]

SOURCE = read("x", "source", element="$loadType")
POOLED = write("y", "pooled", element="$storeType")
PARAMS = Uniform(
    [
        *u32("jobs", depth="imageSize[0]", height="imageSize[1]", width="imageSize[2]"),
        *u32(outDepth="outSize[0]", outHeight="outSize[1]", outWidth="outSize[2]"),
        *i32(padFront="pad[0]", padTop="pad[1]", padLeft="pad[2]"),
    ]
)


def widest_piece(count: str, *, allows_eight: str = "half") -> str:
    """The most values in one load, of at most 16 bytes, that divide `count`."""
    return f"pick([[{allows_eight} and {count} % 8 == 0, 8], [{count} % 4 == 0, 4]], 2 - {count} % 2)"
