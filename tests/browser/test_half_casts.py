"""The stand-ins for casts of float16 vectors, forced on in a browser that does not need them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import wgkernels as wk
from tests.support import toys
from tests.support.arrays import f64, normal
from wgkernels.gpu import compiler, half_casts

EVERY_HALF = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


async def device_without_casts(monkeypatch, device):
    """Also gives the shaders that it compiles."""
    if "shader-f16" not in device.info.features:
        pytest.skip("needs shader-f16")
    shaders = []

    def replace(wgsl):
        shaders.append(half_casts.replace_half_casts(wgsl))
        return shaders[-1]

    monkeypatch.setattr(half_casts, "PROBE", "not WGSL")
    monkeypatch.setattr(compiler, "replace_half_casts", replace)
    return await wk.request_device(), shaders


@pytest.mark.parametrize(
    "body",
    [
        "y[i] = bitcast<u32>(vec2<f16>(bitcast<vec2<f16>>(x[(i)] /* :) */).yx)); // bitcast<vec2h>(",
        "y[i] = u32(bitcast<vec2<i32>>(vec4h(bitcast<vec4h>(vec2(0, i32(x[i]))).wzyx)).x);",
        "y[i] = bitcast<u32>(\n vec4h(bitcast<vec2h>(x[i]), 0, 0).yx);",
    ],
)
async def test_every_half_keeps_its_value(device, monkeypatch, body):
    device, shaders = await device_without_casts(monkeypatch, device)
    swap = await wk.make_kernel(toys.one_pass(f"let uses_f16 = 1h; {body}"), toys.TEMPLATES, device=device)
    swapped = await swap(EVERY_HALF.view(np.uint32)).numpy()
    device.close()
    assert_array_equal(swapped.view(np.float16).reshape(-1, 2), EVERY_HALF.reshape(-1, 2)[:, ::-1])
    assert ">(wgkernels_words" in shaders[0]
    assert "(wgkernels_halves" in shaders[0]


async def test_a_built_in_kernel_runs_on_them(device, monkeypatch):
    device, shaders = await device_without_casts(monkeypatch, device)
    a, b = normal(2, 64, dtype=np.float16), normal(64, 24, dtype=np.float16)
    product = await (await wk.get_kernel("com.microsoft.FusedGemm", device=device))(a, b).numpy()
    device.close()
    assert_allclose(product, f64(a) @ f64(b), rtol=1e-3, atol=1e-4)
    assert "wgkernels_halves4(bitcast" in shaders[0]


def test_a_shader_without_such_casts_is_left_as_it_is():
    wgsl = "fn f(x: f32) -> vec2u { return bitcast<vec2u>(vec2f(x)); } // bitcast<vec2h>(x)) "
    assert half_casts.replace_half_casts(wgsl) == wgsl
