"""A convolution whose taps are each moved by an offset, and sampled between the image's values."""

from __future__ import annotations

from dataclasses import replace

from kernels.compose import Check, Operator, Port, integer, u32
from kernels.convolutions.convolution import convolution, float_ports
from kernels.convolutions.geometry import forward
from kernels.convolutions.methods import Sources
from kernels.convolutions.results import SUMS


def _has_planes(port: str, planes: str) -> Check:
    shape = f"[images, {planes}] + suffix(windows, 3 - axes)"
    return Check(f"not present.{port} or sameShape(shapes.{port}, {shape})", f"`{port}` must have the shape `{shape}`")


def deform_conv() -> Operator:
    ports = float_ports("(filters, channels / group)")
    inputs = {
        "X": ports.inputs["X"],
        "W": ports.inputs["W"],
        "offset": Port(description="(batch, offset_group × taps × spatial axes), then the axes of Y."),
        "B": ports.inputs["B"],
        "mask": Port(optional=True, description="A weight for each sample: as offset, with one value for a tap."),
    }
    return convolution(
        "ai.onnx.DeformConv",
        "Conv in which each tap is moved by its offset, and interpolated linearly. Outside the image are zeros.",
        since_version=22,
        ports=replace(ports, inputs=inputs),
        geometry=forward("X", "W"),
        sources=Sources(
            further={"offset": None, "mask": None},
            is_regular=False,
            template="convolutions/deformed-windows.wgsl.jinja",
            fields=u32(offsetGroups="attrs.offset_group", sharingChannels="max(shapes.X[1] / attrs.offset_group, 1)"),
        ),
        results=SUMS,
        attributes={"offset_group": integer(1)},
        checks=[
            Check(
                "attrs.offset_group >= 1 and shapes.X[1] % attrs.offset_group == 0",
                "offset_group must divide the channels of `X`, but is `attrs.offset_group`",
            ),
            _has_planes("offset", "attrs.offset_group * taps * axes"),
            _has_planes("mask", "attrs.offset_group * taps"),
        ],
    )
