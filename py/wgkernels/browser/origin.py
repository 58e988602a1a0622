"""Tracks whether a value can be trusted, given that WebGPU reports errors long after their cause."""

from __future__ import annotations

INTERRUPTED = "Python was interrupted while it sent this work to the GPU. Run it again."


class Origin:
    """One piece of GPU work that values came from: a submit's dispatches, an upload, or an allocation.

    It fails if that work fails, or if any of its sources did.
    """

    __slots__ = ("error", "sound", "sources", "subject")

    def __init__(self, sources: tuple[Origin, ...] = (), subject: str = "") -> None:
        self.sources = sources
        self.subject = subject
        """What a failure of its own is reported as."""
        self.sound = False
        self.error: str | None = None

    def settle(self, own_error: str | None) -> None:
        """Its sources have settled already, since they came first."""
        inherited = next((source.error for source in self.sources if source.error), None)
        self.error = inherited or self.error or own_error
        self.sound = self.error is None
        self.sources = ()


SOUND = Origin()
SOUND.settle(None)
