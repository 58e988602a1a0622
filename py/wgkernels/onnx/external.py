"""Cuts a model's external tensors out of their files, piece by piece as those arrive."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from wgkernels.browser.buffers import Bytes, part, to_bytes
from wgkernels.errors import ModelError
from wgkernels.onnx.graph import Graph
from wgkernels.onnx.source import ModelFiles
from wgkernels.onnx.tensors import ExternalTensor

Write = Callable[[int, Bytes], None]
"""Takes a tensor's bytes in order, each run with its offset in the tensor. It may be told to start over from 0."""


async def fetch_external_data(graph: Graph, files: ModelFiles) -> None:
    """Moves the graph's external tensors to its constants."""
    contents = {tensor: bytearray() for tensor in graph.external.values()}
    locations = dict.fromkeys(tensor.location for tensor in contents)
    for location in locations:
        files.locate(location)  # A file that is not to be had is named before any is fetched.
    for location in locations:
        writes = {tensor: partial(_append, contents[tensor]) for tensor in contents if tensor.location == location}
        await _cut_file(files, location, writes)
    graph.constants |= {name: tensor.from_bytes(contents[tensor]) for name, tensor in graph.external.items()}
    graph.external.clear()


async def _cut_file(files: ModelFiles, location: str, writes: Mapping[ExternalTensor, Write]) -> None:
    spans = [(tensor.offset, tensor.offset + tensor.nbytes, write) for tensor, write in writes.items()]

    async def cut(offset: int, piece: Bytes) -> None:
        piece_end = offset + len(piece)
        for start, end, write in spans:
            first, last = max(start, offset), min(end, piece_end)
            if first < last:
                write(first - start, part(piece, first - offset, last - offset))

    size = await files.read_weights(location, cut)
    for tensor in writes:
        if (end := tensor.offset + tensor.nbytes) > size:
            raise ModelError(f"{location} is cut short: it has {size:,} bytes, but {tensor.name!r} needs {end:,}.")


def _append(content: bytearray, offset: int, data: Bytes) -> None:
    """It grows with what arrives, so a size that a model merely claims takes no memory."""
    content[offset:] = to_bytes(data)
