"""Gathers from tables that stay packed on the GPU."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import normal
from tests.support.example_calls import Call, below, u8
from tests.support.example_results import by_onnxruntime

BLOCKS = "com.microsoft.GatherBlockQuantized"


@pytest.mark.parametrize("shape, axis", [((50, 96), 0), ((9, 50, 7), -2), ((71, 50), 1)])
def test_bytes(gpu, shape, axis):
    x, where = u8(*shape), below(100, 3, 17) - 50
    want = np.take(x, where, axis)
    gpu.check_every_variant("wgkernels.GatherBytes", {"data": x, "indices": where}, attrs={"axis": axis}, want=want)


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(
    "shape, bits, block_size, dtype",
    [
        ((50, 96), 4, 32, np.float32),
        ((50, 96), 4, 32, np.float16),
        ((50, 3, 42), 4, 16, np.float32),
        ((50, 76), 2, 16, np.float32),
        ((50, 2, 131), 8, 64, np.float32),
    ],
)
def test_blocks(gpu, shape, bits, block_size, dtype, has_zero_points):
    *lines, length = shape
    blocks = -(-length // block_size)
    inputs = {"data": u8(*lines, length * bits // 8), "indices": below(100, 3, 17) - 50}
    inputs["scales"] = normal(*lines, blocks, dtype=dtype)
    inputs |= {"zero_points": u8(*lines, -(-blocks * bits // 8))} if has_zero_points else {}
    attrs = {"bits": bits, "block_size": block_size, "quantize_axis": len(lines)}
    (want,) = by_onnxruntime(BLOCKS, Call(inputs, attrs, ["output"]))
    gpu.check_every_variant(BLOCKS, inputs, attrs=attrs, want=want.astype(dtype))


@pytest.mark.parametrize("gather_axis", [0, 1, -1])
def test_blocks_of_bytes_along_any_axes(gpu, gather_axis):
    data, scales, zero_points, where = u8(9, 40, 11), normal(9, 3, 11), u8(9, 3, 11), below(9, 2, 5, dtype=np.int32)
    block = np.arange(40) // 16
    want = np.take((data - zero_points[:, block].astype(np.float32)) * scales[:, block], where, gather_axis)
    inputs = {"data": data, "indices": where, "scales": scales, "zero_points": zero_points}
    gpu.check_every_variant(BLOCKS, inputs, attrs={"bits": 8, "block_size": 16, "gather_axis": gather_axis}, want=want)


@pytest.mark.parametrize(
    "inputs, attrs, cause",
    [
        ({"indices": np.array([5])}, {}, "indices holds 5"),
        ({"scales": normal(5, 3)}, {}, r"must have the shape \[5, 2\]"),
        ({"zero_points": u8(5, 2)}, {}, r"must have the shape \[5, 1\]"),
        ({}, {"block_size": 24}, "power of two"),
        ({}, {"quantize_axis": 0}, "must be the last axis"),
        ({}, {"gather_axis": 2}, "gather_axis is 2"),
    ],
)
def test_bad_calls_name_their_cause(gpu, inputs, attrs, cause):
    valid = {"data": u8(5, 16), "indices": np.array([4]), "scales": normal(5, 2)}
    with pytest.raises(wk.CallError, match=cause):
        gpu.run(BLOCKS, valid | inputs, attrs={"block_size": 16} | attrs)
