"""The operators that move elements without computing: every bit must arrive, whatever the dtype and alignment."""

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.whole_model import run_model
from tests.support.arrays import normal
from tests.support.onnx_reference import reference

F32, F16, I64, I32, U8 = np.float32, np.float16, np.int64, np.int32, np.uint8
LAST = np.iinfo(I64).max


def data(*shape, dtype=F32):
    if dtype is I64:
        return normal(*shape, dtype=np.float64).view(I64)
    return (normal(*shape) * 50).astype(I32 if dtype is U8 else dtype).astype(dtype)


def indices(length, *shape, dtype=I64):
    """From `-length` up to `length`."""
    return (data(*shape, dtype=I64) % (2 * length) - length).astype(dtype)


def check(gpu, op, inputs, want, **attrs):
    gpu.check_every_variant(f"ai.onnx.{op}", inputs, want=want, attrs=attrs, rtol=0, atol=0)


@pytest.mark.parametrize(
    "shape, perm, dtype",
    [
        ((2, 37, 3, 16), [0, 2, 1, 3], F32),
        ((2, 44, 3, 24), [0, 2, 3, 1], F32),
        ((72, 3, 2, 40), [3, 1, 2, 0], F16),
        ((3, 38, 1, 50), [0, 3, 2, 1], I64),
        ((2, 45, 3, 70), [0, 3, 2, 1], U8),
        ((67, 35), [1, 0], F16),
        ((2, 24, 40, 3), [0, 3, 1, 2], F16),
        ((2, 3, 2, 3, 2, 3, 2, 5), [7, 5, 3, 1, 6, 4, 2, 0], F32),
        ((), [], F32),
        ((3, 0), [1, 0], F32),
    ],
)
def test_transpose(gpu, shape, perm, dtype):
    x = data(*shape, dtype=dtype)
    check(gpu, "Transpose", {"data": x}, x.transpose(perm), perm=perm)


@pytest.mark.parametrize(
    "cuts, dtype",
    [
        ({1: (3, -2, 1), -1: (8, 40, 1)}, F32),
        ({2: (1, 33, 1)}, F32),
        ({0: (LAST, -LAST, -1), 2: (-2, 5, -3), 1: (1, LAST, 2)}, I64),
        ({1: (-1, LAST, LAST)}, F32),
        ({1: (7, -LAST, -LAST)}, F32),
        ({1: (5, 2, 1)}, F32),
    ],
)
def test_slice(gpu, cuts, dtype):
    x = data(5, 61, 48, dtype=dtype)
    ranges = [slice(None)] * 3
    for axis, cut in cuts.items():
        ranges[axis] = slice(*cut)
    starts, ends, steps = zip(*cuts.values(), strict=True)
    check(gpu, "Slice", {"data": x}, x[tuple(ranges)], starts=starts, ends=ends, axes=list(cuts), steps=steps)


@pytest.mark.parametrize("shape, target", [((2, 3, 1, 20, 16), (4, 1, 1)), ((70, 1), (3, 1, 24)), ((), (1100,))])
def test_expand(gpu, shape, target):
    x = data(*shape)
    check(gpu, "Expand", {"input": x, "shape": target}, np.broadcast_to(x, np.broadcast_shapes(shape, target)))


@pytest.mark.parametrize("shape, repeats", [((3, 5, 2, 7), (2, 3, 4, 5)), ((2, 1, 9, 3, 2, 8), (1, 5, 1, 2, 1, 3))])
def test_tile(gpu, shape, repeats):
    x = data(*shape)
    check(gpu, "Tile", {"input": x, "repeats": repeats}, np.tile(x, repeats))


@pytest.mark.parametrize(
    "attrs, start, stop",
    [
        ({"num_outputs": 4, "part": 3}, 18, 22),
        ({"split": [1] * 9 + [0, 10, 3], "part": 10}, 9, 19),
    ],
)
def test_split(gpu, attrs, start, stop):
    x = data(90, 22, 12)
    check(gpu, "Split", {"input": x}, x[:, start:stop], axis=-2, **attrs)


def test_a_model_splits_and_joins_any_number_of_parts(gpu):
    from onnx.parser import parse_model

    sizes = [4, 0, 8, 12] * 10
    parts = [f"part{k}" for k in range(len(sizes))]
    model = parse_model(f"""
        <ir_version: 8, opset_import: ["" : 18]>
        graph (float[3, 240] x) => (float[3, 240] y) <int64[40] sizes = {{{", ".join(map(str, sizes))}}}> {{
            {", ".join(parts)} = Split <axis = 1> (x, sizes)
            y = Concat <axis = 1> ({", ".join(reversed(parts))})
        }}""")
    x = data(3, 240)
    (got,) = gpu.call(run_model, model.SerializeToString(), {"x": x})
    np.testing.assert_array_equal(got, np.hstack(np.split(x, np.cumsum(sizes), 1)[::-1]))


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("op", ["DepthToSpace", "SpaceToDepth"])
def test_depth_and_space(gpu, op, mode):
    inputs, attrs = {"input": data(2, 18, 15, 24)}, {"blocksize": 3, "mode": mode}
    check(gpu, op, inputs, reference(op, inputs, attrs), **attrs)


@pytest.mark.parametrize(
    "shape, axis, dtype, index_dtype",
    [((50, 96), 0, F32, I64), ((9, 50, 7), -2, I64, I32), ((70, 50), 1, F16, I64)],
)
def test_gather(gpu, shape, axis, dtype, index_dtype):
    x, where = data(*shape, dtype=dtype), indices(50, 3, 17, dtype=index_dtype)
    check(gpu, "Gather", {"data": x, "indices": where}, np.take(x, where, axis), axis=axis)


@pytest.mark.parametrize("shape, axis", [((6, 9, 8, 40), -1), ((5, 30, 7, 9), 1)])
def test_gather_elements(gpu, shape, axis):
    x = data(6, 9, 8, 11)
    where = indices(x.shape[axis], *shape)
    grid = list(np.indices(shape))
    grid[axis] = where
    check(gpu, "GatherElements", {"data": x, "indices": where}, x[tuple(grid)], axis=axis)


@pytest.mark.parametrize("shape, batch_dims", [((9, 9, 24), 0), ((3, 9, 9, 5), 1)])
def test_gather_nd(gpu, shape, batch_dims):
    inputs = {"data": data(*shape), "indices": indices(9, 3, 100, 2)}
    check(gpu, "GatherND", inputs, reference("GatherND", inputs, {"batch_dims": batch_dims}), batch_dims=batch_dims)


@pytest.mark.parametrize(
    "lengths, inner, dtype", [((30, 1), 16, F32), ((3, 0, 20), 3, F16), ((0, 7, 2, 11), 2, I64), ((4, 5), 4, U8)]
)
def test_concat(gpu, lengths, inner, dtype):
    parts = [data(60, length, inner, dtype=dtype) for length in lengths]
    check(gpu, "Concat", {f"input{k}": part for k, part in enumerate(parts)}, np.concatenate(parts, 1), axis=-2)


@pytest.mark.parametrize(
    "mode, widths, dtype",
    [
        ("constant", [(1, 2), (-3, 4), (0, 0)], F16),
        ("constant", [(0, 0), (2, 0), (0, 0)], I64),
        ("constant", [(0, 1), (2, -1), (-2, 3)], F32),
        ("edge", [(0, 0), (-2, 3), (4, -1)], F32),
        ("reflect", [(9, 11), (-2, 3), (3, 2)], F32),
        ("wrap", [(9, 11), (3, -2), (0, 0)], F32),
    ],
)
def test_pad(gpu, mode, widths, dtype):
    x = data(4, 21, 24, dtype=dtype)
    fill = data(dtype=dtype)
    value, options = ({"constant_value": fill}, {"constant_values": fill}) if mode == "constant" else ({}, {})
    cropped = x[tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in widths)]
    want = np.pad(cropped, np.maximum(widths, 0), mode, **options)
    check(gpu, "Pad", {"data": x, "pads": np.transpose(widths).ravel(), **value}, want, mode=mode)


@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_pad_on_every_axis(gpu, mode):
    x, widths = data(2, 3, 2, 2, 3, 2, 2, 3), [(1, 0), (0, 1), (1, 1), (0, 1), (2, 0), (1, 0), (0, 1), (1, 2)]
    check(gpu, "Pad", {"data": x, "pads": np.transpose(widths).ravel()}, np.pad(x, widths, mode), mode=mode)


@pytest.mark.parametrize("mode, dtype", [("constant", F32), ("constant", F16), ("constant", I64), ("wrap", F32)])
def test_a_large_pad_in_vectors(gpu, mode, dtype):
    x, fill = data(3, 100, 1024, dtype=dtype), data(dtype=dtype)
    value, options = ({"constant_value": fill}, {"constant_values": fill}) if mode == "constant" else ({}, {})
    want = np.pad(x, [(0, 0), (2, 3), (0, 0)], mode, **options)
    check(gpu, "Pad", {"data": x, "pads": [0, 2, 0, 0, 3, 0], **value}, want, mode=mode)


@pytest.mark.parametrize("upper, k", [(1, 3), (0, -2), (0, LAST)])
def test_trilu(gpu, upper, k):
    x = data(3, 31, 45)
    check(gpu, "Trilu", {"input": x, "k": k}, (np.triu if upper else np.tril)(x, min(k, 45)), upper=upper)


@pytest.mark.parametrize("axis, index_dtype", [(-1, I64), (1, F32)])
def test_one_hot(gpu, axis, index_dtype):
    inputs = {"indices": indices(14, 9, 31, dtype=index_dtype), "depth": np.array(11), "values": data(2)}
    check(gpu, "OneHot", inputs, reference("OneHot", inputs, {"axis": axis}), axis=axis)


@pytest.mark.parametrize("time_axis, inner", [(0, 5), (1, 12)])
def test_reverse_sequence(gpu, time_axis, inner):
    x, lengths = data(30, 30, inner), np.array([0, 30, *range(1, 29)])
    want = x.copy()
    for sequence, length in zip(want.swapaxes(0, 1 - time_axis), lengths, strict=True):
        sequence[...] = np.concatenate([sequence[:length][::-1], sequence[length:]])
    inputs = {"input": x, "sequence_lens": lengths}
    check(gpu, "ReverseSequence", inputs, want, time_axis=time_axis, batch_axis=1 - time_axis)


@pytest.mark.parametrize("mode, starts", [("linear", None), ("linear", [0, 33, 7]), ("circular", [38, 85, -3])])
def test_tensor_scatter(gpu, mode, starts):
    inputs = {"past_cache": data(3, 2, 40, 16), "update": data(3, 2, 7, 16)}
    inputs |= {"write_indices": np.array(starts)} if starts else {}
    check(gpu, "TensorScatter", inputs, reference("TensorScatter", inputs, {"mode": mode}), mode=mode)


@pytest.mark.parametrize(
    "op, inputs, attrs, cause",
    [
        ("Transpose", {"data": (2, 3)}, {"perm": [0, 0]}, "perm must name each axis"),
        ("Slice", {"data": (4,)}, {"starts": [0], "ends": [2], "steps": [0]}, "no step may be 0"),
        ("Split", {"input": (5,)}, {"split": [2, 2]}, "split must add up to 5"),
        ("Tile", {"input": (2, 3)}, {"repeats": [2]}, "one value for each axis"),
        ("Expand", {"input": (2, 3)}, {"shape": [4]}, "cannot be broadcast"),
        ("DepthToSpace", {"input": (1, 6, 2, 2)}, {"blocksize": 2}, "must be a multiple of 4"),
        (
            "Concat",
            {"input0": (2, 3), "input1": (3, 3)},
            {"axis": 1},
            "input1 .* may differ from input0 .* only along axis 1",
        ),
        ("Pad", {"data": (3,)}, {"pads": [-3, 1], "mode": "edge"}, "needs an edge"),
    ],
)
def test_a_call_against_the_specification_is_refused(gpu, op, inputs, attrs, cause):
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(f"ai.onnx.{op}", {name: data(*shape) for name, shape in inputs.items()}, attrs=attrs)
