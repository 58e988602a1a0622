"""The new family of docs/catalogue.md works as it is written."""

import json
import re
from pathlib import Path

import wgkernels as wk
from tests.support.arrays import normal


async def run_sources(device, manifest, templates, x):
    kernel = await wk.make_kernel(manifest, templates, device=device)
    return await kernel(x).numpy()


def test_the_sample_family_reverses_rows(gpu):
    page = (Path(__file__).parents[2] / "docs" / "catalogue.md").read_text("utf-8")
    section = page.partition("## A new family")[2]
    module, template = (re.search(rf"```{kind}\n(.*?)```", section, re.DOTALL)[1] for kind in ("python", "wgsl"))
    scope = {}
    exec(module, scope)
    manifest, x = json.loads(json.dumps(scope["OPERATORS"][0].manifest())), normal(30, 41)
    assert (gpu.call(run_sources, manifest, {"reverse/reverse.wgsl.jinja": template}, x) == x[:, ::-1]).all()
