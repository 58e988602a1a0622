"""Operators that give the fold of each line so far."""

from __future__ import annotations

from kernels.compose import Check, Operator, Port, Variant, flag, integer, merged, only_if, read, write
from kernels.lines.folds import PRODUCT, Fold, sum_of
from kernels.lines.geometry import along_axis
from kernels.lines.layout import (
    ANY_LENGTH_TEAM,
    TOTALS,
    TUNABLES,
    any_length_variant,
    line_pass,
    measure_and_join,
    team_layout,
    uniform,
)
from kernels.lines.reductions import SUMMABLE


def _scan(name: str, since: int, results: str, fold: Fold) -> Operator:
    lines, params = along_axis("x"), uniform()
    source, target = read("x", "input", element="$piece"), write("y", "output", element="$piece")
    direction = {"backwards": "attrs.reverse == 1"}
    whole = line_pass("whole", "scan", [source, target, params])
    variant = Variant(
        "lines",
        derive=merged(fold, team_layout("scan"), direction),
        steps=[
            only_if("not chunked", whole),
            only_if(
                "chunked",
                *measure_and_join([source], write(TOTALS, element="$state"), params, "scan-chunks"),
                line_pass("apply", "scan", [source, read(TOTALS, element="$state"), target, params]),
            ),
        ],
    )
    on_host = Check("not present.axis", "axis decides the code that runs, so it must be a number, not a Tensor")
    return Operator(
        f"ai.onnx.{name}",
        since_version=since,
        description=f"Running {results} along an axis, in float32 for floats. Integers wrap.",
        inputs={"x": Port(), "axis": Port("T2", optional=True)},
        outputs={"y": Port(shape="shapes.x")},
        types={"T": SUMMABLE, "T2": ("int32", "int64")},
        attributes={"axis": integer(0), "exclusive": flag(), "reverse": flag()},
        tunables=TUNABLES,
        derive=merged(lines.derive, ANY_LENGTH_TEAM),
        checks=[on_host, *lines.checks],
        variants=[any_length_variant("scan", merged(fold, direction), [whole]), variant],
    )


SCANS = [_scan("CumSum", 14, "sums", sum_of()), _scan("CumProd", 26, "products", PRODUCT)]
