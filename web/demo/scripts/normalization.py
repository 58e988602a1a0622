import numpy as np
import page

import wgkernels as wk

# Four rows, from faint to loud, and a little noise to add.
position = np.linspace(0, 2 * np.pi, 192)
loudness = np.array([[0.3], [1], [4], [12]])
waves = loudness * np.sin(position * [[1], [2], [3], [4]])
rows = waves.astype(np.float32)
rng = np.random.default_rng(0)
skip = 0.01 * rng.standard_normal(rows.shape, "f")
gamma = np.ones(len(position), np.float32)

name = "com.microsoft.SkipSimplifiedLayerNormalization"
normalize = await wk.get_kernel(name)
after = await normalize(rows, skip, gamma).numpy()

before = rows + skip
rms = np.sqrt(np.mean(np.float64(before) ** 2, 1))[:, None]
page.lines("Before: each row has its own scale", before)
page.lines("After: each has a root mean square of 1", after)
error = np.abs(after - before / rms * gamma).max()
page.facts({"Largest gap to NumPy": f"{error:.1e}"})
