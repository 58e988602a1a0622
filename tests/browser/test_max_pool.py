"""ai.onnx.MaxPool against ONNX's node cases and NumPy. Every comparison is exact."""

import math

import numpy as np
import pytest

from tests.support.arrays import f64, normal
from tests.support.onnx_cases import node_cases
from wgkernels import CallError

OP = "ai.onnx.MaxPool"
NAN, INF = np.nan, np.inf


def window_places(size, window, stride, dilation, before, after, attrs):
    """The coordinates of each window's taps along one axis, as (windows, taps)."""
    extent = (window - 1) * dilation + 1
    auto_pad = attrs.get("auto_pad", "NOTSET")
    if auto_pad.startswith("SAME"):
        count = math.ceil(size / stride)
        total = max((count - 1) * stride + extent - size, 0)
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
    elif attrs.get("ceil_mode") and auto_pad == "NOTSET":
        count = math.ceil((size + before + after - extent) / stride) + 1
        count -= (count - 1) * stride >= size + before
    else:
        count = (size + before + after - extent) // stride + 1
    return np.arange(count)[:, None] * stride - before + np.arange(window) * dilation


def reference(x, attrs):
    """Gathers each window whole, with the flat index of every tap, and takes NumPy's argmax."""
    axes = x.ndim - 2
    pads = attrs.get("pads", [0] * 2 * axes)
    strides, dilations = (attrs.get(name, [1] * axes) for name in ("strides", "dilations"))
    geometry = zip(x.shape[2:], attrs["kernel_shape"], strides, dilations, pads[:axes], pads[axes:], strict=True)

    indices = np.arange(x.size).reshape(x.shape)
    if attrs.get("storage_order"):
        indices = indices.reshape(*x.shape[:2], *x.shape[:1:-1]).transpose(0, 1, *range(x.ndim - 1, 1, -1))

    places = [window_places(*sides, attrs) for sides in geometry]

    def windows(array, padding):
        for axis, taps in enumerate(places, start=2):
            size = x.shape[axis]
            padded = np.insert(array, size, padding, axis=axis)
            gathered = padded.take(np.where((taps >= 0) & (taps < size), taps, size), axis=axis)
            array = np.moveaxis(gathered, axis + 1, -1)
        return array.reshape(*array.shape[: x.ndim], -1)

    values, indices = windows(f64(x), -INF if x.dtype.kind == "f" else np.iinfo(x.dtype).min), windows(indices, -1)
    y = values.max(axis=-1, keepdims=True)
    winners = ((values == y) | np.isnan(values)) & (indices >= 0)
    first = np.take_along_axis(indices, winners.argmax(axis=-1, keepdims=True), axis=-1)
    return y[..., 0], first[..., 0]


def check_against(gpu, x, attrs, y, indices=None):
    """Checks the variants that give values alone and, if `indices` is given, those that give both."""
    wanted = [{"y": np.asarray(y)}]
    if indices is not None:
        wanted.append({"y": np.asarray(y), "indices": np.asarray(indices)})
    return [
        variant
        for want in wanted
        for variant in gpu.check_every_variant(OP, {"x": x}, attrs=attrs, want=want, rtol=0, atol=0)
    ]


def check(gpu, x, attrs, with_indices=True):
    y, indices = reference(x, attrs)
    return check_against(gpu, x, attrs, y, indices if with_indices else None)


def cube(axes, window, stride=1, pad=0):
    return {"kernel_shape": [window] * axes, "strides": [stride] * axes, "pads": [pad] * 2 * axes}


def awkward_floats(shape, dtype, window):
    """Mostly negative, so that padding would win, with infinities, both zeros, and NaNs of both signs."""
    x = normal(*shape, dtype=dtype) - dtype(2)
    unsigned = np.dtype(f"u{x.itemsize}")
    least_nans = (np.array([INF, -INF], dtype).view(unsigned) + 1).view(dtype)
    specials = np.concatenate([np.array([NAN, -NAN, INF, -INF, 0.0, -0.0], dtype), least_nans])
    places = np.argsort(normal(x.size))[: max(x.size // (3 * window), len(specials))]
    x.reshape(-1)[places] = np.resize(specials, len(places))
    x[0, 0] = -INF
    return x


def test_onnx_node_cases(gpu):
    for case in node_cases("MaxPool"):
        check_against(gpu, case.inputs[0], case.attrs, *case.outputs)


PATHS = [
    ("global_window_parallel", (3, 9, 7, 7), cube(2, 7)),
    ("global_window_parallel", (2, 9, 1024), cube(1, 1024)),
    ("nchw2d_k3s2p1_vec4", (2, 3, 9, 16), cube(2, 3, 2, 1)),
    ("nchw2d_k2s2_vec4", (2, 3, 7, 12), cube(2, 2, 2)),
    ("ncl1d_k2s2_x4", (2, 3, 40), cube(1, 2, 2)),
    ("ncl1d_unrolled", (2, 3, 31), cube(1, 3, 3)),
    ("ncl1d_unrolled", (2, 3, 44), cube(1, 19, 1, 9)),
    ("nchw2d_unrolled", (2, 3, 9, 10), cube(2, 3, 1, 1)),
    ("nchw2d_unrolled", (2, 2, 11, 9), cube(2, 7, 1, 3)),
    ("ncdhw3d_unrolled", (2, 2, 4, 6, 8), cube(3, 2, 2)),
    ("ncdhw3d_k5s1_tiled", (1, 2, 7, 9, 12), cube(3, 5, 1, 2)),
    ("ncl1d_separable", (2, 3, 101), cube(1, 71, 2, 35)),
    ("nchw2d_separable", (4, 3, 19, 19), cube(2, 15, 1, 7)),
    ("window_parallel", (2, 9, 32, 49), cube(2, 16, 16)),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("default, shape, attrs", PATHS, ids=[path[0] for path in PATHS])
def test_every_path_treats_nans_and_infinities_alike(gpu, dtype, default, shape, attrs):
    x = awkward_floats(shape, dtype, math.prod(attrs["kernel_shape"]))
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN warns.
        assert check(gpu, x, attrs)[0] == default


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("plane", [(128, 260), (67, 69)])
def test_a_few_large_planes_are_cut_into_chunks(gpu, dtype, plane):
    x = normal(1, 3, *plane, dtype=dtype)
    x[0, 0, -1, -1], x[0, 1, 40, 7] = 9, NAN
    check(gpu, x, {"kernel_shape": list(plane)})


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("shape, attrs", [((2, 2, 7, 8), cube(2, 3, 1, 1)), ((2, 2, 20), cube(1, 20))])
def test_eight_bit_values_over_their_whole_range(gpu, dtype, shape, attrs):
    limits = np.iinfo(dtype)
    x = np.clip(normal(*shape) * 100 + limits.min + 64, limits.min, limits.max).astype(dtype)
    x[0, 0] = limits.min
    check(gpu, x, attrs)


@pytest.mark.parametrize("seed", range(18))
def test_random_geometry(gpu, seed):
    random = np.random.default_rng(seed)
    axes = seed % 3 + 1
    window = random.integers(1, [9, 6, 4][axes - 1], axes)
    dilations = random.integers(1, 4, axes) if seed % 2 else np.ones(axes, int)
    extent = (window - 1) * dilations + 1
    attrs = {
        "kernel_shape": window.tolist(),
        "strides": random.integers(1, 5, axes).tolist(),
        "dilations": dilations.tolist(),
        "auto_pad": str(random.choice(["NOTSET", "NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"])),
        "ceil_mode": int(random.integers(2)),
        "storage_order": seed // 3 % 2,
    }
    if attrs["auto_pad"] == "NOTSET":
        attrs["pads"] = random.integers(0, np.tile(extent, 2) + 1).tolist()
    sizes = extent + random.integers(0, 9, axes)
    sizes[-1] += -sizes[-1] % random.choice([1, 2, 8])
    dtypes = [np.float32, np.int8, np.float16 if "shader-f16" in gpu.features else np.float32]
    # Few distinct values make ties, which the first must win.
    check(gpu, random.integers(-9, 2, (2, 2, *sizes)).astype(random.choice(dtypes)), attrs)


@pytest.mark.parametrize(
    "x, attrs, y, indices",
    [
        ([[1, 2, 3, 4, 5]], cube(1, 3, 3, 1) | {"ceil_mode": 1}, [[2, 5]], [[1, 4]]),
        ([[5, 1, 4, 2, 3]], cube(1, 2, 1, 1) | {"dilations": [2]}, [[1, 5, 2, 4, 2]], [[1, 0, 3, 2, 3]]),
        ([[1, 3, 2], [6, 5, 4]], {"kernel_shape": [2]}, [[3, 3], [6, 5]], [[1, 1], [3, 4]]),
        ([[NAN, NAN, 1, 2]], cube(1, 2, 2), [[NAN, 2]], [[0, 3]]),
        ([[INF, -NAN, -0.0, 0.0]], cube(1, 2, 2), [[NAN, 0]], [[1, 2]]),
        ([[1]], cube(1, 2, 1, 1) | {"dilations": [2]}, [[-INF]], [[-1]]),
    ],
    ids=["no window starts in the end padding", "dilation", "defaults", "NaN", "a late NaN", "only padding"],
)
def test_known_answers(gpu, x, attrs, y, indices):
    check_against(gpu, np.float32([x]), attrs, [y], [indices])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_padding_never_wins(gpu, dtype):
    x = np.array([[[[-4, -3], [-2, -1]]]], dtype)
    check_against(gpu, x, cube(2, 2, 2, 1), x, np.arange(4).reshape(x.shape))


def test_column_major_indices_in_three_dimensions(gpu):
    x = np.arange(48, dtype=np.float32).reshape(1, 2, 2, 3, 4)
    indices = np.reshape([9, 15, 21, 11, 17, 23, 33, 39, 45, 35, 41, 47], (1, 2, 1, 2, 3))
    check_against(gpu, x, cube(3, 2) | {"storage_order": 1}, x[:, :, 1:, 1:, 1:], indices)


@pytest.mark.parametrize(
    "variant, window", [("global_window_parallel", 3), ("ncl1d_unrolled", 1), ("ncl1d_separable", 3), ("ncl1d", 3)]
)
def test_more_workgroups_than_a_dispatch_axis_holds(gpu, variant, window):
    x, attrs = normal(1, 70_000, 3), cube(1, window)
    got = gpu.run(OP, {"x": x}, attrs=attrs, variant=variant, tunables={"THREADS": 1, "TILE_HEIGHT": 1})
    np.testing.assert_array_equal(got["y"], reference(x, attrs)[0])


@pytest.mark.parametrize("shape, pooled", [((0, 3, 4), (0, 3, 5)), ((2, 0, 4, 4), (2, 0, 5, 5))])
def test_a_zero_in_the_shape(gpu, shape, pooled):
    check_against(gpu, normal(*shape), cube(len(shape) - 2, 2, 1, 1), np.empty(pooled), np.empty(pooled, np.int64))


@pytest.mark.parametrize(
    "shape, attrs, cause",
    [
        ((4, 4), cube(1, 2), "one to three spatial axes"),
        ((1, 1, 4, 4), {}, "kernel_shape"),
        ((1, 1, 4, 4), {"kernel_shape": [2]}, "kernel_shape"),
        ((1, 1, 4, 4), {"kernel_shape": 2}, "kernel_shape"),
        ((1, 1, 4), {"kernel_shape": [2, 2]}, "kernel_shape"),
        ((1, 1, 4), {"kernel_shape": [1.5]}, "kernel_shape"),
        ((1, 1, 4), cube(1, 0), "window"),
        ((1, 1, 4), cube(1, 2, 0), "stride"),
        ((1, 1, 4), cube(1, 2) | {"dilations": [0]}, "dilation"),
        ((1, 1, 4), cube(1, 2) | {"pads": [1]}, "pads"),
        ((1, 1, 4), cube(1, 2, 1, -1), "pads must not be negative"),
        ((1, 1, 4), cube(1, 2, 1, 1) | {"auto_pad": "VALID"}, "auto_pad"),
        ((1, 1, 4), cube(1, 9), r"the window spans \[9\]"),
        ((1, 2, 4, 0, 4), cube(3, 2, 1, 1), "only padding"),
    ],
)
def test_a_bad_attribute_is_named(gpu, shape, attrs, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run(OP, {"x": normal(*shape)}, attrs=attrs)
