"""The manual's Python samples run as they are written."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


async def run_in_order(_device, samples):
    scope = {}
    for sample in samples:
        if pending := eval(compile(sample, "<sample>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), scope):
            await pending


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md", "docs/fft.md"])
def test_the_samples_of_a_page_run(gpu, page):
    samples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert samples
    gpu.call(run_in_order, samples)
