"""Answers the page's requests."""

import asyncio
import importlib
import json
import sys
import traceback
from collections.abc import Mapping
from typing import Any

import numpy as np
import page
from pyodide.code import eval_code_async

import wgkernels as wk

_SCRIPT = "script.py"

_answering: asyncio.Task[Any] | None = None


async def answer(name: str, arguments: str, data: Any) -> str:
    """Calls `module.function`, and gives its value or its error as JSON."""
    global _answering
    _answering = asyncio.current_task()
    module, function = name.split(".")
    keywords = json.loads(arguments) | ({"data": data.to_bytes()} if data else {})
    try:
        return json.dumps({"value": await getattr(importlib.import_module(module), function)(**keywords)})
    except BaseException as error:  # Even SystemExit ends only the script.
        return json.dumps({"error": _describe(error)})
    finally:
        _answering = None
        sys.stdout.flush()
        sys.stderr.flush()


def cancel() -> None:
    if _answering:
        _answering.cancel()


async def open_device() -> dict[str, object]:
    info = (await wk.get_device()).info
    return {
        "name": str(info),
        "description": info.description,
        "isSoftware": info.is_fallback,
        "features": sorted(info.features),
        "wgslFeatures": sorted(info.wgsl_features),
        "limits": dict(info.limits),
    }


async def run_script(code: str, file: Mapping[str, Any] | None = None, data: bytes = b"") -> None:
    page.file = None
    if file:
        page.file = page.File(file["name"], np.frombuffer(data, file["dtype"]).reshape(file["shape"]), file.get("rate"))
    await eval_code_async(code, {"__name__": "__main__"}, filename=_SCRIPT, return_mode="none")


def _describe(error: BaseException) -> str:
    """The error, under the visitor's own lines that led to it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _SCRIPT]
    if isinstance(error, wk.KernelError) and not frames:
        return str(error)
    return "".join([*traceback.format_list(frames), *traceback.format_exception_only(error)]).rstrip()
