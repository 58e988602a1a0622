"""How a kernel shows itself: its ports, attributes and defaults."""

from __future__ import annotations

from wgkernels.jinja import Value
from wgkernels.package import Package
from wgkernels.package.model import Port
from wgkernels.wording import listing


def describe_package(package: Package) -> str:
    lines = [f"Kernel {package.op_id}"]
    if package.description:
        lines.append(f"  {package.description}")
    lines += [f"  input     {_port(package, port)}" for port in package.inputs.values()]
    lines += [f"  output    {_port(package, port)}" for port in package.outputs.values()]
    for name, attribute in package.attributes.items():
        default = "" if attribute.default is None else f" = {attribute.default!r}"
        note = " (required)" if attribute.required else "" if default else " (optional)"
        lines.append(f"  attribute {name}{default}{_choices(attribute.choices)}{note}")
    for name, argument in package.args.items():
        note = "" if argument.required else " (optional)"
        lines.append(f"  argument  {name}: {argument.kind}{_choices(argument.choices)}{note}")
    return "\n".join(lines)


def _port(package: Package, port: Port) -> str:
    dtypes = listing(package.allowed_dtypes(port) or ["any dtype"], "or")
    return f"{port.name}: {dtypes}{' (optional)' if port.optional else ''}"


def _choices(choices: list[Value] | None) -> str:
    return "" if choices is None else f", one of {listing(map(repr, choices), 'or')}"
