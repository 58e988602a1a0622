"""The JavaScript that surrounds Pyodide."""

from __future__ import annotations

import json
import sys
from collections.abc import Awaitable
from functools import cache
from typing import Any, TypeVar

from wgkernels.errors import DeviceError
from wgkernels.resources import PACKAGE

JsObject = Any
T = TypeVar("T")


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


def can_wait() -> bool:
    """Whether the browser can suspend Python here, which takes JSPI and a caller that awaits."""
    from pyodide.ffi import can_run_sync

    return bool(can_run_sync())


def wait_for(awaitable: Awaitable[T]) -> T:
    from pyodide.ffi import run_sync

    return run_sync(awaitable)  # type: ignore[no-any-return]


def js_error() -> type[Exception]:
    from pyodide.ffi import JsException

    return JsException  # type: ignore[no-any-return]
