import numpy as np
import page
import samples

import wgkernels as wk

picture = samples.picture()  # float32[3, height, width]
size = min(6, *picture.shape[1:])  # The side of a window.

pool = await wk.get_kernel("MaxPool")
window = [size, size]
y = pool(picture[None], kernel_shape=window, strides=window)
[pooled] = await y.numpy()

page.picture("Before", picture)
page.picture("After", pooled)

_, height, width = pooled.shape
covered = picture[:, : height * size, : width * size]
want = covered.reshape(3, height, size, width, size).max((2, 4))
page.facts(
    {
        "Pixels out": f"{width} × {height}",
        "Values unlike NumPy's": np.count_nonzero(pooled != want),
    }
)
