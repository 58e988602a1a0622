import numpy as np
import page

import wgkernels as wk

matmul = await wk.get_kernel("MatMulInteger")
gemm = await wk.get_kernel("com.microsoft.FusedGemm")
device = gemm.device
n = 128 if device.info.is_fallback else 2048
a, b = np.random.default_rng(0).standard_normal((2, n, n), "f")

levels = 127  # Try 7, which is what 4 bits can hold.
step = max(np.abs(a).max(), np.abs(b).max()) / levels
a8, b8 = np.round([a / step, b / step]).astype(np.int8)

# Weights are constant, so a kernel can repack them once.
a8, b8 = device.tensor(a8), device.tensor(b8, constant=True)
a32, b32 = device.tensor(a), device.tensor(b, constant=True)

page.times(
    f"A B at {n} × {n}, by the clock. Shorter is faster.",
    {
        "float32": await page.measure(lambda: gemm(a32, b32)),
        "8-bit": await page.measure(lambda: matmul(a8, b8)),
    },
)

exact = a[:4].astype(np.float64) @ b
error8 = (await matmul(a8, b8).numpy())[:4] * step**2 - exact
error32 = (await gemm(a32, b32).numpy())[:4] - exact
rows = [exact[0, :96], error8[0, :96]]
names = ["The exact product", "Its error in 8 bits"]
page.lines("Part of one row", rows, names)
norm = np.linalg.norm
page.facts(
    {
        "Error in 8 bits": f"{norm(error8) / norm(exact):.2%}",
        "Error in float32": f"{norm(error32) / norm(exact):.5%}",
    }
)
