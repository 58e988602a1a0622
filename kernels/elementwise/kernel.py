"""The one algorithm of the family: a large output is computed in 16-byte units, and its tail element by element."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from kernels.compose import (
    Binding,
    Derive,
    Field,
    Form,
    Pass,
    Repeat,
    Uniform,
    Variant,
    fault_log,
    quoted,
    read,
    u32,
    workgroups,
    write,
)
from kernels.elementwise.formulas import Formula, as_expression
from kernels.elementwise.libraries import LIBRARIES
from kernels.elementwise.operands import SPANS, Operand

TUNABLES = {"THREADS": 256, "ITEMS": 2, "VECTORS_FROM": 4096, "ITEMS_FROM": 262144}
"""An operator that uses `Kernel` declares these. A thread takes ITEMS units, where there are ITEMS_FROM or more."""

_NAMES = "abcdefgh"
_ONLY_FORM = Form(present=(), absent=())


@dataclass(frozen=True)
class Requirement:
    """What the data must meet: `holds` is WGSL that sees what the formula does."""

    holds: Formula
    message: str


@dataclass(frozen=True)
class Kernel:
    formula: Formula
    _: KW_ONLY
    operands: Sequence[Operand]
    """The formula's `a`, `b` and so on."""
    output: str
    value: str | None = None
    """The port whose dtype is the formula's `Value`, and chooses its library: by default the first operand's."""
    in_floats: bool = False
    """`Value` is f32 instead, whatever the ports hold."""
    fields: Sequence[Field] = ()
    """What the formula and the operands' places read from `params`."""
    is_complex: bool = False
    """An element is a `vec2f`, from the last axis."""
    row_length: str = "grid[-1] or 1"
    """A row is a run of the output along which every operand either goes up one by one, or stays the same."""

    def variant(
        self,
        id: str = "elementwise",
        *,
        form: Form = _ONLY_FORM,
        when: Sequence[str] = (),
        requirement: Requirement | None = None,
    ) -> Variant:
        """The operands that `form` lacks are not bound, and the formula must then do without them."""
        operands = {name: each for name, each in self._named_operands().items() if each.port not in form.absent}
        bindings: list[Binding] = [
            read(each.port, f"in_{name}", element=f"Unit{name.upper()}") for name, each in operands.items()
        ]
        if requirement:
            bindings.append(write(fault_log(requirement.message), element="atomic<i32>"))
        return Variant(
            id,
            when=[*form.when, *when],
            derive=self._derive(operands, requirement),
            steps=[Repeat("2 if vectors and tail else 1", [self._pass(list(operands.values()), bindings)])],
        )

    def for_fusion(self, when: str | None = None) -> dict[str, object]:
        """The manifest's `onnx` entry that lets a graph put this formula into a chain of others, where `when` holds.

        The formula must be a pure function of broadcast operands and of float fields.
        """
        entry = {
            "operands": {name: operand.port for name, operand in self._named_operands().items()},
            "value": self._value_port(),
            "formula": as_expression(self.formula),
            "parameters": {field.name: field.value for field in self.fields},
            "when": when,
            "libraries": LIBRARIES,
        }
        return {"elementwise": {key: value for key, value in entry.items() if value}}

    def _named_operands(self) -> dict[str, Operand]:
        return dict(zip(_NAMES[: len(self.operands)], self.operands, strict=True))

    def _value_port(self) -> str:
        return self.value or (self.operands[0].port if self.operands else self.output)

    def _derive(self, operands: dict[str, Operand], requirement: Requirement | None) -> Derive:
        return {
            "isComplex": self.is_complex,
            "grid": f"shapes.{self.output}" + ("[:-1]" if self.is_complex else ""),
            "total": "numel(grid)",
            "operands": [
                {
                    "name": quoted(name),
                    "dtype": f"tensorDtypes.{operand.port}",
                    "whole": operand.whole,
                    "ones": operand.ones,
                    "at": operand.at,
                }
                for name, operand in operands.items()
            ],
            "valueDtype": quoted("float32") if self.in_floats else f"tensorDtypes.{self._value_port()}",
            "resultDtype": f"tensorDtypes.{self.output}",
            "requirement": as_expression(requirement.holds if requirement else ""),
            "formula": as_expression(self.formula),
            "usedDtypes": "(operands | map(attribute='dtype')) + [resultDtype]",
            "widestBytes": "8 if 'int64' in usedDtypes else 2 if usedDtypes | unique | join == 'float16' else 4",
            "perVector": f"{8 if self.is_complex else 16} // widestBytes",
            "vectors": "total // perVector if total >= tunables.VECTORS_FROM else 0",
            "tail": "total - vectors * perVector",
        }

    def _pass(self, operands: Sequence[Operand], bindings: Sequence[Binding]) -> Pass:
        spans = SPANS if any(operand.needs_spans for operand in self.operands) else []
        all_are_whole = " and ".join(f"operands[{position}].whole" for position in range(len(operands))) or "true"
        return Pass(
            name="elementwise",
            shader="elementwise/elementwise.wgsl.jinja",
            derive={
                "lanes": "perVector if vectors and repeat.index == 0 else 1",
                "firstUnit": "0 if lanes > 1 else total - tail",
                "units": "vectors if lanes > 1 else tail",
                "items": "tunables.ITEMS if units >= tunables.ITEMS_FROM else 1",
                "rowsAreAligned": f"lanes == 1 or ({all_are_whole}) or ({self.row_length}) % lanes == 0",
            },
            bindings=[
                *bindings,
                write(self.output, "out", element="ResultUnit"),
                Uniform([*u32("firstUnit", endUnit="firstUnit + units"), *spans, *self.fields]),
            ],
            dispatch=workgroups("ceilDiv(units, tunables.THREADS * items)"),
        )
