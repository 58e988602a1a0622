"""Writes variants in the published format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from kernels.compose.contract import Port
from kernels.compose.passes import Binding, Pass, Repeat, Requires, Scratch, Step, Storage, Variant


def without_empties(**members: Any) -> dict[str, Any]:
    return {key: value for key, value in members.items() if value not in (None, (), [], {})}


def requirements(requires: Requires) -> dict[str, Any]:
    return without_empties(features=requires.features, limits=requires.limits)


class VariantWriter:
    """Each distinct binding is written once, under a handle, which keeps a manifest small and quick to read."""

    def __init__(self, inputs: Mapping[str, Port], outputs: Mapping[str, Port]) -> None:
        self.handles: dict[str, dict[str, Any]] = {}
        self._ports = {*inputs, *outputs}
        self._scratch: dict[str, Scratch] = {}

    def variant(self, variant: Variant) -> dict[str, Any]:
        self._scratch = {}
        passes = self._steps(variant.steps)
        return without_empties(
            id=variant.id,
            priority=variant.priority or None,
            description=variant.description,
            requires=requirements(variant.requires),
            when=list(map(str, variant.when)),
            demoteWhen=variant.demote_when,
            tunables=variant.tunables,
            derive=variant.derive,
            intermediates=list(map(_intermediate, self._scratch.values())),
            passes=passes,
        )

    def _steps(self, steps: Sequence[Step]) -> list[dict[str, Any]]:
        return [self._repeat(step) if isinstance(step, Repeat) else self._pass(step) for step in steps]

    def _repeat(self, group: Repeat) -> dict[str, Any]:
        return {"repeat": without_empties(count=group.count, index=group.index), "passes": self._steps(group.steps)}

    def _pass(self, step: Pass) -> dict[str, Any]:
        aliases = zip(step.skip_if_aliased[::2], step.skip_if_aliased[1::2], strict=True)
        return without_empties(
            name=step.name,
            shader=step.shader,
            derive=step.derive,
            bindings=list(map(self._handle, step.bindings)),
            dispatch=step.dispatch,
            viewAlias=[{"input": source, "output": copy} for source, copy in aliases],
        )

    def _handle(self, binding: Binding) -> str:
        if isinstance(binding, Storage):
            written = self._storage(binding)
        else:
            fields = [{"name": field.name, "type": field.type, "value": field.value} for field in binding.fields]
            written = {"name": binding.name, "structName": binding.struct, "struct": fields}
        handle, number = binding.name, 1
        while self.handles.setdefault(handle, written) != written:
            number += 1
            handle = f"{binding.name}_{number}"
        return handle

    def _storage(self, binding: Storage) -> dict[str, Any]:
        target = binding.target
        if isinstance(target, Scratch):
            if self._scratch.setdefault(target.name, target) != target:
                raise ValueError(f"Two scratch buffers of one variant are named {target.name!r}.")
        elif target not in self._ports:
            raise ValueError(f"A pass binds {target!r}, but the ports are {', '.join(sorted(self._ports))}.")
        return without_empties(
            name=binding.name,
            **({"scratch": target.name} if isinstance(target, Scratch) else {"arg": target}),
            buffer="storage" if binding.writable else "read-only-storage",
            elementType=binding.element,
            length=binding.length,
        )


def _intermediate(scratch: Scratch) -> dict[str, Any]:
    optional = without_empties(zeroInit=scratch.zeroed or None, description=scratch.description)
    return {"id": scratch.name, "dtype": scratch.dtype, "shape": scratch.shape, **optional}
