"""Norms that a float16 model spells out, on values whose squares float16 cannot hold."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal
from tests.support.onnx_graphs import evaluate, make_model, signature

RMS = "squares = Pow(x, two)  mean = ReduceMean(squares, axes)  lifted = Add(mean, epsilon)  root = Sqrt(lifted)"
LAYER = f"centre = ReduceMean(x, axes)  d = Sub(x, centre)  {RMS.replace('(x', '(d')}  standard = Div(d, root)"


def between(nodes):
    """An RMS norm with these nodes from `squares` to `moved`."""
    return RMS.replace("mean = ReduceMean(squares", f"{nodes}  mean = ReduceMean(moved") + "  y = Div(x, root)"


SPELLINGS = {
    "RMS norm": f"{RMS}  y = Div(x, root)",
    "RMS norm with a fed scale": f"{RMS}  inverse = Reciprocal(root)  unit = Mul(x, inverse)  y = Mul(unit, x)",
    "RMS norm whose root is read too": f"{RMS}  unit = Div(x, root)  y = Concat<axis = -1>(unit, root)",
    "RMS norm by a power": f"{RMS}  inverse = Pow(lifted, minus_half)  y = Mul(inverse, x)",
    "layer norm": f"{LAYER}  y = Identity(standard)",
    "layer norm with a scale": f"{LAYER}  y = Mul(standard, gain)",
    "layer norm after a sum": f"sum = Add(x, x)  {LAYER.replace('(x', '(sum')}  y = Mul(standard, gain)",
    "variance by moments": """
        mean = ReduceMean(x, axes)  squares = Mul(x, x)  second = ReduceMean(squares, axes)  first = Mul(mean, mean)
        variance = Sub(second, first)  root = Sqrt(variance)  d = Sub(x, mean)  y = Div(d, root)
    """,
    "L2 norm by a sum": """
        squares = Mul(x, x)  sum = ReduceSum(squares, axes)  lifted = Max(sum, epsilon)  root = Sqrt(lifted)
        inverse = Div(two, root)  y = Mul(x, inverse)
    """,
    "L2 norm, clipped and expanded": """
        wide = Mul(x, factor)  norm = ReduceL2(wide, axes)  clipped = Clip(norm, epsilon)  shape = Shape(x)
        full = Expand(clipped, shape)  y = Div(wide, full)
    """,
    "two norms of one value": f"""
        length = ReduceL2(x, axes)  {RMS}  unit = Div(x, root)  other = Div(x, length)
        y = Concat<axis = 0>(unit, other)
    """,
    "an exponent that is cast": f"power = Cast<to = 1>(two)  {RMS.replace('two', 'power')}  y = Div(x, root)",
    "an exponent that is cast like x": f"power = CastLike(two, x)  {RMS.replace('two', 'power')}  y = Div(x, root)",
    "a reshape before the sum": between("shape = Shape(x)  moved = Reshape(squares, shape)"),
    "a transposition before the sum": between("turned = Transpose(squares)  moved = Transpose(turned)"),
    "an idle cast before the sum": between("moved = CastLike(squares, x)"),
    "a factor before the sum": between("moved = Mul(squares, factor)"),
    "a mask before the sum": between("kept = Greater(x, epsilon)  moved = Where(kept, squares, two)"),
    "a scaled square": f"big = Mul(x, factor)  {RMS.replace('Pow(x, two)', 'Mul(big, x)')}  y = Div(x, root)",
    "a sum divided by a size": """
        squares = Mul(x, x)  sum = ReduceSum(squares, axes)  size = Size(x)  count = CastLike(size, x)
        mean = Div(sum, count)  root = Sqrt(mean)  y = Div(x, root)
    """,
    "by Einsum": """
        sum = Einsum<equation = "bij,bij->bi">(x, x)  root = Sqrt(sum)  column = Unsqueeze(root, last)
        y = Div(x, column)
    """,
    "by MatMul": """
        column = Unsqueeze(x, last)  row = Transpose<perm = [0, 1, 3, 2]>(column)  sum = MatMul(row, column)
        lifted = Add(sum, epsilon)  root = Sqrt(lifted)  flat = Squeeze(root, last)  y = Div(x, flat)
    """,
    "a hypotenuse": "a = Mul(x, x)  half = Div(x, two)  b = Pow(half, two)  sum = Add(a, b)  y = Sqrt(sum)",
    "length": "sum = ReduceSumSquare(x, axes)  y = Sqrt(sum)",
}


async def run_thrice(device, model, feeds):
    session = await wk.InferenceSession.create(model, device=device)
    return [(await session.run(None, feeds))[0] for _ in range(3)]


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "name, axis", [(name, axis) for name in SPELLINGS for axis in (-1, 1) if axis == -1 or "read too" not in name]
)
def test_a_float16_norm_is_computed_in_float32(gpu, name, axis):
    gpu.require("shader-f16")
    x = np.float16(np.round(normal(2, 4, 8) * 200))
    x[0, 0], x[1] = [800, -3, 2, 1, 0, 5, -4, 7], x[1] // 4 + 700
    floats = {"two": 2, "minus_half": -0.5, "factor": 48, "epsilon": 2**-14, "gain": np.arange(8) / 4}

    def model(dtype):
        weights = {key: dtype(value) for key, value in floats.items()} | {"axes": [axis], "last": [-1]}
        return make_model(SPELLINGS[name], signature({"x": dtype(x)}), weights=weights)

    [want] = evaluate(model(np.float64), {"x": f64(x)})
    for got in gpu.call(run_thrice, model(np.float16).SerializeToString(), {"x": x}):
        assert got.dtype == np.float16
        np.testing.assert_allclose(got, want, rtol=2e-3, atol=1e-4)
