"""What the reductions, normalizations and scans plan, which needs no GPU."""

import pytest

from wgkernels import CallError, Spec
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, make_plan


def test_a_scan_refuses_an_axis_that_is_on_the_gpu():
    request = Request({"x": Spec((3, 4), "float32"), "axis": Spec((), "int64")})
    with pytest.raises(CallError, match="axis decides the code that runs, so it must be a number, not a Tensor"):
        make_plan(load_builtin("ai.onnx.CumSum"), request, DeviceInfo())
