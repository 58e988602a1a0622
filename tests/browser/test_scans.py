"""CumSum and CumProd against NumPy in float64 and int64."""

import numpy as np
import pytest

from tests.support.arrays import f64, normal


def check(gpu, name, x, axis, exclusive=0, reverse=0):
    operation = np.add if name == "CumSum" else np.multiply
    lines = np.moveaxis(f64(x) if x.dtype.kind == "f" else x, axis, 0)[:: -1 if reverse else 1]
    if exclusive:
        lines = np.concatenate([np.full_like(lines[:1], operation.identity), lines[:-1]])
    want = np.moveaxis(operation.accumulate(lines, dtype=lines.dtype)[:: -1 if reverse else 1], 0, axis)
    attrs = {"axis": axis, "exclusive": exclusive, "reverse": reverse}
    gpu.check_every_variant(f"ai.onnx.{name}", {"x": x}, want=want, attrs=attrs)


@pytest.mark.parametrize("gpu", ["baseline"], indirect=True)
@pytest.mark.parametrize(
    "shape, axis, exclusive, reverse",
    [((700, 100), 1, 0, 0), ((2, 100_004), -1, 1, 1), ((2, 2000, 35), 1, 0, 1), ((300, 5), 1, 1, 0)],
)
def test_each_layout_and_direction(gpu, shape, axis, exclusive, reverse):
    check(gpu, "CumSum", (normal(*shape) * 1000).astype(np.int32), axis, exclusive, reverse)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
class TestDtypes:
    def test_float16_is_summed_in_float32(self, gpu):
        check(gpu, "CumSum", np.abs(normal(5, 8000, dtype=np.float16)), 1)

    def test_an_infinity_reaches_only_what_follows_it(self, gpu):
        x = normal(50, 301)
        x[:, 200] = np.inf
        check(gpu, "CumSum", x, 1, exclusive=1)

    def test_float_products(self, gpu):
        check(gpu, "CumProd", 1 + normal(300, 40) / 10, 0)

    def test_int64_products_wrap(self, gpu):
        check(gpu, "CumProd", (normal(90, 30) * 1000).astype(np.int64) | 1, 1)
