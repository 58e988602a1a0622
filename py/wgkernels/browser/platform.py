"""The JavaScript that surrounds Pyodide."""

from __future__ import annotations

import json
import sys
from functools import cache
from typing import Any

from wgkernels.errors import DeviceError
from wgkernels.resources import PACKAGE

JsObject = Any


def global_scope() -> JsObject:
    if sys.platform != "emscripten":
        raise DeviceError(
            "wgkernels reaches the GPU through a browser, so it runs in Pyodide. On the desktop, run your script "
            'with `wgkernels run SCRIPT.py`, which `pip install ".[cli]"` in a checkout provides.'
        )
    import js

    return js


def navigator_gpu() -> JsObject:
    scope = global_scope()
    if gpu := getattr(getattr(scope, "navigator", None), "gpu", None):
        return gpu
    if getattr(scope, "isSecureContext", True) is False:
        raise DeviceError("Browsers offer WebGPU only to secure pages. Serve this one over HTTPS, or from localhost.")
    raise DeviceError("This browser has no WebGPU (navigator.gpu). Use a current Chrome, Edge, Safari or Firefox.")


@cache
def script(path: str) -> JsObject:
    """The value of a JavaScript file, by its path in this package."""
    from pyodide.code import run_js

    return run_js((PACKAGE / path).read_text("utf-8"))


def plain_object(**members: object) -> JsObject:
    return global_scope().JSON.parse(json.dumps(members))


def js_error() -> type[Exception]:
    from pyodide.ffi import JsException

    return JsException  # type: ignore[no-any-return]
