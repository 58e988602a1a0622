"""The three ways in which `indices` points into `data`, which the gathers and the scatters share."""

from __future__ import annotations

from kernels.compose import Check, Derive, u32
from kernels.compose.axes import MAX_RANK, at_most_axes, counted_from_start, has_axis, unrolled_fields, unrolled_records
from kernels.index_map.mapping import faults

INDEX_TYPES = ("int32", "int64")
INDEX_FAULTS = faults("indices holds $value, which is out of range for an axis of length $limit.")

_MOST_CROPPED = 3


def runs(*, shape: str = "shapes.data", axis: str = "attrs.axis") -> Derive:
    """For locate-run.wgsl.jinja: each index gives a position on one axis, and takes all of the others."""
    return {
        "rank": "ranks.data",
        "dataShape": shape,
        "axis": counted_from_start(axis),
        "run": "inner(dataShape, axis)",
        "outputShape": "prefix(dataShape, axis) + shapes.indices + suffix(dataShape, axis + 1)",
    }


RUN_FIELDS = u32(run="run // lanes", count="numel(shapes.indices)", length="dataShape[axis]")

ELEMENTS: Derive = {
    "rank": "ranks.data",
    "axis": counted_from_start(),
    "dims": f"shapes.data + fill(1, {MAX_RANK})",
    "indexDims": f"shapes.indices + fill(1, {MAX_RANK})",
    "allAxes": unrolled_records(
        axis="{k}",
        differs="axis != {k} and dims[{k}] != indexDims[{k}]",
        exceeds="axis != {k} and indexDims[{k}] > dims[{k}]",
    ),
    "cropped": "allAxes | selectattr('differs') | map(attribute='axis')",
    "croppedCount": "cropped | length",
    "crop": f"cropped + fill(0, {_MOST_CROPPED})",
    "indexedDims": "prefix(indexDims, axis) + [dims[axis]] + suffix(indexDims, axis + 1)",
}
"""For locate-element.wgsl.jinja: each index gives a position on one axis, and shares the others."""

ELEMENT_CHECKS = [
    at_most_axes("data"),
    Check("ranks.indices == rank", "`indices` must have as many axes as `data`"),
    has_axis("data"),
    Check(
        "allAxes | selectattr('exceeds') | length == 0",
        "`indices` may be longer than `data` only along axis `axis`",
    ),
    Check(
        f"croppedCount <= {_MOST_CROPPED}",
        f"`indices` may be shorter than `data` along at most {_MOST_CROPPED} axes other than axis `axis`",
    ),
]

ELEMENT_FIELDS = [
    *u32(inner="inner(indexDims, axis)", count="indexDims[axis]", length="dims[axis]"),
    *unrolled_fields(
        _MOST_CROPPED,
        u32(step="inner(indexedDims, crop[{k}])", size="indexDims[crop[{k}]]", dataSize="dims[crop[{k}]]"),
    ),
]


def slices(batch_rank: str) -> Derive:
    """For locate-slice.wgsl.jinja: the last axis of `indices` holds tuples, which index the axes after the batch's."""
    return {
        "batchRank": batch_rank,
        "tupleLength": "shapes.indices[-1]",
        "tuplesShape": "prefix(shapes.indices, ranks.indices - 1)",
        "sliceShape": "suffix(shapes.data, batchRank + tupleLength)",
        "run": "numel(sliceShape)",
    }


SLICE_CHECKS = [
    Check("ranks.indices >= 1", "`indices` must have an axis, the last, that holds its tuples"),
    Check(
        f"tupleLength <= min(ranks.data - batchRank, {MAX_RANK})",
        f"the tuples on the last axis of `indices` may have at most `min(ranks.data - batchRank, {MAX_RANK})` "
        "values for `data`",
    ),
]

SLICE_FIELDS = unrolled_fields(MAX_RANK, u32(size="shapes.data[batchRank + {k}] or 0"))
