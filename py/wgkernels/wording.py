"""Phrases that error messages share."""

from __future__ import annotations

from collections.abc import Iterable


def listing(words: Iterable[object], last: str = "and") -> str:
    """`a, b and c`."""
    *others, final = [str(word) for word in words] or ["none"]
    return f"{', '.join(others)} {last} {final}" if others else final


def suggestion(wrong: object, valid: Iterable[str]) -> str:
    """A sentence that names the valid word nearest to a wrong one, or else lists them."""
    import difflib  # Slow to import, and only needed once something has gone wrong.

    by_folded_name = {name.casefold(): name for name in valid}
    nearest = difflib.get_close_matches(str(wrong)[:200].casefold(), by_folded_name, n=1)
    if nearest:
        return f"Did you mean {by_folded_name[nearest[0]]!r}?"
    return f"The choices are: {listing(by_folded_name.values())}."


def byte_size(count: int) -> str:
    """`134,217,728 bytes (128 MiB)`."""
    return f"{count:,} bytes ({count / 2**20:,.0f} MiB)" if count >= 2**20 else f"{count:,} bytes"
