"""A pass binds a fixed list of buffers, so each set of optional ports needs variants of its own."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Form:
    """One way to call an operator: which of its optional ports are there."""

    present: tuple[str, ...]
    absent: tuple[str, ...]

    def __contains__(self, port: str) -> bool:
        return port in self.present

    @property
    def when(self) -> list[str]:
        return [*(f"present.{port}" for port in self.present), *(f"not present.{port}" for port in self.absent)]

    def variant_id(self, method: str) -> str:
        return "_".join([method, *self.present])


def forms(*optional_ports: str) -> list[Form]:
    """Every combination, starting with none."""
    return [
        Form(
            present=tuple(port for port, given in zip(optional_ports, choice, strict=True) if given),
            absent=tuple(port for port, given in zip(optional_ports, choice, strict=True) if not given),
        )
        for choice in product((False, True), repeat=len(optional_ports))
    ]
