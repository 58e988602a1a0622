"""Bytes by key, kept across reloads in the browser's Cache Storage."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from urllib.parse import quote

from wgkernels.browser.platform import JsObject, global_scope, js_error, script

KEY_ORIGIN = "https://wgkernels.invalid"
"""Cache Storage takes only URLs as keys. These are never fetched."""

# Later releases must read what this one stores, so another layout takes another version. In this one, an entry's
# URL is the prefix and its percent-encoded key, and its body is the value's raw SHA-256 and then the value.
_CACHE_NAME = "wgkernels-{name}-v1"
_URL_PREFIX = f"{KEY_ORIGIN}/?key="
_DIGEST_BYTES = 32


class Store:
    """It never fails: an entry that is damaged, or that the browser will not keep or give, is simply absent."""

    def __init__(self, name: str) -> None:
        self._cache_name = _CACHE_NAME.format(name=name)

    async def get(self, key: str) -> bytes | None:
        with suppress(js_error()):
            if entry := await _helpers().get(self._cache_name, _url(key)):
                body: bytes = entry.to_bytes()
                digest, value = body[:_DIGEST_BYTES], body[_DIGEST_BYTES:]
                return value if hashlib.sha256(value).digest() == digest else None
        return None

    async def put(self, key: str, value: bytes) -> None:
        with suppress(js_error()):
            await _helpers().put(self._cache_name, _url(key), hashlib.sha256(value).digest() + value)


def _helpers() -> JsObject:
    global_scope()
    return script("browser/store.js")


def _url(key: str) -> str:
    return _URL_PREFIX + quote(key, safe="")
