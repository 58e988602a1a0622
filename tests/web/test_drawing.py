"""`xp.draw`, against NumPy. It needs a browser that can show a WebGPU canvas."""

import json

import numpy as np

RUN = """async (code) => {
  const pyodide = await (await import("./pyodide/pyodide.mjs")).loadPyodide({ packages: ["wgkernels"] });
  return pyodide.runPythonAsync(code);
}"""
DRAW = """
import json, numpy as np, wgkernels as wk, wgkernels.numpy as xp
from js import OffscreenCanvas

device, canvas, pictures, refusals = await wk.get_device(), OffscreenCanvas.new(1, 1), [], []
for values, dtype, options in json.loads(CASES):
    xp.draw(np.array(values, dtype), canvas, **options)
    flat = OffscreenCanvas.new(canvas.width, canvas.height).getContext("2d")
    flat.fillRect(0, 0, canvas.width, canvas.height)
    flat.drawImage(canvas.transferToImageBitmap(), 0, 0)
    pixels = np.asarray(flat.getImageData(0, 0, canvas.width, canvas.height).data.to_py())
    pictures.append(pixels.reshape(canvas.height, canvas.width, 4)[..., :3].tolist())

image, memory = xp.ones((2, 2)), []
for frame in range(20):
    xp.draw(image * frame, canvas)
    await device.synchronize()
    memory.append(sum(device.memory))
for call in MISTAKES:
    try:
        eval(call)
    except Exception as error:
        refusals.append(f"{type(error).__name__}: {error}")
json.dumps([pictures, memory, refusals])
"""
MISTAKES = {
    "xp.draw(image[0], canvas)": "ValueError: An image is (height, width)",
    "xp.draw(image[:0], canvas)": "ValueError: An image is (height, width)",
    "xp.draw(image * 1j, canvas)": "TypeError: A complex array has no colours",
    "xp.draw(image, canvas, vmin=1)": "ValueError: vmin and vmax must be finite and differ",
    "xp.draw(image, canvas, colors=[(0, 0, 0), (0, 0, 256)])": "ValueError: colors must be",
    "xp.draw(image, '#canvas')": "CallError: Draw on a <canvas>",
    "xp.draw(image, flat.canvas)": "CallError: This canvas already has another kind of context",
    "xp.draw(xp.ones((1, 100_000)), canvas)": "CallError: A canvas on this GPU has at most",
}


def cases():
    """Each is an image, the options, and its colours over black."""
    rng, colors = np.random.default_rng(0), [[0, 0, 255], [200, 10, 0], [90, 255, 30]]
    field, rgb, rgba = rng.normal(size=(3, 70)), rng.integers(256, size=(2, 64, 3)), rng.random((5, 3, 4))
    ramped = np.stack([np.interp(field, [-1, 0.5, 2], stops) for stops in np.transpose(colors)], -1)
    extremes = np.float32([[np.nan, np.inf, -np.inf, 0.2]])
    return [
        (np.float32(field), {"vmin": -1, "vmax": 2, "colors": colors}, ramped),
        (field > 0, {}, 255 * np.dstack([field > 0] * 3)),
        (extremes, {}, np.dstack([[[0, 255, 0, 51]]] * 3)),
        (np.uint8(rgb), {}, rgb),
        (np.float32(rgba), {}, 255 * rgba[..., :3] * rgba[..., 3:]),
    ]


def test_images_get_numpys_colours_memory_stays_flat_and_mistakes_are_named(canvas_visitor, site_folder):
    given = json.dumps([(image.tolist(), image.dtype.name, options) for image, options, _ in cases()])
    (site_folder / "blank.html").write_text('<link rel="icon" href="data:,">')
    page = canvas_visitor.go("blank.html")
    code = f"CASES, MISTAKES = {given!r}, {list(MISTAKES)!r}{DRAW}"
    pictures, memory, refusals = json.loads(page.evaluate(RUN, code))
    for picture, (*_, want) in zip(pictures, cases(), strict=True):
        np.testing.assert_allclose(picture, want, rtol=0, atol=0.501)
    assert memory[-1] == memory[5]
    for refusal, start in zip(refusals, MISTAKES.values(), strict=True):
        assert refusal.startswith(start)
