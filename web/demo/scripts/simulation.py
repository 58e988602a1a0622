import itertools
import math

import live
import numpy
import page

import wgkernels as wk
import wgkernels.numpy as xp

is_emulated = (await wk.get_device()).info.is_fallback
n = 128 if is_emulated else 384
seeds = numpy.random.default_rng(1).random((n // 8, n // 8)) < 0.02
start = numpy.kron(seeds, numpy.ones((8, 8), "f"))


def simulate(np):  # Gray and Scott's reaction, on either library.
    def spread(a):
        across = np.roll(a, 1, 1) + np.roll(a, -1, 1)
        return across + np.roll(a, 1, 0) + np.roll(a, -1, 0) - 4 * a

    u, v = np.asarray(1 - start / 2), np.asarray(start / 4)
    for step in itertools.count():
        feed, kill = 0.037, 0.061 - 0.003 * math.sin(step / 4000)
        eaten = u * v * v
        u = u + 0.2 * spread(u) - eaten + feed * (1 - u)
        v = v + 0.1 * spread(v) + eaten - (feed + kill) * v
        yield v


gpu = live.Screen("wgkernels.numpy", simulate(xp))
cpu = live.Screen("NumPy", simulate(numpy))
look = {"vmax": 0.4, "colors": page.COLOURS}
if is_emulated:
    print("This adapter only emulates a GPU, so NumPy should win.")
while True:
    v = await gpu.advance()
    if is_emulated:  # Such a GPU may be unable to show a canvas.
        gpu.paint(await v.numpy(), **look)
    else:
        xp.draw(v, gpu.canvas, **look)  # With no readback.
    cpu.paint(await cpu.advance(), **look)
    await live.show(gpu, cpu)
