"""Resize, Upsample, GridSample, AffineGrid and RoiAlign."""

import numpy as np
import pytest

from tests.browser.one_node import both_runtimes
from tests.support.arrays import f64, normal
from tests.support.onnx_reference import reference
from wgkernels import CallError

F32, F16, I64, U8 = np.float32, np.float16, np.int64, np.uint8
CROP = "tf_crop_and_resize"


def check_resize(gpu, x, transform, **attrs):
    inputs = {"X": x} | {name: attrs.pop(name, None) for name in ("roi", "scales", "sizes")}
    inputs |= {name: np.array(value) for name, value in inputs.items() if value is not None}
    attrs["coordinate_transformation_mode"] = transform
    # Before onnx 1.24, the reference fails on a negative axis.
    want = reference("Resize", inputs, attrs | {"axes": [axis % x.ndim for axis in attrs.get("axes", range(x.ndim))]})
    return gpu.check_every_variant("ai.onnx.Resize", inputs, want=want, attrs=attrs)


@pytest.mark.parametrize(
    "transform, attrs, dtype",
    [
        ("asymmetric", {"nearest_mode": "floor"}, F32),
        ("half_pixel", {"mode": "linear"}, F32),
        ("pytorch_half_pixel", {"mode": "linear"}, F16),
    ],
)
def test_doubling(gpu, transform, attrs, dtype):
    x = normal(2, 7, 13, 22, dtype=dtype)
    assert "doubled" in check_resize(gpu, x, transform, scales=[1.0, 1, 2, 2], **attrs)


@pytest.mark.parametrize(
    "shape, transform, attrs",
    [
        ((2, 9, 11, 8), "align_corners", {"mode": "linear", "sizes": [2, 20, 17, 8]}),
        ((3, 90, 70), "half_pixel", {"mode": "cubic", "sizes": [3, 17, 90], "antialias": 1, "exclude_outside": 1}),
        ((2, 3, 5, 6, 7), "half_pixel_symmetric", {"mode": "linear", "scales": [1.8, 2.5], "axes": [-1, 2]}),
        ((9, 30, 40), CROP, {"mode": "linear", "sizes": [9, 41, 23], "roi": [0, 1, -0.2, 1, 0, 1.1]}),
        ((200_000,), "half_pixel", {"mode": "linear", "sizes": [70_001]}),
    ],
)
def test_interpolation(gpu, shape, transform, attrs):
    check_resize(gpu, normal(*shape), transform, extrapolation_value=7.0, **attrs)


# Float32 holds 16 bits times one weight exactly, but not times two, and the results have ties.
@pytest.mark.parametrize("dtype, scales", [(U8, [1.0, 2, 2]), (np.uint16, [1.0, 1, 2])])
def test_interpolated_integers_saturate(gpu, dtype, scales):
    x = (normal(3, 20, 30) > 0).astype(dtype) * np.iinfo(dtype).max
    check_resize(gpu, x, "asymmetric", mode="cubic", scales=scales)


@pytest.mark.parametrize("rounding, shift", [("round_prefer_floor", -1), ("round_prefer_ceil", 0)])
def test_nearest_finds_every_tie_on_a_long_axis(gpu, rounding, shift):
    size, new_size = 60_000, 70_000
    want = ((2 * np.arange(new_size) + 1) * size + shift) // (2 * new_size)
    attrs = {"sizes": [new_size], "nearest_mode": rounding}
    gpu.check_every_variant("ai.onnx.Resize", {"X": np.arange(size) << 31}, want=want << 31, attrs=attrs)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize("op", ["Resize", "Upsample"])
@pytest.mark.parametrize("size, scale, want", [(640, 0.7, 448), (100, 0.29, 29), (49, 1 / 49, 1), (100, 0.53, 52)])
def test_a_size_is_the_float32_product_with_its_scale(gpu, op, size, scale, want):
    assert int(F32(size) * F32(scale)) == want
    for scales in (F32([1, scale]), [1, scale]):
        assert gpu.run(f"ai.onnx.{op}", {"X": normal(2, size), "scales": scales})["Y"].shape == (2, want)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_scales_that_change_no_size_give_a_copy_as_in_onnxruntime(gpu, mode):
    inputs = {"X": normal(5, 9), "scales": F32([1.1, 1.1])}
    for (result,) in both_runtimes(gpu, "ai.onnx.Resize", inputs, {"mode": mode}, ["Y"]):
        np.testing.assert_array_equal(result, inputs["X"])


def test_a_size_that_keeps_the_aspect_ratio_rounds_a_half_up(gpu):
    attrs = {"sizes": [7, 100], "keep_aspect_ratio_policy": "not_larger"}
    assert gpu.run("ai.onnx.Resize", {"X": normal(10, 45)}, attrs=attrs)["Y"].shape == (7, 32)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "transform, rounding",
    [
        ("asymmetric", "floor"),
        ("asymmetric", "ceil"),
        ("half_pixel", "round_prefer_floor"),
        ("pytorch_half_pixel", "round_prefer_ceil"),
    ],
)
def test_nearest_by_scales_takes_the_pixels_that_onnxruntime_does(gpu, transform, rounding):
    attrs = {"coordinate_transformation_mode": transform, "nearest_mode": rounding}
    for scales in ([1, 1.2, 0.7], [1.1, 1, 0.6], [0.3, 1.7, 3], [1, 0.015, 1.3]):
        inputs = {"X": normal(20, 90, 130), "scales": F32(scales)}
        (got,), (want,) = both_runtimes(gpu, "ai.onnx.Resize", inputs, attrs, ["Y"])
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "size, attrs",
    [
        (16, {"mode": "linear", "antialias": 1}),
        (120, {"mode": "cubic"}),
        (79, {"mode": "linear", "coordinate_transformation_mode": "align_corners"}),
    ],
)
def test_a_value_that_is_not_finite_reaches_only_the_outputs_in_which_it_has_weight(gpu, size, attrs):
    weights = reference("Resize", {"X": np.eye(40), "roi": None, "scales": None, "sizes": np.array([40, size])}, attrs)
    x = normal(8, 40)
    x[range(8), range(10, 18)], x[0, 30] = np.nan, np.inf
    with np.errstate(invalid="ignore"):
        want = np.where(np.abs(weights) > 1e-9, x[..., None] * weights, 0).sum(1)
    gpu.check_every_variant("ai.onnx.Resize", {"X": x}, want=want, attrs=attrs | {"sizes": [8, size]})


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_grid_sample_at_the_pixels_themselves_keeps_each_nan_to_its_own(gpu, mode):
    x = normal(1, 2, 5, 9)
    x[0, 0, 2, 3], x[0, 1, 1, 8] = np.nan, -np.inf
    grid = np.stack(np.meshgrid(np.linspace(-1, 1, 9, dtype=F32), np.linspace(-1, 1, 5, dtype=F32)), -1)[None]
    attrs = {"mode": mode, "align_corners": 1}
    gpu.check_every_variant("ai.onnx.GridSample", {"X": x, "grid": grid}, want=x, attrs=attrs)


def test_the_transform_that_only_opset_11_has(gpu):
    x = normal(40, 30)
    attrs = {"sizes": [40, 20], "coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    gpu.check_every_variant("ai.onnx.Resize", {"X": x}, want=x[:, (6 * np.arange(20) + 3) // 4], attrs=attrs)


def test_upsample(gpu):
    x = normal(2, 7, 13, 22)
    gpu.check_every_variant("ai.onnx.Upsample", {"X": x, "scales": [1, 1, 2, 2]}, want=x.repeat(2, 2).repeat(2, 3))


@pytest.mark.parametrize(
    "image, mode, padding_mode, align_corners",
    [
        ((4, 7), "linear", "zeros", 0),
        ((2, 5), "cubic", "reflection", 0),
        ((9,), "cubic", "reflection", 1),
        ((3, 4, 5), "nearest", "border", 1),
    ],
)
def test_grid_sample(gpu, image, mode, padding_mode, align_corners):
    inputs = {"X": normal(2, 5, *image), "grid": normal(2, *[1] * (len(image) - 1), 200, len(image)) * 1.5}
    attrs = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    gpu.check_every_variant("ai.onnx.GridSample", inputs, want=reference("GridSample", inputs, attrs), attrs=attrs)


def test_grid_sample_at_points_that_are_not_finite(gpu):
    grid = np.array([[[[np.inf, 0], [0, -np.inf], [np.nan, 0], [0, 0]]]], F32)
    want = np.broadcast_to([0, 0, np.nan, 1], (1, 5, 1, 4))
    gpu.check_every_variant("ai.onnx.GridSample", {"X": np.ones((1, 5, 3, 3), F32), "grid": grid}, want=want)


@pytest.mark.parametrize("image, align_corners", [((23, 31), 0), ((5, 1, 90), 1)])
def test_affine_grid(gpu, image, align_corners):
    theta = normal(3, len(image), len(image) + 1)
    lines = [np.linspace(-1, 1, size) * (1 if align_corners else 1 - 1 / size) for size in image]
    centres = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(image)], -1)
    want = np.einsum("nij,...j->n...i", f64(theta), centres)
    inputs = {"theta": theta, "size": [3, 1, *image]}
    gpu.check_every_variant("ai.onnx.AffineGrid", inputs, want=want, attrs={"align_corners": align_corners})


@pytest.mark.parametrize(
    "attrs", [{}, {"mode": "max", "sampling_ratio": 2, "coordinate_transformation_mode": "output_half_pixel"}]
)
def test_roi_align(gpu, attrs):
    corners = normal(30, 2) * 12 + 4
    rois = np.hstack([corners, corners + np.abs(normal(30, 2)) * 20])
    rois[:3] = [[2, 2, 26, 14], [-150, -90, 60, 100], [5, 5, 5, 5]]
    inputs = {"X": normal(2, 6, 9, 13), "rois": rois, "batch_indices": np.arange(30) % 2}
    attrs = attrs | {"output_height": 3, "output_width": 4, "spatial_scale": 0.5}
    want = reference("RoiAlign", inputs, attrs)
    rois[-1, 0], want[-1] = np.inf, np.nan
    gpu.check_every_variant("ai.onnx.RoiAlign", inputs, want=want, attrs=attrs)


@pytest.mark.parametrize(
    "x, attrs, cause",
    [
        (np.ones((2, 2), F32), {}, "either scales or sizes"),
        (np.ones((2, 2), F32), {"scales": [2]}, "each of 2 axes"),
        (np.ones((2, 2), F32), {"scales": [1, 0]}, "scales must be positive"),
        (np.ones((2, 0), F32), {"sizes": [2, 2]}, "is empty"),
        (np.ones((2, 2, 2, 2), F32), {"scales": [2, 1, 1, 2]}, "within 3 neighbours"),
        (np.ones((2, 2), I64), {"scales": [1, 2], "mode": "linear"}, "integers of up to 16 bits"),
    ],
)
def test_a_resize_that_cannot_be_done_is_refused(gpu, x, attrs, cause):
    with pytest.raises(CallError, match=cause):
        gpu.run("ai.onnx.Resize", {"X": x}, attrs=attrs)
