"""Fetches a model and its external data, from paths, bytes or URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, urljoin

from wgkernels.errors import CallError, ModelError, PackageError
from wgkernels.net.download import Progress, download
from wgkernels.onnx.graph import Graph

Source = str | os.PathLike[str] | bytes | bytearray | memoryview

MAX_FILE_BYTES = (2 << 30) - 1

_URL = re.compile(r"(https?|blob|data):", re.IGNORECASE)

# What is often found under a file's name in place of the file. Read as weights, either would give numbers.
_STAND_INS = {
    re.compile(rb"version https://git-lfs\.github\.com/spec/"): (
        "a Git LFS pointer, not the file itself. Run `git lfs pull` or, in a URL of the Hub, write /resolve/ for /raw/"
    ),
    re.compile(rb"(\xef\xbb\xbf)?\s*(<!doctype html|<html[\s>])", re.IGNORECASE): (
        "an HTML page, not the file itself. Check its address and, in a URL of the Hub, write /resolve/ for /blob/"
    ),
}


async def fetch(source: Source, progress: Progress | None, what: str = "The model") -> bytes:
    content = await _content_of(source, progress)
    for start, cause in _STAND_INS.items():
        if start.match(content):
            raise ModelError(f"{what} is {cause}.")
    return content


async def _content_of(source: Source, progress: Progress | None) -> bytes:
    if hasattr(source, "to_bytes") and hasattr(source, "to_py"):  # JavaScript's ArrayBuffer or Uint8Array.
        return bytes(source.to_bytes())
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise CallError(f"A model or its data is given as a path, a URL or bytes, not as a {type(source).__name__}.")
    if isinstance(source, str) and _URL.match(source):
        try:
            return (await download(source, limit=MAX_FILE_BYTES, may_be_slow=True, progress=progress)).content
        except PackageError as error:
            raise ModelError(str(error)) from None
    try:
        return Path(source).read_bytes()
    except OSError as error:
        raise ModelError(f"Cannot read the file {source}: {error.strerror}. A URL starts with http or https.") from None


async def fetch_external_data(
    graph: Graph, model: Source, given: Mapping[str, Source], progress: Progress | None
) -> None:
    """Moves the graph's external tensors to its constants. Files that are not `given` lie beside the model."""
    locations = dict.fromkeys(tensor.location for tensor in graph.external.values())
    sources = {location: given[location] if location in given else _beside(model, location) for location in locations}
    files = {
        location: await fetch(source, progress, f"The model's file of weights {location!r}")
        for location, source in sources.items()
    }
    graph.constants |= {name: tensor.read(files[tensor.location]) for name, tensor in graph.external.items()}
    graph.external.clear()


def _beside(model: Source, location: str) -> Source:
    """A model may come from a stranger, so it can name nothing outside its own folder."""
    cure = f"Pass it yourself, as external_data={{{location!r}: a path, a URL or bytes}}."
    outside = ModelError(f"The model's external data {location!r} lies outside the model's folder. {cure}")
    segments = re.split(r"[/\\]", location)
    if not segments[0] or ".." in segments or ":" in location or "\0" in location:
        raise outside
    if isinstance(model, str) and model.lower().startswith(("http:", "https:")):
        return urljoin(model, "/".join(quote(segment, safe="") for segment in segments))
    if not isinstance(model, str | os.PathLike) or _URL.match(str(model)):
        raise ModelError(f"The model keeps weights in the file {location!r}, and has no folder to look in. {cure}")
    folder = Path(model).parent.resolve()
    path = folder.joinpath(*segments).resolve()
    if not path.is_relative_to(folder):
        raise outside
    return path
