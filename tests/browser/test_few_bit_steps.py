"""MatMulNBits with the norm before it and the gate after it: the kernels against NumPy, a layer against onnxruntime."""

import math

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.test_matmul_nbits import pack
from tests.support.arrays import any_bytes, f64, normal
from tests.support.onnx_graphs import make_model, signature

GATES = {
    "Silu": lambda x: x / (1 + np.exp(-x)),
    "Gelu": lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2,
    "FastGelu": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
}


def weights(k, n, dtype=np.float32, zero_point=8):
    """Blocks of 32 levels of 4 bits, their scales, and the matrix that they stand for."""
    levels, scales = any_bytes(np.uint8, n, -(-k // 32), 32) % 16, normal(n, -(-k // 32), dtype=dtype) / dtype(50)
    return pack(levels, 4), scales, ((f64(levels) - zero_point) * f64(scales)[..., None]).reshape(n, -1)[:, :k].T


def rows(shape, dtype, ports):
    """The inputs before the weights, what the weights then multiply, and the total if there is one."""
    inputs = {"A": normal(*shape, dtype=dtype)}
    inputs |= {port: normal(*(shape if port == "skip" else shape[-1:]), dtype=dtype) for port in ports}
    x = total = f64(inputs["A"]) + inputs.get("skip", 0)
    if "norm_scale" in ports:
        x = total / np.sqrt((total**2).mean(-1, keepdims=True) + 0.25) * inputs["norm_scale"]
    return inputs, x, {"total": total} if "skip" in ports else {}


def sizes(k, n):
    return {"K": k, "N": n, "block_size": 32, "epsilon": 0.25}


@pytest.mark.parametrize("shape, n, skips", [((1, 1, 2112), 40, True), ((2, 45), 70, False)])
def test_a_norm_and_a_product(gpu, shape, n, skips):
    dtype = gpu.narrowest_float
    inputs, x, total = rows(shape, dtype, ["skip"] * skips + ["norm_scale"])
    inputs["B"], inputs["scales"], matrix = weights(shape[-1], n, dtype, zero_point=5 if skips else 8)
    if skips:
        inputs |= {"zero_points": np.full_like(inputs["scales"], 5), "bias": normal(n, dtype=dtype)}
    want = {"Y": x @ matrix + inputs.get("bias", 0)} | total
    gpu.check_every_variant("wgkernels.NormMatMulNBits", inputs, attrs=sizes(shape[-1], n), want=want)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("zero_point", [8, 5])
@pytest.mark.parametrize("skips, totals", [(False, False), (True, False), (True, True)])
def test_each_form_of_a_norm_and_a_product(gpu, skips, totals, zero_point, biased):
    inputs, x, total = rows((1, 32), np.float32, ["skip"] * skips + ["norm_scale"])
    inputs["B"], inputs["scales"], matrix = weights(32, 4, zero_point=zero_point)
    if zero_point != 8:
        inputs["zero_points"] = np.full_like(inputs["scales"], zero_point)
    if biased:
        inputs["bias"] = normal(4)
    want = {"Y": x @ matrix + inputs.get("bias", 0)} | (total if totals else {})
    gpu.check_every_variant("wgkernels.NormMatMulNBits", inputs, attrs=sizes(32, 4), want=want)


@pytest.mark.parametrize(
    "shape, gate, ports",
    [((3, 75), "Silu", ["skip", "norm_scale"]), ((1, 64), "Gelu", ["norm_scale"]), ((96,), "FastGelu", [])],
)
def test_a_gate(gpu, shape, gate, ports):
    inputs, x, total = rows(shape, np.float32, ports)
    inputs["B"], inputs["scales"], first = weights(shape[-1], 300)
    inputs["up_B"], inputs["up_scales"], second = weights(shape[-1], 300)
    want = {"Y": GATES[gate](x @ first) * (x @ second)} | total
    attrs = sizes(shape[-1], 300) | {"gate": gate}
    gpu.check_every_variant("wgkernels.GatedMatMulNBits", inputs, attrs=attrs, want=want)
    if total:
        gpu.check_every_variant("wgkernels.GatedMatMulNBits", inputs, attrs=attrs, want={"Y": want["Y"]})


PRODUCT = "com.microsoft.MatMulNBits<K = 64, N = 64, bits = 4, block_size = 32>"
LAYER = f"""
    normed = SimplifiedLayerNormalization<epsilon = 0.25>(x, gain)  mixed = {PRODUCT}(normed, w0, s0)
    again, "", "", total = com.microsoft.SkipSimplifiedLayerNormalization<epsilon = 0.5>(x, mixed, gain)
    gate = {PRODUCT}(again, w1, s1)  up = {PRODUCT}(again, w2, s2)
    share = Sigmoid(gate)  opened = Mul(gate, share)  hidden = Mul(up, opened)  y = Add(hidden, total)
"""


async def run_and_list_calls(device, model, feeds):
    session = await wk.InferenceSession.create(model, device=device)
    return await session.run(None, feeds), [node.op_id for node in await session.profile(feeds)]


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize("tokens", [1, 3])
def test_a_layer_is_fused_for_one_token(gpu, tokens):
    onnxruntime = pytest.importorskip("onnxruntime")
    constants, feeds = {"gain": normal(64)}, {"x": normal(1, tokens, 64)}
    for index in range(3):
        constants[f"w{index}"], constants[f"s{index}"], _ = weights(64, 64)
    model = make_model(LAYER, signature(feeds), weights=constants).SerializeToString()
    [got], calls = gpu.call(run_and_list_calls, model, feeds)
    np.testing.assert_allclose(got, onnxruntime.InferenceSession(model).run(None, feeds)[0], rtol=1e-5, atol=1e-5)
    assert (calls[:2] == ["wgkernels.NormMatMulNBits", "wgkernels.GatedMatMulNBits"]) == (tokens == 1)
