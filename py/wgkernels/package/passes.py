"""Reads a variant's passes and repeat groups."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from wgkernels.package.bindings import Bindable, read_bindings
from wgkernels.package.derives import read_derives
from wgkernels.package.document import Node
from wgkernels.package.formula import Formula
from wgkernels.package.model import TEMPLATE_SUFFIXES, Dispatch, Pass, Repeat, StorageBinding

_PASS_KEYS = (
    *("shader", "bindings", "dispatch", "derive", "viewAlias", "submitAfter"),
    *("id", "name", "profile", "subgroupCollectivesWidth"),
)


def read_steps(steps: Node, bindable: Bindable, type_variables: Collection[str]) -> tuple[Pass | Repeat, ...]:
    if not steps.elements():
        raise steps.fault("at least one pass is needed.")
    return tuple(
        (_read_repeat if "repeat" in step else _read_pass)(step, bindable, type_variables) for step in steps.elements()
    )


def each_pass(steps: Iterable[Pass | Repeat]) -> Iterator[Pass]:
    for step in steps:
        if isinstance(step, Repeat):
            yield from each_pass(step.steps)
        else:
            yield step


def shaders_in(steps: list[Any]) -> Iterator[str]:
    """Without reading the passes, which must be known to be sound."""
    for step in steps:
        yield from shaders_in(step["passes"]) if "repeat" in step else [step["shader"].removeprefix("./")]


def _read_repeat(group: Node, bindable: Bindable, type_variables: Collection[str]) -> Repeat:
    repeat = group.only(("repeat", "passes", "id", "name"))["repeat"].only(("count", "index"))
    index_name = repeat["index"].identifier() if "index" in repeat else None
    return Repeat(Formula(repeat["count"]), index_name, read_steps(group["passes"], bindable, type_variables))


def _read_pass(node: Node, bindable: Bindable, type_variables: Collection[str]) -> Pass:
    shader = node.only(_PASS_KEYS)["shader"].text().removeprefix("./")
    if not shader.endswith(TEMPLATE_SUFFIXES):
        raise node["shader"].fault(f"a template's name ends in {' or '.join(TEMPLATE_SUFFIXES)}.")
    bindings = read_bindings(node["bindings"], bindable)
    ports = {b.name: b.target for b in bindings if isinstance(b, StorageBinding) and not b.scratch}
    aliases = [alias.only(("input", "output")) for alias in node.get("viewAlias", []).elements()]
    return Pass(
        name=node.get("name", node.get("id", "main").text()).text(),
        shader=shader,
        derive=read_derives(node, type_variables),
        bindings=bindings,
        dispatch=_read_dispatch(node["dispatch"]),
        view_aliases=tuple((ports[a["input"].choice(ports)], ports[a["output"].choice(ports)]) for a in aliases),
        submit_after=node.get("submitAfter", False).flag(),
        where=node.where,
    )


def _read_dispatch(dispatch: Node) -> Dispatch:
    dispatch.only(("x", "y", "z", "workgroups", "threads", "workgroupSize"))
    if "workgroups" in dispatch:
        return Dispatch((), Formula(dispatch.only(("workgroups",))["workgroups"]), None)
    if "threads" in dispatch:
        dispatch.only(("threads", "workgroupSize"))
        return Dispatch((), Formula(dispatch["threads"]), Formula(dispatch["workgroupSize"]))
    dispatch.only(("x", "y", "z"))
    return Dispatch((Formula(dispatch["x"]), Formula(dispatch.get("y", 1)), Formula(dispatch.get("z", 1))), None, None)
