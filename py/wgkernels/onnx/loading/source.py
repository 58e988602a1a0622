"""Reads a model's files, from paths, bytes or URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import TypeGuard
from urllib.parse import quote, urljoin

import numpy as np

from wgkernels.browser.buffers import Bytes, copy_into, part, to_bytes
from wgkernels.browser.platform import JsObject, global_scope, js_error
from wgkernels.browser.turns import next_turn
from wgkernels.errors import CallError, ModelError, PackageError
from wgkernels.net import streaming
from wgkernels.net.request import absolute_url, checked_token, same_origin
from wgkernels.net.retries import DownloadError
from wgkernels.net.streaming import FileStream, Progress

Source = str | os.PathLike[str] | bytes | bytearray | memoryview
"""Or JavaScript's ArrayBuffer, Uint8Array or Blob."""

Receive = Callable[[int, Bytes], Awaitable[None]]
"""Takes a file's pieces in order, each with its offset. One at 0 voids those before it."""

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
_STAND_IN_BYTES = 1024


class ModelFiles:
    """A model and the files of its weights. Those that `external_data` does not give lie beside it."""

    def __init__(
        self, model: Source, external_data: Mapping[str, Source] | None, token: str | None, progress: Progress | None
    ) -> None:
        if external_data is not None and not isinstance(external_data, Mapping):
            raise CallError("external_data must be a dict from the files' names to paths, URLs or bytes.")
        self._model, self._progress = model, progress
        self._given = {} if external_data is None else external_data
        self._token = checked_token(token, CallError)
        self._model_stream: FileStream | None = None

    async def read_model(self) -> bytes | memoryview:
        whole: bytes | memoryview
        if isinstance(self._model, bytes):
            whole = self._model
        elif isinstance(self._model, str | os.PathLike) and not _is_url(self._model):
            whole = await _read_whole(self._model)
        else:
            return await self._gather_model()
        _require_no_stand_in(memoryview(whole), "The model")
        return whole

    async def _gather_model(self) -> memoryview:
        """Its pieces wait outside Python's heap until its size is certain."""
        pieces: list[tuple[int, Bytes]] = []

        async def gather(offset: int, piece: Bytes) -> None:
            if offset == 0:
                pieces.clear()
            pieces.append((offset, piece))

        content = _room_for(await self._read(self._model, gather, "The model", is_model=True))
        for offset, piece in pieces:
            copy_into(content, offset, piece)
            await next_turn()
        return content

    def locate(self, location: str) -> Source:
        with suppress(KeyError):
            return self._given[location]
        return _beside(self._model, location)

    async def read_weights(self, location: str, receive: Receive) -> int:
        """Gives the file's size."""
        return await self._read(self.locate(location), receive, f"The model's file of weights {location!r}")

    async def _read(self, source: Source, receive: Receive, what: str, *, is_model: bool = False) -> int:
        size = 0

        async def check(offset: int, piece: Bytes) -> None:
            nonlocal size
            if offset == 0:
                _require_no_stand_in(piece, what)
            size = offset + len(piece)
            await receive(offset, piece)

        if _is_url(source):
            await self._read_url(source, check, is_model)
        elif isinstance(source, str | os.PathLike):
            await _read_path(source, check)
        elif hasattr(source, "arrayBuffer"):
            await _read_blob(source, check, what)
        else:
            await _read_buffer(_view_of(source), check)
        return size

    async def _read_url(self, url: str, receive: Receive, is_model: bool) -> None:
        token = None
        try:
            url = absolute_url(url)
            if _is_url(self._model) and same_origin(url, absolute_url(self._model)):
                token = self._token
            limit = MAX_FILE_BYTES if is_model else None
            stream = FileStream(url, token=token, progress=self._progress, limit=limit, owner=self._model_stream)
            await stream.read(receive)
        except PackageError as error:
            is_refused = isinstance(error, DownloadError) and error.status in (401, 403)
            raise ModelError(f"{error} {self._advice_on_access(token)}" if is_refused else str(error)) from None
        if is_model:
            self._model_stream = stream

    def _advice_on_access(self, sent_token: str | None) -> str:
        if sent_token:
            return "The token is wrong, or has no access to this file."
        if self._token:
            return "The token goes only to the origin of the model's own URL."
        return "The file is private, gated or does not exist. If you have access to it, pass a token."


def _is_url(source: Source) -> TypeGuard[str]:
    return isinstance(source, str) and _URL.match(source) is not None


def _require_no_stand_in(start: Bytes, what: str) -> None:
    head = to_bytes(part(start, 0, _STAND_IN_BYTES))
    for pattern, cause in _STAND_INS.items():
        if pattern.match(head):
            raise ModelError(f"{what} is {cause}.")


def _view_of(source: JsObject) -> Bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        view = memoryview(source)
        return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
    if not hasattr(source, "byteLength"):
        raise CallError(f"A model or its data is given as a path, a URL or bytes, not as a {type(source).__name__}.")
    arguments = (source.buffer, source.byteOffset, source.byteLength) if hasattr(source, "buffer") else (source,)
    return global_scope().Uint8Array.new(*arguments)


async def _read_buffer(view: Bytes, receive: Receive) -> None:
    for offset in range(0, len(view), streaming.PIECE_BYTES):
        await receive(offset, part(view, offset, offset + streaming.PIECE_BYTES))
        await next_turn()


async def _read_blob(blob: JsObject, receive: Receive, what: str) -> None:
    for offset in range(0, blob.size, streaming.PIECE_BYTES):
        try:
            piece = await blob.slice(offset, offset + streaming.PIECE_BYTES).arrayBuffer()
        except js_error() as error:
            raise ModelError(f"{what} cannot be read. Was it changed since it was chosen? {error}") from None
        await receive(offset, _view_of(piece))


def _room_for(size: int) -> memoryview:
    """Unlike a bytearray it is not cleared, which for a large model would hold the page up."""
    return np.empty(size, np.uint8).data


async def _read_whole(path: str | os.PathLike[str]) -> memoryview:
    with _opened(path) as file:
        content = _room_for(os.fstat(file.fileno()).st_size)
        while file.readinto(content[file.tell() :][: streaming.PIECE_BYTES]):
            await next_turn()
        return content[: file.tell()]


async def _read_path(path: str | os.PathLike[str], receive: Receive) -> None:
    with _opened(path) as file:
        while piece := file.read(streaming.PIECE_BYTES):
            await receive(file.tell() - len(piece), memoryview(piece))
            await next_turn()


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[BufferedReader]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise ModelError(f"Cannot read the file {path}: {error.strerror}. A URL starts with http or https.") from None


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
