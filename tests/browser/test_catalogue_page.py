"""The samples of docs/catalogue.md work as they are written."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal
from wgkernels.package.builtin import BuiltinFiles


def sample(heading, language):
    page = (Path(__file__).parents[2] / "docs" / "catalogue.md").read_text("utf-8")
    return re.search(rf"```{language}\n(.*?)```", page.partition(f"## {heading}")[2], re.DOTALL)[1]


def sample_product(source):
    from kernels.products import epilogue, fused, layouts

    return eval(source.rstrip(",\n"), vars(epilogue) | vars(fused) | vars(layouts))


def manifest_of(operator):
    return json.loads(json.dumps(operator.manifest()))


async def check_sources(device, manifest, templates, inputs, attrs, want):
    kernel = await wk.make_kernel(manifest, templates, device=device)
    return list(await kernel.check(inputs, attrs=attrs, want=want))


def test_the_sample_family_reverses_rows(gpu):
    scope, x = {}, normal(30, 41)
    exec(sample("A new family", "python"), scope)
    manifest = manifest_of(scope["OPERATORS"][0])
    templates = {"reverse/reverse.wgsl.jinja": sample("A new family", "wgsl")}
    assert gpu.call(check_sources, manifest, templates, {"X": x}, {}, x[:, ::-1].copy()) == ["by_element"]


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_the_sample_product_gates_and_adds(gpu):
    operator = sample_product(sample("A fused product", "python"))
    files = BuiltinFiles("MatMul")  # It has the same layout, and so the same parts.
    templates = {path: files[path] for path in files if ".wgsl" in path}
    a, b, r, c = normal(2, 2, 16), normal(16, 7), normal(2, 2, 7), normal(7)
    inputs, want = {"A": a, "B": b, "R": r, "C": c}, r + 2.5 / (1 + np.exp(-(f64(a) @ f64(b) + c)))
    checked = gpu.call(check_sources, manifest_of(operator), templates, inputs, {"gain": 2.5}, want)
    assert {"gemv_bias", "blocks_bias"} <= set(checked)


def test_a_term_for_one_matrix_is_refused_for_a_batch():
    with pytest.raises(ValueError, match="broadcast_to_matrix needs the layout TWO_MATRICES"):
        sample_product(sample("A fused product", "python").replace("like_result", "broadcast_to_matrix"))


def test_an_activation_that_no_shader_has_is_refused():
    with pytest.raises(ValueError, match="Softsign is none of Relu"):
        sample_product("Epilogue(activations=['Relu', 'Softsign'])")
