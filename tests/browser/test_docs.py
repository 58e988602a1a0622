"""The manual's Python samples run as they are written."""

import ast
import re
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from tests.support.onnx_graphs import make_model

ROOT = Path(__file__).parents[2]


async def run_in_order(_device, samples):
    scope = {}
    for sample in samples:
        if pending := eval(compile(sample, "<sample>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope):
            await pending


async def run_beside(device, samples, files):
    with TemporaryDirectory() as folder, chdir(folder):
        for name, content in files.items():
            Path(name).write_bytes(content)
        await run_in_order(device, samples)


async def printed_by(device, sample):
    with redirect_stdout(StringIO()) as output:
        await run_in_order(device, [sample])
    return output.getvalue().splitlines()


def samples_of(page):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert samples
    return samples


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "page", ["README.md", "docs/getting-started.md", "docs/numpy.md", "docs/fft.md", "docs/speed.md", "docs/limits.md"]
)
def test_the_samples_of_a_page_run(gpu, page):
    gpu.call(run_in_order, samples_of(page))


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_the_notebook_sample_prints_what_its_comments_say(gpu):
    [sample] = [text for text in samples_of("docs/authoring.md") if "make_kernel" in text]
    assert gpu.call(printed_by, sample)[:2] == re.findall(r"print.*  # (.*)", sample)


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_the_onnx_samples_run_on_tiny_models_with_the_same_ports(gpu):
    weights = {"table": np.ones((8192, 64), np.float32)}
    texts = ", ".join(f"int64[B, S] {name}" for name in ("input_ids", "attention_mask", "token_type_ids"))
    encoder = make_model("y = Gather(table, input_ids)", texts, weights=weights)
    nodes = "logits = Gather(table, input_ids)  present = Concat<axis = 1>(past, logits)"
    decoder = make_model(nodes, "int64[1, 1] input_ids, float[1, P, 64] past", "logits, present", weights=weights)
    files = {"model.onnx": encoder.SerializeToString(), "decoder.onnx": decoder.SerializeToString()}
    gpu.call(run_beside, samples_of("docs/onnx.md"), files)
