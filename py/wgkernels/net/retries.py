"""Which failures of a request are tried again, how often, and after what pause."""

from __future__ import annotations

import asyncio
import re
import time
from email.utils import mktime_tz, parsedate_tz

from wgkernels.errors import PackageError

ATTEMPTS = 3
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 10

PASSING_STATUSES = frozenset({408, 429, *range(500, 600)})


class DownloadError(PackageError):
    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(f"Cannot fetch {url}: {cause}.")
        self.status = status


class Setback(Exception):
    """A failure that may not come again."""

    def __init__(self, cause: str, status: int | None = None, pause: float | None = None) -> None:
        self.cause, self.status, self.pause = cause, status, pause


class Retries:
    def __init__(self, url: str) -> None:
        self._url = url
        self._failures = 0

    def reset(self) -> None:
        self._failures = 0

    async def wait_after(self, setback: Setback) -> None:
        """Returns when it is time for another attempt, or raises if there is to be none."""
        self._failures += 1
        pause = FIRST_PAUSE_SECONDS * self._failures if setback.pause is None else setback.pause
        if pause > LONGEST_PAUSE_SECONDS:
            cause = f"{setback.cause}, and asks to wait {pause:.0f} seconds"
            raise DownloadError(self._url, cause, setback.status) from None
        if self._failures == ATTEMPTS:
            raise DownloadError(self._url, f"{setback.cause} ({ATTEMPTS} attempts)", setback.status) from None
        await asyncio.sleep(pause)


def asked_pause(headers: dict[str, str]) -> float | None:
    pause = _retry_after(headers.get("retry-after", ""))
    return _quota_reset(headers.get("ratelimit", "")) if pause is None else pause


def _quota_reset(rate_limit: str) -> float | None:
    """RateLimit lists quotas, as `"resolvers";r=0;t=55`: the requests that remain, and the seconds until it resets."""
    quotas = [dict(re.findall(r";\s*([rt])=([0-9]+)", quota)) for quota in rate_limit.split(",")]
    # The seconds are whole, so the quota may reset up to one later.
    return max((float(quota["t"]) + 1 for quota in quotas if quota.get("r") == "0" and "t" in quota), default=None)


def _retry_after(retry_after: str) -> float | None:
    """Retry-After holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    date = parse_date(retry_after)
    return None if date is None else max(date - time.time(), 0)


def parse_date(header: str) -> int | None:
    """In seconds since 1970."""
    date = parsedate_tz(header)
    return mktime_tz(date) if date and 1970 <= date[0] <= 9999 else None
