"""Gathers a package's files from the cache and the network, and checks each before it is used."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from wgkernels.browser.store import Store
from wgkernels.errors import PackageError
from wgkernels.net.address import Address
from wgkernels.net.download import Download, download
from wgkernels.net.retries import DownloadError
from wgkernels.package import Package
from wgkernels.package.case_files import BENCHMARKS, MAX_CASE_FILE_BYTES, parse_case_file
from wgkernels.package.document import MAX_FILE_BYTES, Node, decode, require_size
from wgkernels.package.metadata import MAX_PACKAGE_BYTES, METADATA, Metadata, read_built_package, read_metadata

# A browser opens six connections to an HTTP/1.1 server, and a request that queued for one would look stalled.
_PARALLEL_DOWNLOADS = 6

# A pinned metadata.json is kept under its URL. Any other file is kept under "sha256:" and its digest in base64.
_cache = Store("packages")

Fetched = TypeVar("Fetched")


async def fetch_package(address: Address) -> tuple[Package, Callable[[], Awaitable[Node | None]]]:
    """The package, and a function that fetches the bench.json of the same build."""
    package, fetch_benchmarks = await _hiding_token(address, _fetch_package(address))
    return package, lambda: _hiding_token(address, fetch_benchmarks())


async def _hiding_token(address: Address, fetching: Awaitable[Fetched]) -> Fetched:
    try:
        return await fetching
    except PackageError as error:
        message = str(error)
    # Raised out here, so that nothing which a server echoed stays on the error's context.
    raise PackageError(message.replace(address.token, "<token>") if address.token else message)


async def _fetch_package(address: Address) -> tuple[Package, Callable[[], Awaitable[Node | None]]]:
    url = address.url(METADATA)
    cached = await _cache.get(url) if address.is_pinned else None
    content, headers = await _download(address, METADATA) if cached is None else Download(cached, {})
    address = address.pinned_to(headers.get("x-repo-commit"))

    metadata = read_metadata(content, url)
    if metadata.op_id != address.op_id:
        raise PackageError(f"{url} describes {metadata.op_id!r}, but {address.op_id!r} is expected.")
    contents = await _fetch_files(address, metadata)
    try:
        package = read_built_package(metadata, contents)
    except PackageError as error:
        raise PackageError(f"{address.url('')}: {error}") from None
    if address.is_pinned and cached is None:
        await _cache.put(address.url(METADATA), content)
    return package, partial(_fetch_benchmarks, address, metadata)


async def _fetch_benchmarks(address: Address, metadata: Metadata) -> Node | None:
    if BENCHMARKS not in metadata.digests:
        return None
    content = await _verified_file(address, metadata, BENCHMARKS)
    return parse_case_file(BENCHMARKS, decode(BENCHMARKS, content, MAX_CASE_FILE_BYTES))


async def _fetch_files(address: Address, metadata: Metadata) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    remaining = iter(metadata.runtime_files)

    async def work() -> None:
        for path in remaining:
            contents[path] = await _verified_file(address, metadata, path)
            require_size(address.url(""), sum(map(len, contents.values())), MAX_PACKAGE_BYTES)

    workers = [asyncio.ensure_future(work()) for _ in range(_PARALLEL_DOWNLOADS)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
    return contents


async def _verified_file(address: Address, metadata: Metadata, path: str) -> bytes:
    key = f"sha256:{metadata.digests[path]}"
    cached = await _cache.get(key)
    if cached is not None and metadata.matches(path, cached):
        return cached
    content, _ = await _download(address, path)
    if not metadata.matches(path, content):
        cause = "It is an HTML page" if content.lstrip().startswith(b"<") else "It is damaged, or from another build"
        raise PackageError(f"{address.url(path)} does not match its SHA-256 in {METADATA}. {cause}.")
    await _cache.put(key, content)
    return content


async def _download(address: Address, path: str) -> Download:
    limit = MAX_CASE_FILE_BYTES if path == BENCHMARKS else MAX_FILE_BYTES
    try:
        return await download(address.url(path), limit=limit, token=address.token)
    except DownloadError as error:
        raise PackageError(f"{error} {_advice(address, path, error.status)}".rstrip()) from None


def _advice(address: Address, path: str, status: int | None) -> str:
    is_location = address.revision is None
    if status in (401, 403):
        if address.token:
            return "The token is wrong, or has no access to this package."
        if is_location:
            return "It needs a token, which is sent only if endpoint= has the same origin."
        return "The repository is private, gated or does not exist. If you have access to it, pass token=."
    if status == 429 and not is_location:
        return f"The Hub counts requests over five minutes{'' if address.token else ', and allows more with token='}."
    if status != 404:
        return ""
    if path != METADATA:
        return f"The package lacks this file, which its {METADATA} lists."
    return "Give the URL of the folder that holds build/." if is_location else "Check the name and the revision."
