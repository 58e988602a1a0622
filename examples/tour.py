"""Runs the five core operators on the GPU and compares each with NumPy: `wgkernels run examples/tour.py`."""

import time

import numpy as np

import wgkernels as wk

device = await wk.get_device()
random = np.random.default_rng(0)
size = 128 if device.info.is_fallback else 1024  # A software adapter is a thousand times slower.
half = np.float16 if "shader-f16" in device.info.features else np.float32


def normal(*shape, dtype=np.float32):
    return random.standard_normal(shape).astype(dtype)


async def show(op, arrays, want, tolerance, **attrs):
    kernel = await wk.get_kernel(op)
    inputs = {port: device.tensor(array) for port, array in arrays.items()}
    got = await kernel(**inputs, **attrs).numpy()  # The first call compiles the shader.
    error = np.linalg.norm(got - want) / np.linalg.norm(want)

    calls = 3 if device.info.is_fallback else 100
    start = time.perf_counter()
    for _ in range(calls):
        kernel(**inputs, **attrs)
    await device.synchronize()
    milliseconds = (time.perf_counter() - start) * 1000 / calls

    print(f"\n{op}:", ", ".join(f"{array.dtype}{list(array.shape)}" for array in arrays.values()))
    print(f"  variant  {kernel.explain(inputs, attrs=attrs).variant}")
    print(f"  error    {error:.1e} against NumPy in float64")
    print(f"  time     {milliseconds:.3f} ms a call, by the wall clock")
    if not error <= tolerance:
        raise SystemExit(f"{op} is wrong: its error should be at most {tolerance}.")


a, b, bias = normal(size, size, dtype=half), normal(size, size, dtype=half), normal(size, dtype=half)
product = np.maximum(a.astype(np.float64) @ b.astype(np.float64) + bias, 0)
await show("com.microsoft.FusedGemm", {"A": a, "B": b, "C": bias}, product, 1e-3, activation="Relu")

a, b = random.integers(0, 256, (size, size), np.uint8), random.integers(-128, 128, (size, size), np.int8)
product = (a - 128.0) @ b.astype(np.float64)
await show("ai.onnx.MatMulInteger", {"a": a, "b": b, "a_zero_point": np.uint8(128)}, product, 0)

rows, skip, gamma = normal(size, size), normal(size, size), normal(size)
total = rows.astype(np.float64) + skip
normalized = total / np.sqrt(np.mean(total**2, axis=-1, keepdims=True)) * gamma
inputs = {"inputT": rows, "skipT": skip, "gammaT": gamma}
await show("com.microsoft.SkipSimplifiedLayerNormalization", inputs, normalized, 1e-6)

image = normal(1, 3, size, size)
pooled = image.reshape(1, 3, size // 2, 2, size // 2, 2).max(axis=(3, 5))
await show("ai.onnx.MaxPool", {"x": image}, pooled, 0, kernel_shape=[2, 2], strides=[2, 2])

signals = normal(size, 400, 1)
spectra = np.fft.rfft(signals[..., 0].astype(np.float64))
await show("ai.onnx.DFT", {"input": signals}, np.stack([spectra.real, spectra.imag], -1), 1e-6, axis=1, onesided=1)
