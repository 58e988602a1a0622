"""Operators that write where indices say. A first pass turns each into a gather, so that the result has no races."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kernels.compose import (
    ANYTHING,
    Check,
    Field,
    Operator,
    Pass,
    Port,
    Scratch,
    Storage,
    Variant,
    integer,
    integers,
    merged,
    quoted,
    read,
    text,
    threads,
    u32,
    write,
)
from kernels.compose.axes import HOST_INPUT, on_host, unrolled
from kernels.compose.windows import LISTED_SETTING_CHECKS, LISTED_SETTINGS
from kernels.index_map.locating import (
    ELEMENT_CHECKS,
    ELEMENT_FIELDS,
    ELEMENTS,
    INDEX_FAULTS,
    INDEX_TYPES,
    SLICE_CHECKS,
    SLICE_FIELDS,
    slices,
)
from kernels.index_map.mapping import WHOLE_RUNS, faults, index_map, params

_LAST_WINS = "Of several updates for one place, the last wins."
_REDUCES = "A reduction folds them all instead, floats in no fixed order. A NaN wins a maximum or a minimum."

_INPUTS = {"data": Port(), "indices": Port("Tind"), "updates": Port()}
_OUTPUTS = {"output": Port(shape="outputShape")}
_TYPES = {"T": ANYTHING, "Tind": INDEX_TYPES}
_REDUCTION = text("none", values=["none", "add", "mul", "max", "min", "mean"])
_HAS_TARGETS = Check(
    "numel(shapes.data) > 0 or numel(shapes.updates) == 0", "every index is out of range, since `data` is empty"
)
_HAS_MEAN = Check("attrs.reduction != 'mean' or logicalDtypes.T != 'bool'", "there is no mean of `data`, which is bool")


@dataclass(frozen=True, kw_only=True)
class _Targets:
    """What an index points to."""

    kind: Literal["elements", "slices", "flat"]
    count: str = "numel(outputShape)"
    updates: str
    """How many there are."""
    fields: Sequence[Field] = ()
    """For the template that locates one."""
    indices: str = "indices"
    faults: Storage = INDEX_FAULTS


def _scatter(targets: _Targets, *, source: str, reduction: str, in_vectors: str = "false") -> Variant:
    """With flat targets, `source` holds the updates and the rest is zero. Else it is what `updates` go into."""
    latest = Scratch("latest", "uint32", targets.count, zeroed=True)
    earlier = Scratch("earlier", "uint32", f"1 if reduction == 'none' else {targets.updates}")
    fields = [*targets.fields, *u32(updates=targets.updates)]
    claim = Pass(
        name="claim targets",
        shader="index_map/claim-targets.wgsl.jinja",
        bindings=[
            read(targets.indices, "indices"),
            write(latest, element="atomic<u32>"),
            write(earlier),
            targets.faults,
            params(fields),
        ],
        dispatch=threads(targets.updates, 256),
    )
    flat = targets.kind == "flat"
    return index_map(
        "claimed",
        shader="scatter",
        source=source,
        operands=[read(latest)] if flat else [read("updates", element="$unit"), read(latest), read(earlier)],
        fields=fields,
        in_vectors=in_vectors,
        derive={"reduction": reduction, "targets": quoted(targets.kind)},
        preparation=[claim],
    )


def _scatter_elements(op_id: str, *, since_version: int, description: str, reduces: bool) -> Operator:
    targets = _Targets(kind="elements", updates="numel(shapes.indices)", fields=ELEMENT_FIELDS)
    return Operator(
        op_id,
        since_version=since_version,
        description=description,
        inputs=_INPUTS,
        outputs=_OUTPUTS,
        types=_TYPES,
        attributes={"axis": integer(0)} | ({"reduction": _REDUCTION} if reduces else {}),
        derive=merged(ELEMENTS, {"outputShape": "shapes.data"}),
        checks=[
            *ELEMENT_CHECKS,
            Check("sameShape(shapes.updates, shapes.indices)", "`updates` must have the shape of `indices`"),
            _HAS_TARGETS,
            *([_HAS_MEAN] if reduces else []),
        ],
        variants=[_scatter(targets, source="data", reduction="attrs.reduction" if reduces else "'none'")],
    )


SCATTER_ELEMENTS = _scatter_elements(
    "ai.onnx.ScatterElements",
    since_version=29,
    description=f"Puts elements along an axis. {_LAST_WINS} {_REDUCES}",
    reduces=True,
)

SCATTER = _scatter_elements(
    "ai.onnx.Scatter",
    since_version=11,
    description=f"The old name of ScatterElements, without reductions. {_LAST_WINS}",
    reduces=False,
)

SCATTER_ND = Operator(
    "ai.onnx.ScatterND",
    since_version=29,
    description=f"Puts slices at tuples of indices. {_LAST_WINS} {_REDUCES}",
    inputs=_INPUTS,
    outputs=_OUTPUTS,
    types=_TYPES,
    attributes={"reduction": _REDUCTION},
    derive=merged(slices(batch_rank="0"), {"outputShape": "shapes.data"}),
    checks=[
        *SLICE_CHECKS,
        Check(
            "sameShape(shapes.updates, tuplesShape + sliceShape)",
            "`updates` must have the shape `tuplesShape + sliceShape`: a slice of `data` for each tuple of `indices`",
        ),
        _HAS_TARGETS,
        _HAS_MEAN,
    ],
    variants=[
        _scatter(
            _Targets(
                kind="slices",
                count="numel(prefix(shapes.data, tupleLength))",
                updates="numel(tuplesShape)",
                fields=[*u32(run="run // lanes"), *SLICE_FIELDS],
            ),
            source="data",
            reduction="attrs.reduction",
            in_vectors=f"{WHOLE_RUNS} and attrs.reduction == 'none'",
        )
    ],
)

MAX_UNPOOL = Operator(
    "ai.onnx.MaxUnpool",
    since_version=22,
    description=f"Puts values at their indices into the flattened output, among zeros. {_LAST_WINS}",
    inputs={"X": Port(), "I": Port("int64"), "output_shape": HOST_INPUT},
    outputs=_OUTPUTS,
    types={"T": ANYTHING},
    attributes={
        "output_shape": integers(),
        "kernel_shape": integers(required=True),
        "pads": integers(),
        "strides": integers(),
    },
    derive={
        "axes": "ranks.X - 2",
        "size": "suffix(shapes.X, 2)",
        "window": "attrs.kernel_shape",
        **LISTED_SETTINGS,
        "unpooled": unrolled(
            "(size[{k}] - 1) * strides[{k}] + window[{k}] - pads[{k}] - pads[axes + {k}] if axes > {k} else 1", 4
        ),
        "outputShape": "attrs.output_shape or prefix(shapes.X, 2) + prefix(unpooled, axes)",
    },
    checks=[
        *on_host("output_shape"),
        Check("axes >= 1 and axes <= 4", "`X` must have a batch, channels, and one to four spatial axes"),
        Check("sameShape(shapes.I, shapes.X)", "`I` must have the shape of `X`"),
        Check(
            "window | length == axes and window | sort | first >= 1",
            "kernel_shape must have a size of at least 1 for each spatial axis of `X`, but is `window`",
        ),
        *LISTED_SETTING_CHECKS,
        Check("outputShape | length == ranks.X", "output_shape must have as many axes as `X`, but is `outputShape`"),
    ],
    variants=[
        _scatter(
            _Targets(
                kind="flat",
                updates="numel(shapes.I)",
                indices="I",
                faults=faults("I holds $value, which is out of range for an output of $limit elements."),
            ),
            source="X",
            reduction="'none'",
        )
    ],
)
