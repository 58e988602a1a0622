import numpy as np
import page
from page import figure

import wgkernels as wk

gemm = await wk.get_kernel("com.microsoft.FusedGemm")
device = gemm.device
n = 128 if device.info.is_fallback else 768
a, b = np.random.default_rng(0).standard_normal((2, n, n), "f")
gpu_a, gpu_b = device.tensor(a), device.tensor(b)


def layer(a, b):
    return gemm(a, b, activation="Relu")


cpu = await page.measure(lambda: np.maximum(a @ b, 0))
copied = await page.measure(lambda: layer(a, b).numpy())
resident = await page.measure(lambda: layer(gpu_a, gpu_b))

page.times(
    f"Relu(A B) at {n} × {n}, by the clock. Shorter is faster.",
    {
        "NumPy, in WebAssembly": cpu,
        "wgkernels, with upload and readback": copied,
        "wgkernels, data on the GPU": resident,
    },
)
error = np.abs(await layer(a, b).numpy() - np.maximum(a @ b, 0))
page.facts(
    {
        "as fast as NumPy, with copies": f"{figure(cpu / copied)}×",
        "GFLOP/s, data on the GPU": figure(2e-9 * n**3 / resident),
        "Largest gap to NumPy": f"{error.max():.1e}",
    }
)
if device.info.is_fallback:
    print("This adapter only emulates a GPU, so NumPy should win.")
