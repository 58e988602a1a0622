"""Fetches a small file whole, within bounds on its size, its time and its retries."""

from __future__ import annotations

import asyncio
from typing import NamedTuple

from wgkernels.net.request import new_piece, request
from wgkernels.net.retries import DownloadError, Retries, Setback
from wgkernels.wording import byte_size

TOTAL_SECONDS = 120


class Download(NamedTuple):
    content: bytes
    headers: dict[str, str]


async def download(url: str, *, limit: int, token: str | None = None) -> Download:
    retries = Retries(url)
    try:
        async with asyncio.timeout(TOTAL_SECONDS):
            while True:
                try:
                    return await _attempt(url, limit, token)
                except Setback as setback:
                    await retries.wait_after(setback)
    except TimeoutError:
        raise DownloadError(url, f"it had not arrived after {TOTAL_SECONDS} seconds") from None


async def _attempt(url: str, limit: int, token: str | None) -> Download:
    async with request(url, token) as response:
        piece = new_piece(limit + 1)
        while await response.read_into(piece):
            if piece.isFull:
                raise DownloadError(url, f"it is larger than the limit of {byte_size(limit)}")
        return Download(piece.content.to_bytes(), response.headers)
