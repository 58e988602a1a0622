"""What tuning has found fastest on one adapter, kept across reloads."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from wgkernels.browser.store import Store
from wgkernels.plan import DeviceInfo

MAX_WINNERS = 4096

# An adapter has one record, so that opening a device reads all it needs and loading a kernel never waits.
# Every later release must read version 1, as docs/speed.md describes it.
_VERSION = 1
_store = Store("tuning")


class Choice(NamedTuple):
    variant: str
    tunables: dict[str, Any]


Table = dict[str, dict[str, Choice]]
"""By package digest and then by call, each in the order of tuning."""


class Winners:
    def __init__(self, key: str, table: Table) -> None:
        self._key = key
        self.table = table

    @classmethod
    async def load(cls, info: DeviceInfo) -> Winners:
        key = _adapter_key(info)
        return cls(key, _decode(await _store.get(key)))

    async def set(self, digest: str, call: str, choice: Choice | None) -> None:
        """None restores the default. The record is read again, since another tab may have added to it."""
        stored = _decode(await _store.get(self._key))
        for table in (self.table, stored):
            _update(table, digest, call, choice)
        await _store.put(self._key, _encode(stored))


def _adapter_key(info: DeviceInfo) -> str:
    names = [info.vendor, info.architecture, info.description]
    return json.dumps([*names, sorted(info.features), dict(info.limits)], sort_keys=True)


def _update(table: Table, digest: str, call: str, choice: Choice | None) -> None:
    calls = table.pop(digest, {})
    calls.pop(call, None)
    if choice is not None:
        calls[call] = choice
    if calls:
        table[digest] = calls
    if sum(map(len, table.values())) > MAX_WINNERS:
        oldest, its_calls = next(iter(table.items()))
        del its_calls[next(iter(its_calls))]
        if not its_calls:
            del table[oldest]


def _encode(table: Table) -> bytes:
    winners = {digest: {call: choice._asdict() for call, choice in calls.items()} for digest, calls in table.items()}
    return json.dumps({"version": _VERSION, "winners": winners}).encode()


def _decode(content: bytes | None) -> Table:
    """Planning checks each choice, and passes over one that it cannot use."""
    try:
        record = json.loads(content or b"")
        winners = record["winners"] if record["version"] == _VERSION else {}
        return {
            digest: {call: Choice(str(entry["variant"]), dict(entry["tunables"])) for call, entry in calls.items()}
            for digest, calls in winners.items()
            if calls
        }
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}
