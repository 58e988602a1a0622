"""Reads the cases of a test.json or a bench.json. Nothing here touches a GPU."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from wgkernels.cases import data
from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError
from wgkernels.jinja import normalize
from wgkernels.kernel.host_values import stands_for_int64
from wgkernels.package import Package
from wgkernels.package.contract import NON_FINITE
from wgkernels.package.document import Node
from wgkernels.package.formula import Formula
from wgkernels.package.model import Attribute, Port
from wgkernels.plan import Request, Spec

_TOLERANCE_KEYS = ("tolerance", "relTolerance", "allowNaN")
_CASE_KEYS = (
    *("name", "attrs", "args", "inputs", "outputs", "tunables", "provenance", "skipGpu"),
    *("preset", "vars", "bench", *_TOLERANCE_KEYS),
)
_TENSOR_KEYS = ("dtype", "shape", "data", "dist", "seed", "scale", "offset", "value", "min", "max", *_TOLERANCE_KEYS)


class CaseTensor(NamedTuple):
    spec: Spec
    node: Node
    rtol: float | None
    atol: float | None


class Case(NamedTuple):
    name: str
    inputs: Mapping[str, CaseTensor]
    outputs: Mapping[str, CaseTensor]
    attrs: Mapping[str, Any]
    args: Mapping[str, Any]
    tunables: Mapping[str, Any]
    skip_reason: str | None
    preset: str | None
    work: Mapping[str, float]
    """The bytes ("bandwidth") and the operations ("gflops") of one call."""
    root: Node

    def request(self, variant: str | None = None) -> Request:
        inputs, outputs = ({name: t.spec for name, t in tensors.items()} for tensors in (self.inputs, self.outputs))
        return Request(inputs, self.attrs, self.args, outputs, variant, self.tunables)


def read_cases(root: Node, package: Package) -> list[Case]:
    return [_read_case(case, root, package) for case in root["cases"].elements()]


def _read_case(node: Node, root: Node, package: Package) -> Case:
    _refuse_misspelt(node, node.mapping(), _CASE_KEYS)
    inputs, outputs = (
        _read_tensors(node, key, ports, package, root)
        for key, ports in (("inputs", package.inputs), ("outputs", package.outputs))
    )
    attrs, args, tunables = (node.get(key, {}).mapping() for key in ("attrs", "args", "tunables"))
    numeric = [name for name, each in package.attributes.items() if _takes_numbers(each)]
    attrs = {name: _with_non_finite(value) if name in numeric else value for name, value in attrs.items()}
    numeric = [name for name, each in package.args.items() if each.kind == "f32"]
    args = {name: _with_non_finite(value) if name in numeric else value for name, value in args.items()}
    shapes = {name: list(tensor.spec.shape) for name, tensor in (outputs | inputs).items()}
    scope = {"args": args | node.get("vars", {}).mapping(), "attrs": attrs, "shapes": shapes}
    return Case(
        name=node["name"].text(),
        inputs=inputs,
        outputs=outputs,
        attrs=attrs,
        args=args,
        tunables=tunables,
        skip_reason=node["skipGpu"].get("reason", "The case has skipGpu.").text() if "skipGpu" in node else None,
        preset=node["preset"].text() if "preset" in node else None,
        work=_read_work(node.get("bench", {}).get("metrics", []), scope),
        root=root,
    )


def _takes_numbers(attribute: Attribute) -> bool:
    return attribute.kind not in ("string", "strings") and not isinstance(attribute.default, str)


def _with_non_finite(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_non_finite(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_non_finite(item) for key, item in value.items()}
    return float(value) if value in NON_FINITE else value


def _read_tensors(
    case: Node, key: str, ports: Mapping[str, Port], package: Package, root: Node
) -> dict[str, CaseTensor]:
    tensors = case.get(key, {}).only(ports).members()
    return {name: _read_tensor(node, case, ports[name], package, root) for name, node in tensors if name in ports}


def _read_tensor(node: Node, case: Node, port: Port, package: Package, root: Node) -> CaseTensor:
    _refuse_misspelt(node, node.mapping(), _TENSOR_KEYS)
    dtype = node["dtype"].choice(DTYPES)
    is_int64 = dtype == port.storage or stands_for_int64(package, port, dtype)
    try:
        spec = Spec(normalize(node["shape"].sequence()), "int64" if is_int64 else dtype)
    except CallError as error:
        raise node["shape"].fault(str(error)) from None
    if "data" in node:
        kind = node["data"]["kind"]
        _refuse_misspelt(kind, [kind.text()], data.STATED_KINDS)
        if kind.text() in ("values", "cycle"):
            data.listed_values(node["data"], spec, root)

    stated = {
        key: owner[key].number() for owner in (case, node) for key in ("relTolerance", "tolerance") if key in owner
    }
    if not stated:
        return CaseTensor(spec, node, None, None)
    return CaseTensor(spec, node, stated.get("relTolerance", 0), stated.get("tolerance", 0))


def _read_work(metrics: Node, scope: Mapping[str, Any]) -> dict[str, float]:
    return {
        metric["type"].text(): metric["value"].replaced(Formula(metric["value"]).evaluate(scope)).number()
        for metric in metrics.elements()
        if metric["type"].text() in ("bandwidth", "gflops")
    }


def _refuse_misspelt(owner: Node, words: Collection[str], known: Collection[str]) -> None:
    """Published packages use words that we do not know. One that is nearly ours, though, is a slip."""
    for word in words:
        if word not in known and (nearest := difflib.get_close_matches(word[:80], known, n=1, cutoff=0.8)):
            raise owner.fault(f"{word!r} is unknown. Did you mean {nearest[0]!r}?")
