"""Render templates with @huggingface/jinja, the engine that kernel packages are written for."""

import json
import math
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from wgkernels.jinja import UNDEFINED

SCRIPT = Path(__file__).with_suffix(".mjs")
MODULE = Path(__file__).parents[2] / "node_modules" / "@huggingface" / "jinja"


@dataclass
class Failure:
    message: str


def render_upstream(jobs):
    """The text, or a Failure, of each (template text, context), all from one Node process.

    The helper functions are available. Includes are not: pass `wgkernels.jinja.includes.Source(path, files).text`.
    """
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    if not MODULE.is_dir():
        pytest.skip("@huggingface/jinja is not installed: run npm install")
    request = json.dumps(_encode(list(jobs)))
    reply = subprocess.run(["node", SCRIPT], input=request, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return [result["text"] if "text" in result else Failure(result["error"]) for result in json.loads(reply.stdout)]


def _encode(value):
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_encode(item) for item in value]
    if isinstance(value, frozenset):
        return {"$set": sorted(value)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$number": json.dumps(value)}
    return {"$undefined": True} if value is UNDEFINED else value
