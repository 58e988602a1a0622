"""Weights that go through DequantizeLinear, as in the QDQ format: their results against onnxruntime, and their room."""

import tracemalloc
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.whole_model import compare, on_the_desktop, run_model
from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model, moved_to_files, prepared, signature, with_integer_weights

pytestmark = pytest.mark.parametrize("gpu", ["baseline"], indirect=True)

DEPTH, WIDTH = 135, 128
FEEDS = {"x": normal(2, DEPTH), "ids": np.int64([[0, -1], [5, 77]]), "image": normal(1, 64, 3, 4)}

_PRODUCT = "y = MatMul(x, f)"
_LAYER = "y = Gemm<transB = 1>(x, f, bias)"
_TABLE = "y = Gather(f, ids)"

# The reader, the attributes of DequantizeLinear, and the shapes of the weights and of their scales.
PACKED = {
    "a product": (_PRODUCT, "", (DEPTH, WIDTH), ()),
    "a product, by column": (_PRODUCT, "<axis = -1>", (DEPTH, WIDTH), (WIDTH,)),
    "a product, by block": (_PRODUCT, "<axis = 0, block_size = 32>", (DEPTH, WIDTH), (5, WIDTH)),
    "a product, in one block": (_PRODUCT, f"<axis = 0, block_size = {DEPTH}>", (DEPTH, WIDTH), (1, WIDTH)),
    "a layer, by row": (_LAYER, "<axis = 0>", (WIDTH, DEPTH), (WIDTH,)),
    "a layer, by block": (_LAYER, "<block_size = 64>", (WIDTH, DEPTH), (WIDTH, 3)),
    "a table": (_TABLE, "", (WIDTH, DEPTH), (1,)),
    "a table, by block": (_TABLE, "<block_size = 16>", (WIDTH, 136), (WIDTH, 9)),
    "tied weights": (
        "rows = Gather(f, ids)  t = Transpose(f)  y = MatMul(rows, t)",
        "<axis = 0>",
        (DEPTH, WIDTH),
        (DEPTH,),
    ),
    "filters": ("y = Conv<pads = [1, 1, 1, 1]>(image, f, bias)", "<axis = 0>", (WIDTH, 64, 3, 3), (WIDTH,)),
    "transposed filters": ("y = ConvTranspose(image, f, bias)", "", (64, WIDTH, 3, 3), (WIDTH,)),
}
WIDENED = {
    "scales along the depth": (_PRODUCT, "<axis = 0>", (DEPTH, WIDTH), (DEPTH,)),
    "blocks across the depth": (_PRODUCT, "<block_size = 32>", (DEPTH, WIDTH), (DEPTH, 4)),
    "blocks of 24": (_PRODUCT, "<axis = 0, block_size = 24>", (DEPTH, WIDTH), (6, WIDTH)),
    "short rows": (_TABLE, "", (4096, 4), ()),
    "a scaled product": ("y = Gemm<alpha = 0.5>(x, f)", "", (DEPTH, WIDTH), ()),
    "columns of a table": ("y = Gather<axis = 1>(f, ids)", "", (DEPTH, WIDTH), ()),
}


def quantized_model(case, dtype, *, zero_points=True):
    reader, attributes, shape, scales_shape = case
    nodes = f"f = DequantizeLinear{attributes}(w, s{', z' * zero_points})  {reader}"
    weights = {"s": np.float32(1 + abs(normal(*scales_shape))) / 2048, "bias": normal(WIDTH)}
    return with_integer_weights(make_model(nodes, signature(FEEDS), weights=weights), dtype, w=shape, z=scales_shape)


def is_widened(model):
    return any(node.op_id == "ai.onnx.DequantizeLinear" for node in prepared(model).all_nodes())


@pytest.mark.parametrize("name", PACKED)
@pytest.mark.parametrize("dtype, zero_points", [("int8", True), ("uint8", False), ("int4", False), ("uint4", True)])
@pytest.mark.slow
def test_a_weight_stays_packed(gpu, name, dtype, zero_points):
    model = quantized_model(PACKED[name], dtype, zero_points=zero_points)
    assert not is_widened(model)
    compare(gpu, model, FEEDS, external=zero_points)


@pytest.mark.parametrize("name", WIDENED)
def test_a_weight_that_no_kernel_reads_packed_is_widened(gpu, name):
    model = quantized_model(WIDENED[name], "int8")
    assert is_widened(model)
    compare(gpu, model, FEEDS)


def test_branches_share_a_packed_weight(gpu):
    nodes = """
        y = If(flag) <
            then_branch = first () => (float[2, ?] a) { f = DequantizeLinear(w, s)  a = MatMul(x, f) },
            else_branch = second () => (float[2, ?] b) { g = DequantizeLinear(w, s)  n = Neg(x)  b = MatMul(n, g) }
        >
    """
    model = make_model(nodes, f"float[2, {DEPTH}] x, bool flag", weights={"s": np.float32(0.001)})
    with_integer_weights(model, "int8", w=(DEPTH, WIDTH))
    assert sum(array.nbytes for array in prepared(model).constants.values()) < 2 * DEPTH * WIDTH
    for flag in (True, False):
        compare(gpu, model, {"x": FEEDS["x"], "flag": np.array(flag)})


async def bytes_in_use(_device, model, feeds):
    device = await wk.request_device()
    session = await wk.InferenceSession.create(model, device=device)
    for _ in range(3):
        await session.run(None, feeds)
    return device.memory.in_use


@pytest.mark.parametrize(
    "reader, shape, fed",
    [("MatMul", (256, 256), (20, 256)), ("Conv<pads = [1, 1, 1, 1]>", (96, 96, 3, 3), (1, 96, 2, 2))],
)
def test_the_layers_of_a_model_take_about_a_byte_a_weight(gpu, reader, shape, fed):
    layers, feeds = range(32), {"v0": normal(*fed)}
    nodes = " ".join(f"f{at} = DequantizeLinear(w{at}, s{at})  v{at + 1} = {reader}(v{at}, f{at})" for at in layers)
    model = make_model(nodes, signature(feeds), "v32", weights={f"s{at}": np.float32(0.001) for at in layers})
    with_integer_weights(model, "int8", **{f"w{at}": shape for at in layers})
    assert 1 <= gpu.call(bytes_in_use, model.SerializeToString(), feeds) / (len(layers) * np.prod(shape)) < 1.6


async def heap_peak_and_result(_device, model, files, feeds, limit):
    from js import Blob
    from pyodide.ffi import to_js

    device = await wk.request_device(default_limits=True)
    device.info.limits["maxStorageBufferBindingSize"] = limit
    blobs = {name: Blob.new(to_js([data])) for name, data in files.items()}
    with patch("wgkernels.onnx.loading.external.MAX_BYTES_AT_HAND", 0):
        await wk.InferenceSession.create(model, device=device, external_data=blobs)  # Imports take room too.
        tracemalloc.start()
        try:
            session = await wk.InferenceSession.create(model, device=device, external_data=blobs)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    return peak, (await session.run(None, feeds))[0]


@pytest.mark.parametrize(
    "nodes, scales, most_copies",
    [
        ("f = DequantizeLinear(w, s)  y = Gather(f, ids)", (), 1),
        ("f = DequantizeLinear(w, s)  b = DequantizeLinear(bias, s)  y = Gemm<transB = 1>(x, f, b)", (), 1),
        ("f = DequantizeLinear<block_size = 128>(w, s)  y = Gather(f, ids)", (4096, 8), 4),
    ],
)
def test_a_weight_past_the_binding_limit_is_not_held_for_each_piece(gpu, nodes, scales, most_copies):
    feeds = {"x": normal(1, 1024), "ids": np.int64([0, 2048, -1])}
    weights = {"s": np.float32(1 + abs(normal(*scales))) / 8192, "bias": np.arange(4096, dtype=np.int32)}
    model = with_integer_weights(make_model(nodes, signature(feeds), weights=weights), "int8", w=(4096, 1024))
    (want,), files = on_the_desktop(model.SerializeToString(), feeds), moved_to_files(model, least_bytes=1024)
    peak, got = gpu.call(heap_peak_and_result, model.SerializeToString(), files, feeds, 1 << 19)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)
    assert peak < most_copies * len(files["w"])


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_model_from_the_static_quantizer_of_onnxruntime(gpu, per_channel, tmp_path):
    from onnxruntime.quantization import quantize_static

    nodes = """
        c = Conv<pads = [1, 1, 1, 1]>(image, filters, bias)  r = Relu(c)  p = GlobalAveragePool(r)  flat = Flatten(p)
        h = Gemm<transB = 1>(flat, layer, bias)  rows = Gather(table, ids)  sum = Add(rows, h)  y = MatMul(sum, head)
    """
    feeds = {name: FEEDS[name] for name in ("image", "ids")}
    weights = {"filters": normal(WIDTH, 64, 3, 3) / 24, "bias": normal(WIDTH), "layer": normal(WIDTH, WIDTH) / 11}
    weights |= {"table": normal(DEPTH, WIDTH), "head": normal(WIDTH, DEPTH) / 11}
    model, path = make_model(nodes, signature(feeds), "float[2, 2, ?] y", weights=weights), tmp_path / "quantized.onnx"
    batches = iter([feeds])
    quantize_static(model, path, SimpleNamespace(get_next=lambda: next(batches, None)), per_channel=per_channel)
    content = path.read_bytes()
    assert {"com.microsoft.MatMulNBits", "com.microsoft.GatherBlockQuantized"} <= {
        node.op_id for node in prepared(content).nodes
    }
    (got,), (want,) = gpu.call(run_model, content, feeds), on_the_desktop(content, feeds)
    # Sums in another order may fall on the other side of a half, and then differ by one of the 255 steps.
    np.testing.assert_allclose(got, want, rtol=0, atol=np.ptp(want) / 250, strict=True)
    assert np.mean(got != want) < 0.05
