"""Einsum nodes, against NumPy's."""

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.whole_model import run_model
from tests.support.arrays import f64, normal
from tests.support.onnx_graphs import make_model, signature

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def einsum(gpu, equation, operands):
    feeds = {f"x{position}": operand for position, operand in enumerate(operands)}
    model = make_model(f'y = Einsum<equation = "{equation}">({", ".join(feeds)})', signature(feeds))
    return gpu.call(run_model, model.SerializeToString(), feeds)[0]


@pytest.mark.parametrize(
    "equation, shapes",
    [
        ("->", [()]),
        ("bA", [(3, 5)]),
        ("ij->i", [(3, 5)]),
        ("...ii ->...i", [(3, 5, 5)]),
        ("ijiji->j", [(2, 3, 2, 3, 2)]),
        ("i,i", [(5,), (5,)]),
        ("bi,jb->jib", [(2, 3), (5, 2)]),
        ("bqhd,bkhd->bhqk", [(2, 40, 3, 8), (2, 36, 3, 8)]),
        ("...ij,...jk", [(2, 1, 3, 5), (4, 5, 1)]),
        ("ij,jk,kl,m->li", [(3, 5), (5, 2), (2, 7), (5,)]),
        ("ij,jk->ik", [(3, 0), (0, 2)]),
    ],
)
def test_it_matches_numpy(gpu, equation, shapes):
    operands = [normal(*shape) for shape in shapes]
    want = np.einsum(equation, *map(f64, operands)).astype(np.float32)
    np.testing.assert_allclose(einsum(gpu, equation, operands), want, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "equation, cause",
    [
        ("ij", "1 terms for 2 inputs"),
        ("ijk,jk", "ranks"),
        ("ij,jk->ii", "repeats"),
        ("ij,jk->z", "no input has"),
        ("ij,j1", "letters"),
        ("ij,ij", "'i' differ in size"),
    ],
)
def test_an_equation_that_does_not_fit_is_refused(gpu, equation, cause):
    with pytest.raises(wk.CallError, match=cause):
        einsum(gpu, equation, [normal(2, 3), normal(3, 4)])


def test_products_of_integers_are_refused_at_once(gpu):
    with pytest.raises(wk.ModelError, match="Einsum with several inputs of int32"):
        einsum(gpu, "i,i", [np.int32([1, 2])] * 2)
