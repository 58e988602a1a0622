"""A whole operator, and the manifest that stands for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from typing import Any

from kernels.compose.contract import Argument, Attribute, Port
from kernels.compose.expressions import Condition, Derive
from kernels.compose.passes import Requires, Variant
from kernels.compose.writing import VariantWriter, requirements, without_empties


@dataclass(frozen=True)
class Operator:
    op_id: str
    _: KW_ONLY
    description: str
    since_version: int | None = None
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    types: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The dtypes that each type variable can stand for."""
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    tunables: Mapping[str, int | float | str] = field(default_factory=dict)
    derive: Derive = field(default_factory=dict)
    checks: Sequence[Condition] = ()
    """What every call must meet. The first to fail is the one reported."""
    requires: Requires = field(default_factory=Requires)
    variants: Sequence[Variant]
    parts: Mapping[str, str] = field(default_factory=dict)
    """For each name that a shared template includes and leaves to its user, the template that supplies it."""
    onnx: Mapping[str, object] = field(default_factory=dict)
    """Further entries of the manifest's free-form `onnx`."""

    def manifest(self) -> dict[str, Any]:
        domain, _, name = self.op_id.rpartition(".")
        attributes = self.attributes.items()
        writer = VariantWriter(self.inputs, self.outputs)
        variants = [writer.variant(variant) for variant in self.variants]
        return without_empties(
            domain=domain,
            name=name,
            sinceVersion=self.since_version,
            description=self.description,
            inputs={key: _port(port) for key, port in self.inputs.items()},
            outputs={key: _port(port) for key, port in self.outputs.items()},
            typeConstraints=self.types,
            onnx=without_empties(attributeTypes={key: each.type for key, each in attributes}, **self.onnx),
            attributes={key: {} if each.default is None else {"default": each.default} for key, each in attributes},
            attributeConstraints=without_empties(
                **{key: without_empties(required=each.required or None, values=each.values) for key, each in attributes}
            ),
            args={key: without_empties(kind=each.kind, required=each.required) for key, each in self.arguments.items()},
            tunables={key: {"default": value} for key, value in self.tunables.items()},
            derive=self.derive,
            when=[*self._half_checks(), *map(str, self.checks)],
            requires=requirements(self.requires),
            bindings=writer.handles,
            variants=variants,
        )

    def _half_checks(self) -> list[str]:
        """Float16 needs a feature of the device."""
        ports = {**self.inputs, **self.outputs}.items()
        names = [name for name, port in ports if "float16" in self.types.get(port.dtype, [port.dtype])]
        dtypes = ", ".join(f"tensorDtypes.{name}" for name in names)
        return [f"f16Ok('float16' if 'float16' in [{dtypes}] else 'float32')"] if dtypes else []


def _port(port: Port) -> dict[str, Any]:
    written = without_empties(**asdict(port) | {"optional": port.optional or None})
    return written if port.shape is None else written | {"shape": port.shape}  # A scalar's shape is empty.
